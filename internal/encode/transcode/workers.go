package transcode

import (
	"cmp"
	"math"
	"sync"
	"time"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/pool"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// DefaultSessions keeps a device's engines busy while its workers start and stop, and two devices under the cap of NVIDIA's consumer drivers.
const DefaultSessions = 4

// workers are those of a run. The first source to be planned, which is the largest, settles them.
type workers struct {
	// tune guards the tuning: a job may plan again while the next one plans.
	tune   sync.Once
	tuning Tuning
	shape  placement.Shape
	slots  func() []placement.Slot
	pool   *pool.Pool
}

// share is the job's part of the pool, which goes by its part of the bytes.
func (j *job) share(wanted plan.Job, c *codec.Codec, source media.Video, frames int) plan.Shape {
	r, video := j.run, wanted.Video(source, source.FrameRate.Float())
	r.tune.Do(func() {
		if width, height := plan.OutputSize(video, source); r.Tuned != nil {
			work := Work{Codec: c.Name, Preset: video.Preset, Width: width, Height: height}
			if r.sources == 1 && source.FrameRate.Known() {
				work.Length = time.Duration(float64(frames) / source.FrameRate.Float() * float64(time.Second))
			}
			r.tuning = r.Tuned(work)
		}
	})
	if j.Plan != nil && j.Plan.Workers > 0 { // every machine that plans again must come to the same chunks
		return plan.Shape{Workers: j.Plan.Workers, Threads: j.Plan.Threads, Chunk: r.tuning.Chunk, Alone: r.sources == 1}
	}
	part := float64(j.identity.Size) / float64(r.sourceBytes)
	demand := placement.Demand{
		Pieces:       int(float64(plan.Pieces(c, video, source, frames)) / part),
		WorkerMemory: func(threads int) int64 { return wanted.Memory(c, source, threads) },
	}
	if reach, _ := recipe.FilterReach(video.Chain()); reach == recipe.WholeVideo {
		demand.Pieces, demand.Indivisible = r.sources, true
	}
	if wanted.OneThread(c) && r.Workers == 0 && r.Threads == 0 && !demand.Indivisible {
		demand.Threads = 1
	}
	r.settle(demand)
	return plan.Shape{Workers: int(math.Ceil(part * float64(r.shape.Workers))), Threads: r.shape.Threads, Chunk: r.tuning.Chunk, Alone: r.sources == 1}
}

// settle chooses the pool's shape, unless that has been done.
func (r *run) settle(demand placement.Demand) {
	if r.pool != nil {
		return
	}
	demand.Workers, demand.Threads = r.Workers, cmp.Or(demand.Threads, r.Threads)
	if devices := r.encoders.Settle(); len(devices) > 0 {
		r.settleOnDevices(demand, devices)
		return
	}
	if demand.Workers == 0 && demand.Threads == 0 && !demand.Indivisible {
		demand.Workers, demand.Threads = r.tuning.Workers, r.tuning.Threads
	}
	if r.shape = placement.Choose(r.host.Supply(), demand); r.fleet != nil {
		r.shape = r.fleet.shape(demand)
	}
	r.slots = func() []placement.Slot { return r.host.Slots(r.shape) }
	r.pool = r.host.Pool(r.shape)
}

// settleOnDevices is settle for workers that feed devices. Each has one slot, so no device has more than its share.
func (r *run) settleOnDevices(demand placement.Demand, devices []placement.Accelerator) {
	supply, machines := r.host.Supply(), 1
	if r.fleet != nil {
		supply, machines = placement.Supply{Allowed: pool.FirstCPUs(r.fleet.cpus)}, r.fleet.machines
	}
	shape := placement.DeviceShape(supply, demand, len(devices), cmp.Or(r.Sessions, DefaultSessions), plan.MostRenditions(r.Recipe, r.container))
	r.slots = func() []placement.Slot {
		if r.Guest.CPUs > 0 {
			return r.host.Slots(shape)
		}
		return placement.DeviceSlots(r.host.Supply(), shape.Workers, devices)
	}
	r.shape, r.pool = shape, pool.New(r.slots, r.host.Memory())
	r.shape.Workers *= machines
}

// fleet is the machines that a plan is made for.
type fleet struct{ machines, cpus int }

// shape is that of each machine's pool, times the machines. Their topology is not known, nor their memory.
func (f fleet) shape(demand placement.Demand) placement.Shape {
	demand.Pieces = max(1, demand.Pieces/f.machines)
	shape := placement.Choose(placement.Supply{Allowed: pool.FirstCPUs(f.cpus)}, demand)
	shape.Workers *= f.machines
	return shape
}
