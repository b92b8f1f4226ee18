package plan

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
	"headroom/test/testenv"
)

func TestEverySeamIsSummedFromBothSides(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		r := recipe.Recipe{Video: recipe.Video{Filter: rapid.SampledFrom([]string{"", "yadif"}).Draw(t, "filter")}}
		index := steady(rapid.IntRange(1, 400).Draw(t, "frames"), every(rapid.IntRange(1, 60).Draw(t, "gop")))
		p := mustMake(t, job("h264", r), index, rapid.IntRange(1, 16).Draw(t, "workers"))
		for i, task := range p.Tasks[1:] {
			first, _ := p.Window(task)
			shared := p.SeamFrames(Task{First: task.First})
			for _, frame := range shared {
				if !slices.Contains(p.SeamFrames(task), frame) || !slices.Contains(p.SeamFrames(p.Tasks[i]), frame) || shared[0] != first {
					t.Fatalf("%+v and %+v do not both sum %d", p.Tasks[i], task, shared)
				}
			}
		}
	})
}

func TestNoSizeEnlargesOrMisleadsPlayers(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		side := func(name string, least int) int { return 2 * rapid.IntRange(least, 1000).Draw(t, name) }
		in := source
		in.Video.Width, in.Video.Height, in.Video.Turned = side("width", 100), side("height", 100), rapid.Bool().Draw(t, "turned")
		in.Video.Colour.Primaries = rapid.SampledFrom([]string{"", "bt709"}).Draw(t, "primaries")
		v := recipe.Video{Width: side("--width", 0), Height: side("--height", 0), Upscale: rapid.Bool().Draw(t, "upscale")}
		p, err := Make(job("h264", recipe.Recipe{Video: v}), in, steady(10, every(5)), Shape{Workers: 1, Threads: 1})
		if err != nil {
			t.Fatal(err)
		}
		width, height := OutputSize(p.video(), in.Video)
		if !v.Upscale && (width > in.Video.Width || height > in.Video.Height) {
			t.Fatalf("it grows to %dx%d", width, height)
		}
		got, want := p.Renditions[0].Colour.Assumed(media.Size{Width: width, Height: height}), in.Video.Colour.Assumed(in.Video.Coded())
		if got != want {
			t.Fatalf("a player takes it for %v, and the source for %v", got, want)
		}
	})
}

func TestSuccessorKeepsGenerationDepthAndChroma(t *testing.T) {
	for _, c := range []struct {
		codec     string
		format    media.PixelFormat
		container string
		asked     recipe.Video
		want      string
	}{
		{codec: "mpeg2video", format: "yuv420p", container: "mkv", want: "h264"},
		{codec: "h264", format: "yuv420p10le", container: "mkv", want: "hevc"},
		{codec: "h264", format: "yuv420p10le", container: "mkv", asked: recipe.Video{PixelFormat: "yuv420p"}, want: "h264"},
		{codec: "mjpeg", format: "yuvj422p", container: "mov", want: "hevc"},
		{codec: "vp9", format: "yuv420p", container: "mkv", want: "hevc"},
		{codec: "av1", format: "yuv420p", container: "webm", want: "av1"},
		{codec: "av1", format: "yuv420p", container: "mkv", asked: recipe.Video{Codec: "h264"}, want: "h264"},
	} {
		container, _ := recipe.FindContainer(c.container)
		usual, _ := codec.Find(container.Video[0])
		if got := Successor(usual, c.asked, container, media.Video{Codec: c.codec, PixelFormat: c.format}); got.Name != c.want {
			t.Errorf("%+v: got %s", c, got.Name)
		}
	}
}
