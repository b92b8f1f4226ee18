package inspect

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/serve/confine"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
	"headroom/test/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type rig struct {
	*Inspector
	t    *testing.T
	root string
}

// newRig checks at the end that no sample is left.
func newRig(t *testing.T) rig {
	t.Parallel()
	engine, err := encode.New(encode.Options{})
	if err != nil {
		testenv.Missing(t, "ffmpeg")
	}
	root, data := must(filepath.EvalSymlinks(t.TempDir())), t.TempDir()
	scratch := filepath.Join(data, "samples")
	_ = os.MkdirAll(filepath.Join(scratch, "of a killed server"), 0o777)
	t.Cleanup(func() {
		if left, _ := os.ReadDir(scratch); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	})
	return rig{New(engine, must(confine.New(confine.Options{Roots: []string{root}, Data: data})), Options{Scratch: scratch}), t, root}
}

func (r rig) clip(name, graph string, options ...string) string {
	path := filepath.Join(r.root, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	args := append([]string{"-v", "error", "-f", "lavfi", "-i", graph, "-c:v", "ffv1", "-pix_fmt", "yuv420p"}, options...)
	if out, err := exec.Command("ffmpeg", append(args, path)...).CombinedOutput(); err != nil {
		r.t.Fatalf("%v: %s", err, out)
	}
	return path
}

func request(source, video, more string) resource.Request {
	text := fmt.Sprintf(`{"video": {"codec": "h264", "preset": "ultrafast"%s}%s}`, video, more)
	return resource.Request{Source: source, Recipe: resource.Recipe{RawMessage: []byte(text)}}
}

const (
	pattern = "testsrc2=s=128x72:r=10:d=2"
	// counting has frames whose grey is 2.5 times their number.
	counting = "color=s=128x72:r=10:d=9,geq=lum=16+N*2.5*219/255:cb=128:cr=128"
)

func TestProbeSaysWhatAFileHoldsAndStaysWithinTheRoots(t *testing.T) {
	r := newRig(t)
	path := r.clip("in.mkv", pattern+"[out0];sine=d=2[out1]", "-c:a", "flac", "-metadata", "title=<b>'$x'</b>", "-metadata:s:a", "language=fra")
	got := must(r.Probe(t.Context(), "in.mkv"))
	video := resource.Video{Codec: "ffv1", Width: 128, Height: 72, FrameRate: 10, PixelFormat: "yuv420p"}
	audio := resource.Track{Stream: 1, Kind: "audio", Codec: "flac", Language: "fra", Channels: 1, SampleRate: 44100}
	if got.Source != path || got.Bytes != must(os.Stat(path)).Size() || got.Seconds != 2 || got.Video != video || len(got.Tracks) != 1 || got.Tracks[0] != audio ||
		got.Tags["title"] != "<b>'$x'</b>" {
		t.Errorf("got %+v", got)
	}
	outside := filepath.Join(t.TempDir(), "outside.mkv")
	if err := errors.Join(os.Rename(path, outside), os.Symlink(outside, path), os.WriteFile(filepath.Join(r.root, "text.mkv"), []byte("text"), 0o666)); err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]diag.Code{"in.mkv": diag.OutsideRoots, "none.mkv": diag.SourceNotFound, "text.mkv": diag.SourceUnreadable, ".": diag.InvalidRequest} {
		if _, err := r.Probe(t.Context(), source); err == nil || diag.Of(err).Code != want {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
	if got, err := r.Predict(t.Context(), request(".", "", "")); err == nil || diag.Of(err).Code != diag.SourceUnreadable {
		t.Errorf("a folder of a link and some text gives %+v, %v", got, err)
	}
}

func TestAFolderIsPredictedFromAFewOfItsVideos(t *testing.T) {
	r := newRig(t)
	first := r.clip("films/0.mkv", pattern)
	content := must(os.ReadFile(first))
	for i := range 39 {
		name := []string{"%d.mkv", "%d.trailer.mkv"}[i/37]
		if err := os.WriteFile(filepath.Join(r.root, "films", fmt.Sprintf(name, i+1)), content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	asked := request("films/0.mkv", "", "")
	asked.Output = "real.mkv"
	actual := must(r.engine.Submit(t.Context(), must(r.bounds.Spec(asked, job.Transcode)), nil).Wait()).Results[0].Bytes
	got := must(r.Predict(t.Context(), request("films", "", `, "rules": [{"match": {"path": "*.trailer.*"}, "skip": true}]`)))
	if got.Files != 38 || got.Skipped != 2 || got.Sampled != sampledFiles || got.SourceBytes != 38*int64(len(content)) || got.Seconds <= 0 ||
		math.Abs(float64(got.Bytes)/float64(38*actual)-1) > 0.1 || !strings.Contains(got.Message, "only 5 videos") || !strings.Contains(got.Message, "32 of the 38") {
		t.Errorf("one output has %d bytes, and the prediction is %+v", actual, got)
	}
	asked = request("films/0.mkv", "", "")
	asked.Replace, asked.MinSaving = true, new(99.0)
	if got := must(r.Predict(t.Context(), asked)); got.Files != 0 || got.Skipped != 1 || !strings.Contains(got.Message, "`minSaving`") {
		t.Errorf("a saving that cannot be reached gives %+v", got)
	}
}

func decode(t *testing.T, p resource.Preview) (before, after image.Image) {
	images := make([]image.Image, 2)
	for i, url := range []string{p.Before, p.After} {
		data := string(must(base64.StdEncoding.DecodeString(strings.TrimPrefix(url, "data:image/png;base64,"))))
		images[i] = must(png.Decode(strings.NewReader(data)))
		head, _, _ := strings.Cut(data, "IDAT")
		if size := images[i].Bounds().Size(); size != image.Pt(p.Width, p.Height) || strings.Contains(head, "gAMA") || strings.Contains(head, "cHRM") || strings.Contains(head, "cICP") {
			t.Errorf("an image of %v starts with %q", size, head)
		}
	}
	return images[0], images[1]
}

func rgb(i image.Image) [3]float64 {
	r, g, b, _ := i.At(9, 9).RGBA()
	return [3]float64{float64(r >> 8), float64(g >> 8), float64(b >> 8)}
}

func near(a, b [3]float64, slack float64) bool {
	return max(math.Abs(a[0]-b[0]), math.Abs(a[1]-b[1]), math.Abs(a[2]-b[2])) <= slack
}

func TestAPreviewShowsTheSameFrameOnBothSides(t *testing.T) {
	r := newRig(t)
	r.clip("films/skipped.mkv", pattern)
	source := r.clip("films/deep/count.mkv", counting, "-output_ts_offset", "10")
	for name, c := range map[string]struct {
		request           resource.Request
		at                *float64
		frame, brightened float64
		width             int
	}{
		"a folder, scaled down": {request("films", `, "height": 36`, `, "rules": [{"match": {"path": "skipped.*"}, "skip": true}]`), nil, 30, 0, 128},
		"trimmed and cropped":   {request(source, `, "crop": "64:72:0:0"`, `, "start": "2s"`), new(5.05), 70, 0, 64},
		"past the end":          {request(source, `, "filter": "lutyuv=y=val+10"`, ""), new(1e30), 89, 10 * 255.0 / 219, 128},
	} {
		got, err := r.Preview(t.Context(), resource.PreviewRequest{Request: c.request, At: c.at})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		before, after := decode(t, got)
		grey, lit := 2.5*c.frame, 2.5*c.frame+c.brightened
		if got.Source != source || got.Width != c.width || got.Height != 72 || !near(rgb(before), [3]float64{grey, grey, grey}, 1.4) ||
			!near(rgb(after), [3]float64{lit, lit, lit}, 1.4) {
			t.Errorf("%s: %s at %v s is %dx%d, %v and %v, for a grey of %v", name, got.Source, got.At, got.Width, got.Height, rgb(before), rgb(after), grey)
		}
	}
	copied := resource.Request{Source: source, Recipe: resource.Recipe{RawMessage: []byte(`{"video": {"codec": "copy"}}`)}}
	if _, err := r.Preview(t.Context(), resource.PreviewRequest{Request: copied}); err == nil || !strings.Contains(err.Error(), "is copied") {
		t.Errorf("a copy gives %v", err)
	}
}

func TestHDRLooksAlikeOnBothSides(t *testing.T) {
	r := newRig(t)
	r.clip("hdr.mkv", "color=0x906050:s=128x72:r=10:d=1,format=yuv420p10le,setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc",
		"-pix_fmt", "yuv420p10le", "-color_primaries", "bt2020", "-color_trc", "smpte2084", "-colorspace", "bt2020nc")
	for _, video := range []string{`, "pixelFormat": "yuv420p10le"`, `, "toneMap": true`} {
		before, after := decode(t, must(r.Preview(t.Context(), resource.PreviewRequest{Request: request("hdr.mkv", `, "crf": 10`+video, "")})))
		if was, is := rgb(before), rgb(after); !near(was, is, 4) || near(was, [3]float64{0x90, 0x60, 0x50}, 20) {
			t.Errorf("with %q, the source shows %v and the sample %v", video, was, is)
		}
	}
}

func TestASampleEndsWithItsRequestAndGivesUpItsTurn(t *testing.T) {
	r := newRig(t)
	r.clip("in.mkv", pattern)
	ctx, cancel := context.WithCancel(t.Context())
	r.options.Prepare = func(spec *job.Spec) { spec.Tuned = func(job.Work) job.Tuning { cancel(); return job.Tuning{} } } // as it is planned
	if _, err := r.Predict(ctx, request("in.mkv", "", "")); !errors.Is(err, context.Canceled) || !r.samplings.TryAcquire(mostSamplings) {
		t.Errorf("got %v", err)
	}
}
