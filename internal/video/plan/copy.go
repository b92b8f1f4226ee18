package plan

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Copy says which frames stay as the source has them coded. They are one task, which makes no chunk: the join reads them.
type Copy struct {
	// First and Frames count the output's. Where no frame can be kept, Frames is 0.
	First  int `json:"first"`
	Frames int `json:"frames"`
	// Bytes are those of the source's packets in the range.
	Bytes int64 `json:"bytes"`
	// Hides says that the source's edit list hides packets, which are copied too.
	Hides bool `json:"hides,omitempty"`
	// Early is how long before its first keyframe a video that is copied whole shows a frame.
	Early time.Duration `json:"early_ns,omitempty"`
	// Seeks has the place to read a range from, unless that is the start of the file.
	Seeks []time.Duration `json:"seeks_ns,omitempty"`
	// Profile is the source's, as x264 spells it, where that lacks tools which the ends of a cut would use.
	Profile string `json:"profile,omitempty"`
}

// Coded is what a cut needs to know of the packets in and around its range.
type Coded struct {
	// Packets are in the order that they are decoded.
	Packets []media.Packet
	// Entries has the timestamps of the keyframes at which a decoder starts afresh.
	Entries map[int64]bool
	// Profile is ffmpeg's name for the stream's.
	Profile string
}

// Copied reports whether a task's frames are copied.
func (p *Plan) Copied(t Task) bool {
	return p.Copy != nil && p.Copy.First <= t.First && t.First < p.Copy.First+p.Copy.Frames
}

// CopiesRange reports whether the plan copies a range of the video.
func (p *Plan) CopiesRange() bool { return p.Copy != nil && p.Timing.Trim != nil }

// Splices reports whether the plan cuts a video whose ends can be encoded.
func (p *Plan) Splices() bool { return p.Copy != nil && p.Job.Encoder.Codec != codec.Copy.Name }

// CopyCodec is the one that encodes the ends of a copy, or codec.Copy where no frame may be.
func CopyCodec(r recipe.Recipe, source media.Video) *codec.Codec {
	if c := spliced[source.Codec]; c != nil && r.Trims() {
		return c
	}
	return codec.Copy
}

// spliced are the codecs whose cuts may have their ends encoded.
var spliced = map[string]*codec.Codec{codec.H264.Name: codec.H264, codec.HEVC.Name: codec.HEVC}

// MakeCopy is Make for a recipe that copies the video. For a trim it calls list, with a plan that has only its frames so far.
func MakeCopy(job Job, source media.Source, index *media.Index, shape Shape, list func(*Plan) (Coded, error)) (*Plan, error) {
	c, errCodec := job.Encoder.Find()
	container, errContainer := recipe.FindContainer(job.Container)
	if err := cmp.Or(errCodec, errContainer); err != nil {
		return nil, err
	} else if len(index.Frames) == 0 {
		return nil, errors.New("its video has no frames")
	}
	p := &Plan{Version: Version, Job: job, Source: source, Threads: shape.Threads, Workers: shape.Workers, Copy: &Copy{}}
	if err := cmp.Or(container.CheckCopy(source.Video.Codec), p.addTiming(index)); err != nil {
		return nil, err
	}
	first := index.FrameAt(p.Input[0])
	for _, frame := range index.Frames[first : first+p.Frames()] {
		p.Copy.Bytes += int64(frame.Size)
	}
	var err error
	if p.Memory = CopyMemory(c, source.Video, shape.Threads); p.Timing.Trim == nil {
		err = p.addWhole(container, index)
	} else {
		err = p.addCut(index, list)
	}
	if err == nil {
		err = p.addCopied(c, container)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// CopyMemory is a high estimate of the bytes that a task of a copy needs.
func CopyMemory(c *codec.Codec, source media.Video, threads int) int64 {
	if c == codec.Copy {
		return 100 << 20
	}
	return WorkerMemory(c, recipe.Video{Preset: endPreset}, source, threads)
}

// addWhole plans to copy every packet, with those that an edit list hides.
func (p *Plan) addWhole(container *recipe.Container, index *media.Index) error {
	p.TimeBase, p.Copy.Frames, p.Copy.Hides = p.Source.Video.TimeBase, p.Frames(), index.Hidden > 0
	p.Tasks = []Task{{Frames: p.Frames(), Rates: []codec.Rate{{}}}}
	if len(index.Keyframes) > 0 {
		p.Copy.Early = max(0, p.TimeBase.Duration(index.Keyframes[0].PTS-p.Input[0]))
	}
	way := "leave out `recipe.video.codec` copy"
	if spliced[p.Source.Video.Codec] != nil {
		way = fmt.Sprintf("pass `recipe.duration` %s to cut it there", (p.Lead()+p.At(p.Frames())).Truncate(time.Second)+time.Second)
	}
	switch preroll := len(index.Keyframes) > 0 && index.Keyframes[0].PTS < p.Input[0]; {
	case p.Source.HidesOrder():
		return errors.New("its container does not say when each frame is shown, so they cannot be copied; leave out `recipe.video.codec` copy")
	case p.Copy.Hides && !container.ISO():
		return fmt.Errorf("its edit list hides frames, which .%s would show; write .mp4 or .mov, or %s", container.Name, way)
	case p.Copy.Hides && preroll && p.Lead() > 0:
		return fmt.Errorf("its edit list hides frames after a pause, which a copy would show; %s", way)
	}
	return nil
}

// addCopied adds the one rendition, whose options are those of the ends, and the tracks.
func (p *Plan) addCopied(c *codec.Codec, container *recipe.Container) error {
	source := p.Source.Video
	r := Rendition{Finish: "null", PixelFormat: source.PixelFormat, Colour: source.Colour}
	if p.Copy.Frames < p.Frames() {
		settings, err := p.endSettings(c)
		if err != nil {
			return err
		}
		r.Args = c.Args(settings)
		settings.Borrows = true
		r.BorrowingArgs = c.Args(settings)
	}
	p.Renditions = []Rendition{r}
	return p.addTracks(container)
}

// rebuildCopy is Rebuild for a plan that copies.
func (p *Plan) rebuildCopy() error {
	c, errCodec := p.Job.Encoder.Find()
	container, errContainer := recipe.FindContainer(p.Job.Container)
	if err := cmp.Or(errCodec, errContainer); err != nil {
		return err
	} else if p.Copy == nil || len(p.Renditions) != 1 {
		return errors.New("it is not the plan of a copy")
	}
	fresh := *p
	fresh.Tracks, fresh.Notes, fresh.Losses = nil, nil, nil
	err := fresh.addCopied(c, container)
	p.Renditions, p.Tracks = fresh.Renditions, fresh.Tracks
	return err
}

// copySpeed is a low estimate of the bytes a second that a join writes.
const copySpeed = 100e6

// CopySamples are the first frames of the first and the last of the tasks that are encoded.
func (p *Plan) CopySamples() (samples []Task) {
	const most = 60
	for _, t := range p.Tasks {
		if t.Frames = min(t.Frames, most); !p.Copied(t) {
			samples = append(samples[:min(1, len(samples))], t)
		}
	}
	return samples
}

// PredictCopy is Predict for a plan that copies.
func (p *Plan) PredictCopy(trials []Trial) (f Forecast) {
	var frames int64
	for _, t := range trials {
		f.Work, f.Bytes, frames = f.Work+t.Took, f.Bytes+t.Bytes, frames+int64(t.Frames)
	}
	scale := float64(p.Frames()-p.Copy.Frames) / float64(max(1, frames))
	f.Bytes = int64(float64(f.Bytes)*scale+float64(p.Copy.Bytes)*float64(p.Copy.Frames)/float64(p.Frames())) + p.TrackBytes(func(Track) bool { return true })
	f.Work = time.Duration(float64(f.Work)*scale + float64(f.Bytes)/copySpeed*float64(time.Second))
	return f
}
