package planner

import (
	"fmt"
	"io/fs"
	"slices"
	"testing"

	"headroom/internal/encode/encoder"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/job"
	"headroom/internal/machine/placement"
	"headroom/internal/machine/pool"
	"headroom/internal/video/codec"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
	"headroom/test/plantest"
)

func TestASourceGetsItsPartOfTheWorkers(t *testing.T) {
	mkv, _ := recipe.FindContainer("mkv")
	probed := &ffmpeg.Probed{Source: plantest.Source(), Index: plantest.Index(600)}
	misled := &Planned{Plan: &plan.Plan{Workers: 5, Threads: 3}, Shape: placement.Shape{Workers: 2, Threads: 3}}
	for name, c := range map[string]struct {
		change  func(*Planner, *encoder.Choice)
		earlier *Planned
		// want is the workers and their threads, and then those that the chunks are cut for.
		want string
	}{
		"alone":            {func(*Planner, *encoder.Choice) {}, nil, "8x1 8x1"},
		"a quarter":        {func(p *Planner, _ *encoder.Choice) { p.Capacity.Part, p.Capacity.Sources = 0.25, 4 }, nil, "8x1 2x1"},
		"three machines":   {func(p *Planner, _ *encoder.Choice) { p.Capacity.Machines = 3 }, nil, "24x1 24x1"},
		"tuned":            {func(p *Planner, _ *encoder.Choice) { p.Capacity.Tuning = tuned }, nil, "2x4 2x4"},
		"the user's first": {func(p *Planner, _ *encoder.Choice) { p.Capacity.Tuning, p.Threads = tuned, 2 }, nil, "4x2 4x2"},
		"indivisible":      {func(p *Planner, _ *encoder.Choice) { p.Recipe.Video.Filter = "reverse" }, nil, "1x8 1x8"},
		"two devices":      {func(_ *Planner, c *encoder.Choice) { c.Devices = make([]placement.Accelerator, 2) }, nil, "8x1 8x1"},
		"one session":      {func(p *Planner, c *encoder.Choice) { p.Sessions, c.Devices = 1, make([]placement.Accelerator, 2) }, nil, "2x4 2x4"},
		"planned again":    {func(*Planner, *encoder.Choice) {}, misled, "2x3 5x3"},
	} {
		p, chosen := Planner{Container: mkv}, encoder.Choice{Codec: codec.H264}
		p.Capacity = Capacity{Supply: placement.Supply{Allowed: pool.FirstCPUs(8)}, Machines: 1, Part: 1, Sources: 1}
		p.Capacity.Tuning = func(job.Work) job.Tuning { return job.Tuning{} }
		c.change(&p, &chosen)
		if shape, cut := p.size(chosen, probed, c.earlier); fmt.Sprintf("%dx%d %dx%d", shape.Workers, shape.Threads, cut.Workers, cut.Threads) != c.want {
			t.Errorf("%s: %+v and %+v, want %s", name, shape, cut, c.want)
		}
	}
}

func tuned(job.Work) job.Tuning { return job.Tuning{Workers: 2, Threads: 4} }

func TestAPlanIsMisledOnceInEachWay(t *testing.T) {
	trusting, decoded := Planned{Plan: &plan.Plan{}}, Planned{Plan: &plan.Plan{Decoded: true}}
	mismatch := fmt.Errorf("encoding: %w", plan.Mismatch("a frame is missing"))
	got := []bool{trusting.Misled(nil), trusting.Misled(fs.ErrClosed), trusting.Misled(mismatch), decoded.Misled(mismatch), decoded.Misled(ErrUnsteady)}
	if want := []bool{false, false, true, false, true}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	plain := &ffmpeg.Probed{Index: plantest.Index(1)}
	if whyDecode(plain, doubts{format: true}) != "" || whyDecode(plain, doubts{packets: true}) == "" {
		t.Error("only a doubt of its packets has a whole source's frames listed by the decoder")
	}
}

func TestAnOlderCodecIsALossUnlessItWasAskedFor(t *testing.T) {
	source := plantest.Source()
	source.Video.Codec = "av1"
	if len(olderCodec(recipe.Video{}, codec.H264, source)) != 1 || olderCodec(recipe.Video{Codec: "h264"}, codec.H264, source) != nil ||
		olderCodec(recipe.Video{}, codec.AV1, source) != nil {
		t.Error("the losses are wrong")
	}
}
