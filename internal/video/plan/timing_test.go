package plan

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
	"headroom/test/testenv"
)

// spaced plans frames that are these many seconds apart, over and over, on Matroska's clock.
func spaced(r recipe.Recipe, frames int, gaps ...float64) (*Plan, error) {
	from, index, at := source, &media.Index{}, 0.0
	from.Video.TimeBase, from.Video.FrameRate = media.Rational{Num: 1, Den: 1000}, media.Rational{}
	for n := range frames {
		pts := int64(1000*at + 0.5)
		index.Add(media.Packet{PTS: pts, DTS: pts, Size: 1000, Key: n%30 == 0})
		at += gaps[n%len(gaps)]
	}
	index.Finish()
	r, err := r.Normalized()
	if err != nil {
		return nil, err
	}
	return Make(job("h264", r), from, index, Shape{Workers: 3, Threads: 1})
}

func TestAnyEditShowsEachFrameNearItsTime(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		r := recipe.Recipe{
			Start:    time.Duration(rapid.IntRange(0, 3000).Draw(t, "start")) * time.Millisecond,
			Duration: time.Duration(rapid.IntRange(0, 9000).Draw(t, "duration")) * time.Millisecond,
			Chunk:    rapid.SampledFrom([]time.Duration{0, 1, time.Second}).Draw(t, "chunk"),
			Video: recipe.Video{
				FPS:    rapid.SampledFrom([]recipe.FrameRate{"", "source", "1", "29.97", "120"}).Draw(t, "fps"),
				Filter: rapid.SampledFrom([]string{"", "yadif", "bwdif"}).Draw(t, "filter"),
			},
		}
		p, err := spaced(r, 400, rapid.SliceOfN(rapid.SampledFrom([]float64{1. / 60, 1001. / 30000, 0.04, 0.7}), 1, 3).Draw(t, "gaps")...)
		if err != nil {
			t.Fatal(err)
		}
		out, keys, slack := p.Output(), map[string]bool{}, 20*time.Millisecond
		if p.Timing.Rate.Known() {
			slack += out.At(1)
		}
		if p.Timing.Steady.Known() {
			slack += time.Duration(0.5e9 / p.Timing.Steady.Float())
		}
		for _, task := range p.Tasks {
			from, to := p.Window(task)
			for frame := task.First; frame < task.First+task.Frames; frame++ {
				shown, at := out.Shows(frame), p.Origin()+p.Lead()+p.At(frame)
				if shown < from || shown > to || at < p.SourceTime(frame)-slack || at > time.Duration(p.Input[shown+1])*time.Millisecond+slack {
					t.Fatalf("frame %d, at %s, shows frame %d of %d to %d, from %s", frame, at, shown, from, to, p.SourceTime(frame))
				}
			}
			keys[p.ChunkKey(task, task.Rates)] = true
		}
		if len(keys) != len(p.Tasks) {
			t.Fatalf("%d tasks have %d keys", len(p.Tasks), len(keys))
		}
		data, _ := json.Marshal(p)
		if read, err := Parse(data); err != nil || !reflect.DeepEqual(read.Output(), out) {
			t.Fatalf("it reads back differently: %v", err)
		}
	})
}

func TestTheRateThatASourceGets(t *testing.T) {
	const field = 1001. / 60000
	for name, c := range map[string]struct {
		video recipe.Video
		gaps  []float64
		want  string
	}{
		"60 is halved":              {recipe.Video{MaxFPS: "30"}, []float64{1. / 60}, "30/1"},
		"59.94 is halved":           {recipe.Video{MaxFPS: "30"}, []float64{field}, "30000/1001"},
		"25 is under the cap":       {recipe.Video{MaxFPS: "30"}, []float64{0.04}, "0/0"},
		"a phone is about 30":       {recipe.Video{FPS: "source"}, []float64{0.0333, 0.0330, 0.0335, 0.0333, 0.0335}, "30/1"},
		"a phone for an editor":     {recipe.Video{FPS: "source"}, []float64{0.033, 0.034, 0.033, 0.05}, "30/1"},
		"a screen for an editor":    {recipe.Video{FPS: "source"}, []float64{0.016, 0.017, 2}, "60/1"},
		"and under a cap":           {recipe.Video{FPS: "source", MaxFPS: "30"}, []float64{0.016, 0.017, 2}, "30/1"},
		"film for an editor":        {recipe.Video{FPS: "source"}, []float64{1001. / 24000}, "24000/1001"},
		"flags repeat film's field": {recipe.Video{Detelecine: true}, []float64{3 * field, 2 * field}, "0/0"},
		"nor is 24":                 {recipe.Video{Detelecine: true}, []float64{1. / 24}, "0/0"},
		"PAL is not telecined":      {recipe.Video{Detelecine: true}, []float64{0.04}, "0/0"},
	} {
		if p, err := spaced(recipe.Recipe{Video: c.video}, 600, c.gaps...); err != nil || p.Timing.Rate.String() != c.want || p.Timing.Film != (c.gaps[0] == 3*field) {
			t.Errorf("%s: got %+v, %v", name, p.Timing, err)
		}
	}
}

func TestHalvingARoundedRateKeepsEveryOtherFrame(t *testing.T) {
	p, err := spaced(recipe.Recipe{Video: recipe.Video{FPS: "30"}}, 600, 1./60)
	if err != nil || p.Frames() != 300 {
		t.Fatal(err, p.Frames())
	}
	for frame := range p.Frames() {
		if shown := p.Output().Shows(frame); shown != 2*frame {
			t.Fatalf("frame %d shows frame %d", frame, shown)
		}
	}
}

func TestAHeldFrameIsCutThrough(t *testing.T) {
	p, err := spaced(recipe.Recipe{Start: 2 * time.Second, End: 12 * time.Second}, 4, 5)
	if err != nil || p.Frames() != 3 || p.At(1) != 3*time.Second || p.At(3) != 10*time.Second || p.Lead() != 0 {
		t.Errorf("got %+v, %v", p.Output().Times, err)
	}
}

func TestFramesThatWaverAboutTheirRateAreAllKept(t *testing.T) {
	from, index := source, &media.Index{}
	from.Video.TimeBase, from.Video.FrameRate = media.Rational{Num: 1, Den: 1000}, media.Rational{}
	for n := range int64(200) { // they start half a tick into the file
		pts := 23 + 40*n - n%2*6
		index.Add(media.Packet{PTS: pts, DTS: pts, Size: 1000, Key: true})
	}
	index.Finish()
	p, err := Make(job("h264", recipe.Recipe{Video: recipe.Video{FPS: "25"}}), from, index, Shape{Workers: 1, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	for frame := range 199 {
		if shown := p.Output().Shows(frame); shown != frame {
			t.Fatalf("frame %d shows frame %d", frame, shown)
		}
	}
}
