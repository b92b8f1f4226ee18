package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
	"headroom/test/testenv"
)

var source = media.Source{Format: "mov,mp4", Video: media.Video{
	Width: 1280, Height: 720, PixelFormat: "yuv420p", TimeBase: media.Rational{Num: 1, Den: 12800}, FrameRate: media.Rational{Num: 25, Den: 1},
}}

// steady is an index of so many frames at 25 fps, with keyframes where key says.
func steady(frames int, key func(int) bool) *media.Index {
	index := &media.Index{}
	for n := range frames {
		index.Add(media.Packet{PTS: int64(n) * 512, DTS: int64(n-2) * 512, Duration: 512, Size: 1000, Key: n == 0 || key(n)})
	}
	index.Finish()
	return index
}

func every(interval int) func(int) bool { return func(n int) bool { return n%interval == 0 } }

func job(codecName string, r recipe.Recipe) Job {
	return Job{Recipe: r, Container: "mkv", Encoder: Encoder{Codec: codecName}}
}

func mustMake(t rapid.TB, j Job, index *media.Index, workers int) *Plan {
	t.Helper()
	p, err := Make(j, source, index, Shape{Workers: workers, Threads: 1, Alone: true})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func lengths(p *Plan) []int {
	var frames []int
	for _, task := range p.Tasks {
		frames = append(frames, task.Frames)
	}
	return frames
}

func anyPlan(t *rapid.T) (*Plan, *media.Index, int) {
	index := &media.Index{}
	gaps := rapid.SliceOfN(rapid.Int64Range(1, 30000), 1, 7).Draw(t, "gaps")
	gops := rapid.SliceOfN(rapid.IntRange(1, 3000), 1, 5).Draw(t, "gops")
	sizes := rapid.SliceOfN(rapid.Int32Range(0, 1<<20), 1, 4).Draw(t, "sizes")
	pts, untilKey := rapid.Int64Range(-1e6, 1e10).Draw(t, "start"), 0
	for n := range rapid.IntRange(1, 30000).Draw(t, "frames") {
		index.Add(media.Packet{PTS: pts, DTS: pts - 5, Size: sizes[n/500%len(sizes)], Key: untilKey == 0})
		if untilKey == 0 {
			untilKey = gops[n%len(gops)]
		}
		pts, untilKey = pts+gaps[n%len(gaps)], untilKey-1
	}
	index.Finish()
	r := recipe.Recipe{Chunk: rapid.SampledFrom([]time.Duration{0, 0, 0, 1, time.Second, time.Hour}).Draw(t, "chunk")}
	r.Video.Keyint = rapid.SampledFrom([]int{0, 0, 1, 48, 100000}).Draw(t, "keyint")
	r.Video.FixedKeyint = r.Video.Keyint > 0 && rapid.Bool().Draw(t, "fixed")
	r.Video.Filter = rapid.SampledFrom([]string{"", "", "yadif", "fade=in"}).Draw(t, "filter")
	workers := rapid.IntRange(1, 130).Draw(t, "workers")
	return mustMake(t, job(rapid.SampledFrom(codec.Names()).Draw(t, "codec"), r), index, workers), index, workers
}

func TestAnyPlanCoversEveryFrameOnce(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		p, index, workers := anyPlan(t)
		video, next, keys := p.Job.Recipe.Video, 0, map[string]bool{}
		for _, task := range p.Tasks {
			if task.First != next || task.Frames < 1 || video.FixedKeyint && task.First%video.Keyint != 0 {
				t.Fatalf("after frame %d comes %+v", next, task)
			}
			from, _ := p.Window(task)
			for _, seek := range task.Seeks {
				if source.Video.TimeBase.Ticks(seek) > index.Frames[from].PTS {
					t.Fatalf("%+v seeks past its first frame", task)
				}
			}
			next, keys[p.ChunkKey(task, task.Rates)] = next+task.Frames, true
		}
		if next != len(index.Frames) || len(keys) != len(p.Tasks) {
			t.Fatalf("%d of %d frames, in %d tasks with %d keys", next, len(index.Frames), len(p.Tasks), len(keys))
		}
		free := p.Job.Recipe.Chunk == 0 && !video.FixedKeyint && video.Filter != "fade=in"
		if free && len(index.Frames) >= 2*shortestChunk && workers > 1 && len(p.Tasks) < 2 && !p.Tasks[0].Borrows {
			t.Fatalf("%d frames are one chunk for %d workers", len(index.Frames), workers)
		}
	})
}

func TestAnyPlanSurvivesStorage(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		p, _, _ := anyPlan(t)
		data, err := json.Marshal(p)
		if err != nil {
			t.Fatal(err)
		}
		if read, err := Parse(data); err != nil || !reflect.DeepEqual(read, p) {
			t.Fatalf("it reads back differently: %v", err)
		}
		if _, err := Parse(data[:rapid.IntRange(0, len(data)-1).Draw(t, "torn")]); err == nil {
			t.Fatal("a torn plan was accepted")
		}
	})
}

func TestStoredPlanKeepsItsKeys(t *testing.T) {
	data, err := os.ReadFile("testdata/plan-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	p, err := Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	got := []string{p.TrackKey(p.Tracks[0])}
	for _, task := range p.Tasks {
		got = append(got, p.ChunkKey(task, task.Rates))
	}
	if want := []string{"3fba961ab73f00e743511ac0.mp4", "6b04b726a20cb0b3de43f71b.nut", "0d2e3b2b1dbf6e50cf5d6e80.nut"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNewerPlanIsRecognised(t *testing.T) {
	if _, err := Parse(fmt.Appendf(nil, `{"version": %d, "tasks": "another shape"}`, Version+1)); !errors.Is(err, ErrNewer) {
		t.Errorf("got %v", err)
	}
}

func TestAShortClipBorrowsCPUsBeforeItAddsKeyframes(t *testing.T) {
	for workers, want := range map[int]int{2: 1, 3: 1, 8: 4} {
		p := mustMake(t, job("h264", recipe.Recipe{}), steady(240, every(999)), workers)
		if got := lengths(p); len(got) != want || !p.Tasks[0].Borrows {
			t.Errorf("%d workers: chunks of %v", workers, got)
		}
	}
}

func TestTheHardHalfOfAVideoIsSharedOut(t *testing.T) {
	index := steady(3000, every(250))
	for n := range index.Frames[1500:] {
		index.Frames[1500+n].Size *= 30
	}
	p, loads := mustMake(t, job("h264", recipe.Recipe{}), index, 2), make([]int, 2)
	for _, i := range p.Schedule() {
		task := p.Tasks[i]
		loads[slices.Index(loads, slices.Min(loads))] += task.Frames + 3*max(0, task.First+task.Frames-max(1500, task.First))
	}
	if 4*slices.Max(loads) > 5*slices.Min(loads) {
		t.Errorf("chunks of %v give the workers %v", lengths(p), loads)
	}
}

func TestOneKeyframeIsNotDecodedOverAndOver(t *testing.T) {
	got := lengths(mustMake(t, job("h264", recipe.Recipe{}), steady(90000, every(1e6)), 8))
	if len(got) != 8 || got[0] <= got[7] {
		t.Errorf("want one chunk a worker, the later ones shorter; got %v", got)
	}
}

func TestJoinsAddNoKeyframeToALongShot(t *testing.T) {
	for _, c := range codec.All {
		interval, keyframes := keyint(c, recipe.Video{}, source.Video.FrameRate), 0
		for _, frames := range lengths(mustMake(t, job(c.Name, recipe.Recipe{}), steady(1500, every(250)), 2)) {
			keyframes += ceilDiv(frames, interval)
		}
		if want := ceilDiv(1500, interval); keyframes != want {
			t.Errorf("%s: %d keyframes, and one encode has %d", c.Name, keyframes, want)
		}
	}
}

func TestVP9KeepsItsCadenceUnlessCoresWouldIdle(t *testing.T) {
	for _, task := range mustMake(t, job("vp9", recipe.Recipe{}), steady(1584, every(132)), 2).Tasks {
		if task.First%128 != 0 {
			t.Errorf("a chunk starts at frame %d", task.First)
		}
	}
	if got := lengths(mustMake(t, job("vp9", recipe.Recipe{}), steady(140, every(999)), 2)); slices.Max(got) > 75 {
		t.Errorf("a short clip has chunks of %v", got)
	}
}

func TestCutsMoveToScenes(t *testing.T) {
	scenes := []int{0, 250, 470, 700, 950, 1030, 1240, 1490}
	p := mustMake(t, job("h264", recipe.Recipe{}), steady(1500, func(n int) bool { return slices.Contains(scenes, n) }), 2)
	for _, task := range p.Tasks {
		if !slices.Contains(scenes, task.First) {
			t.Errorf("chunks of %v: frame %d is no keyframe", lengths(p), task.First)
		}
	}
}

func TestScenesOfOneLengthAreCutAtToo(t *testing.T) {
	for _, video := range []recipe.Video{{}, {Bitrate: 1e6}} {
		index := steady(576, every(144))
		for n := range index.Frames {
			index.Frames[n].Size *= int32(1 + n/144%2)
		}
		p := mustMake(t, job("h264", recipe.Recipe{Video: video}), index, 2)
		if slices.ContainsFunc(p.Tasks, func(task Task) bool { return task.First%144 != 0 }) {
			t.Errorf("chunks of %v", lengths(p))
		}
	}
}

func TestWorkersEndTogether(t *testing.T) {
	for _, workers := range []int{2, 8, 64} {
		p := mustMake(t, job("hevc", recipe.Recipe{}), steady(180000, every(48)), workers)
		loads := make([]int, workers)
		for turn, i := range p.Schedule() {
			loads[slices.Index(loads, slices.Min(loads))] += p.Tasks[i].Frames
			if last := turn >= len(p.Tasks)-workers; p.Tasks[i].Borrows != last || last && p.Tasks[i].Frames > 300 {
				t.Fatalf("%d workers: turn %d of %d is %+v", workers, turn, len(p.Tasks), p.Tasks[i])
			}
		}
		if idle := 1 - 180000/float64(workers*slices.Max(loads)); idle > 0.03 {
			t.Errorf("%d workers idle for %.1f%% of the time", workers, 100*idle)
		}
	}
}

func TestChunkLengthSnapsToKeyframes(t *testing.T) {
	got := lengths(mustMake(t, job("h264", recipe.Recipe{Chunk: 10 * time.Second}), steady(1000, every(240)), 2))
	if want := []int{240, 240, 240, 280}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDefaultChunkLengthGivesWay(t *testing.T) {
	cut := func(r recipe.Recipe, frames int, chunk time.Duration) string {
		p, err := Make(job("h264", r), source, steady(frames, every(250)), Shape{Workers: 2, Threads: 1, Chunk: chunk})
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(lengths(p))
	}
	var plain, aimed recipe.Recipe
	aimed.Video.Quality = &codec.Quality{Metric: codec.SSIM, Score: 0.98}
	for _, c := range [][2]string{
		{cut(plain, 3000, 40*time.Second), "[1000 1000 1000]"},
		{cut(plain, 750, 40*time.Second), cut(plain, 750, 0)},
		{cut(aimed, 3000, 40*time.Second), cut(aimed, 3000, 0)},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestKeyChangesWithAllThatDecidesAChunk(t *testing.T) {
	keys := map[string]string{}
	for name, change := range map[string]func(*Job){
		"nothing": func(*Job) {},
		"size":    func(j *Job) { j.Identity.Size++ },
		"mtime":   func(j *Job) { j.Identity.Revision = "2" },
		"ffmpeg":  func(j *Job) { j.Encoder.FFmpeg = "9" },
		"library": func(j *Job) { j.Encoder.Library = "165" },
		"preset":  func(j *Job) { j.Recipe.Video.Preset = "slow" },
		"bitrate": func(j *Job) { j.Recipe.Video.Bitrate = 1e6 },
		"height":  func(j *Job) { j.Recipe.Video.Height = 360 },
		"filter":  func(j *Job) { j.Recipe.Video.Filter = "hflip" },
	} {
		j := job("h264", recipe.Recipe{})
		change(&j)
		p := mustMake(t, j, steady(100, every(50)), 1)
		key := p.ChunkKey(p.Tasks[0], p.Tasks[0].Rates)
		if other, same := keys[key]; same {
			t.Errorf("changing %s and changing %s give one key", name, other)
		}
		keys[key] = name
	}
}

func TestPixelFormatKeepsWhatItCan(t *testing.T) {
	for _, c := range []struct {
		codec        *codec.Codec
		profile      string
		source, want media.PixelFormat
	}{
		{codec.H264, "", "yuvj420p", "yuv420p"}, {codec.H264, "", "yuv422p10le", "yuv420p"},
		{codec.H264, "high422", "yuv422p10le", "yuv422p10le"}, {codec.H264, "high", "yuv422p10le", "yuv420p"},
		{codec.AV1, "", "yuv444p12le", "yuv420p10le"}, {codec.HEVC, "main10", "yuv420p", "yuv420p10le"}, {codec.VP9, "", "rgb24", "yuv444p"},
	} {
		if got, err := pixelFormat(c.codec, recipe.Video{Profile: c.profile}, c.source); got != c.want {
			t.Errorf("%s %s from %s: got %s, %v; want %s", c.codec.Name, c.profile, c.source, got, err, c.want)
		}
	}
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	with := source
	with.Format = "matroska,webm" // an MP4's own tracks are copied box for box
	with.Tracks = []media.Track{
		{Stream: 1, Kind: media.Audio, Codec: "aac", Channels: 2, Packets: 9}, {Stream: 2, Kind: media.Audio, Codec: "dts", Channels: 6, Layout: "5.1(side)", Packets: 9},
		{Stream: 3, Kind: media.Subtitle, Codec: "subrip", Packets: 9}, {Stream: 4, Kind: media.Subtitle, Codec: "hdmv_pgs_subtitle", Packets: 9},
	}
	j := job("h264", recipe.Recipe{})
	j.Container = "mp4"
	p, err := Make(j, with, steady(10, every(5)), Shape{Workers: 1, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	if want := []Track{{Track: with.Tracks[0]}, {Track: with.Tracks[1], Convert: "aac"}, {Track: with.Tracks[2], Convert: "mov_text"}}; !reflect.DeepEqual(p.Tracks, want) {
		t.Errorf("got %+v", p.Tracks)
	}
	if len(p.Notes) != 2 || !strings.Contains(p.Notes[0].Message, "dts") || !strings.Contains(p.Notes[1].Message, "pgs") {
		t.Errorf("got %q", p.Notes)
	}
}

func FuzzParse(f *testing.F) {
	data, err := os.ReadFile("testdata/plan-v1.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Parse(data)
		if err != nil {
			return
		}
		for _, i := range p.Schedule() {
			if first, last := p.Window(p.Tasks[i]); first < 0 || last >= p.Input.Frames() || p.ChunkKey(p.Tasks[i], p.Tasks[i].Rates) == "" {
				t.Errorf("%+v lies outside %d frames", p.Tasks[i], p.Frames())
			}
		}
	})
}

func TestSamplesLieApartWithinTheVideo(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		p, index, _ := anyPlan(t)
		samples, next := p.Samples(codec.H264, index, rapid.IntRange(1, 128).Draw(t, "count")), 0
		for _, s := range samples {
			if s.First < next || s.Frames < 1 {
				t.Fatalf("after frame %d comes %+v", next, s)
			}
			next = s.First + s.Frames
		}
		if len(samples) == 0 || next > p.Frames() {
			t.Fatalf("%d samples end at %d of %d", len(samples), next, p.Frames())
		}
	})
}

// A change here would have every finished library encoded again.
func TestStampOfVersion1(t *testing.T) {
	crf := 26.0
	j := Job{Identity: media.Identity{Size: 5, Revision: "7"}, Recipe: recipe.Recipe{Video: recipe.Video{Codec: "hevc", CRF: &crf}}}
	if got := j.Stamp(); got != "Headroom 1 abe3cdb826bb9104ff3d" {
		t.Errorf("got %q", got)
	}
}
