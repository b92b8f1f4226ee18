package test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	engine "headroom/internal/encode"
)

// generated writes a file from a lavfi graph. The options hold no spaces.
func generated(t *testing.T, name, graph, options string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	run(t, "ffmpeg", slices.Concat([]string{"-v", "error", "-f", "lavfi", "-i", graph}, strings.Fields(options), []string{path})...)
	return path
}

// spliced is a transport stream of MPEG-2 parts that follow each other, each a lavfi graph and its options.
func spliced(t *testing.T, parts ...[2]string) string {
	t.Helper()
	var stream []byte
	for _, part := range parts {
		stream = append(stream, read(t, generated(t, "part.m2v", part[0], "-q:v 3 "+part[1]))...)
	}
	bare := write(t, "whole.m2v", stream)
	run(t, "ffmpeg", "-v", "error", "-fflags", "+genpts", "-r", "25", "-i", bare, "-c", "copy", bare+".ts")
	return bare + ".ts"
}

func noted(r report, text string) bool {
	return strings.Contains(strings.Join(r.Outputs[0].Notes, "\n"), text)
}

// allKeyframes is an MP4 without its table of keyframes, which says that every frame is one.
func allKeyframes(t *testing.T, options string) string {
	t.Helper()
	data := read(t, generated(t, "in.mp4", "testsrc2=s=128x96:d=4", "-g 60 "+options))
	copy(data[bytes.LastIndex(data, []byte("stss")):], "free")
	return write(t, "lying.mp4", data)
}

func TestFalseKeyframesGiveTheRightFrames(t *testing.T) {
	for name, options := range map[string]string{
		"mpeg4": "-c:v mpeg4 -q:v 4", "mpeg2": "-c:v mpeg2video -q:v 4", "h264": "-preset superfast",
		"hevc": "-c:v libx265 -preset ultrafast -x265-params log-level=none", "vp9": "-c:v libvpx-vp9 -deadline realtime -cpu-used 8",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := allKeyframes(t, options)
			output, r := encode(t, source, "out.mkv", "--preset ultrafast --crf 0 --chunk 1.5s")
			if !slices.Equal(hashes(t, output, "null"), hashes(t, source, "null")) || r.Outputs[0].Chunks < 3 {
				t.Errorf("the frames differ, in %d chunks: %q", r.Outputs[0].Chunks, r.Outputs[0].Notes)
			}
		})
	}
}

func TestFalseKeyframesKeepABitrate(t *testing.T) {
	t.Parallel()
	output, r := encode(t, allKeyframes(t, "-c:v mpeg4 -q:v 4"), "out.mkv", "--bitrate 90k --chunk 1s --verify full")
	bytes := 0.0
	for _, size := range probe(t, output, "packet=size") {
		bytes += number(t, size)
	}
	if got := bytes * 8 / 4; got < 0.98*90e3 || got > 1.02*90e3 || !noted(r, "a seek to") {
		t.Errorf("the bitrate is %.0f: %q", got, r.Outputs[0].Notes)
	}
}

func TestSeamsAreProvedInLaddersAndClusters(t *testing.T) {
	t.Parallel()
	source := allKeyframes(t, "-c:v mpeg4 -q:v 4")
	if _, r := encode(t, source, "master.m3u8", "--preset ultrafast --ladder 96,48 --chunk 2s --verify full"); !noted(r, "a seek to 2s") {
		t.Errorf("the notes are %q", r.Outputs[0].Notes)
	}
	s := losslessStage(t, source, filepath.Join(t.TempDir(), "out.mkv"), t.TempDir())
	_, err := s.run(t.Context(), engine.PlanStage, 0, 1)
	succeed(t, err)
	_, err = s.run(t.Context(), engine.EncodeStage, 0, 1)
	succeed(t, err)
	_, err = s.run(t.Context(), engine.JoinStage, 0, 1)
	succeed(t, err)
	if !slices.Equal(hashes(t, s.Output, "null"), hashes(t, source, "null")) {
		t.Error("the frames differ")
	}
}

func TestInterlacingIsFoundWhereverItIsStated(t *testing.T) {
	const fields, flags = "testsrc2=s=128x96:r=50:d=1,interlace=scan=", "-flags +ildct+ilme -top "
	for name, c := range map[string]struct {
		source func(*testing.T) string
		last   string
	}{
		"in each frame": {func(t *testing.T) string {
			return generated(t, "in.avi", "testsrc2=s=720x576:r=50:d=0.2,interlace=scan=bff", "-pix_fmt yuv420p -c:v dvvideo")
		}, "1,0"},
		"in the container": {func(t *testing.T) string {
			plain := generated(t, "plain.mkv", fields+"tff,setfield=prog", "-preset ultrafast")
			run(t, "ffmpeg", "-v", "error", "-i", plain, "-c", "copy", "-field_order", "tt", plain+".mkv")
			if probe(t, plain+".mkv", "stream=field_order")[0] != "tt" {
				t.Skip("this ffmpeg does not write, or does not report, a container's own field order")
			}
			return plain + ".mkv"
		}, "1,1"},
		"from midway": {func(t *testing.T) string {
			return spliced(t, [2]string{"testsrc2=s=128x96:d=1", ""}, [2]string{fields + "bff", strings.TrimSuffix(flags, "-top ")})
		}, "1,0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := c.source(t)
			kept, _ := encode(t, source, "out.mkv", lossless)
			if got := probe(t, kept, "frame=interlaced_frame,top_field_first"); got[len(got)-1] != c.last {
				t.Errorf("interlaced, top field first: %q", slices.Compact(got))
			}
			whole, r := encode(t, source, "out.mkv", fast["hevc"]+" --params lossless=1 --chunk 1s")
			filter := map[bool]string{true: "setfield=tff,"}[name == "in the container"] + "bwdif=mode=send_frame:deint=interlaced"
			if !slices.Equal(hashes(t, whole, "null"), hashes(t, source, filter)) || !noted(r, "deinterlaced") {
				t.Errorf("HEVC is not deinterlaced, or the notes do not say so: %q", r.Outputs[0].Notes)
			}
		})
	}
}

// shown is the red, green and blue of a picture's middle, for a player that goes by the size where the matrix is not stated.
func shown(t *testing.T, path string) []byte {
	t.Helper()
	var width, height int
	var matrix string
	if _, err := fmt.Sscanf(probe(t, path, "stream=width,height,color_space")[0], "%d,%d,%s", &width, &height, &matrix); err != nil {
		t.Fatal(err)
	}
	if matrix != "bt709" && (matrix != "unknown" || width < 1280 && height <= 576) {
		matrix = "bt601"
	} else {
		matrix = "bt709"
	}
	return []byte(run(t, "ffmpeg", "-v", "error", "-i", path, "-frames:v", "1", "-vf", "crop=8:8,scale=in_color_matrix="+matrix+",format=rgb24",
		"-f", "rawvideo", "-")[:3])
}

func TestColoursSurviveScaling(t *testing.T) {
	const hd, sd, yuv = "1280x96", "640x48", "-preset ultrafast -pix_fmt yuv420p "
	for name, c := range map[string]struct{ size, options, flags string }{
		"down":                   {hd, yuv, "--width 640"},
		"up":                     {sd, yuv, "--width 1280 --upscale"},
		"cropped":                {hd, yuv, "--vf crop=640:96"},
		"padded":                 {sd, yuv, "--vf pad=1280:48:320:0"},
		"partly tagged":          {hd, yuv + "-vf setparams=color_primaries=bt709", "--width 640"},
		"full range":             {hd, "-preset ultrafast -pix_fmt yuvj420p -vf setparams=colorspace=unknown", "--width 640"},
		"through RGB":            {hd, yuv, "--vf lutrgb,scale=640:48"},
		"to another range":       {hd, yuv, "--vf scale=640:48:out_range=pc"},
		"RGB":                    {sd, "-c:v png", "--width 1280 --upscale"},
		"RGB, filtered as YCbCr": {hd, "-c:v png", "--vf hue,format=yuv420p --width 640"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := generated(t, "in.mkv", "color=0x30c040:d=0.08:s="+c.size, c.options)
			output, _ := encode(t, source, "out.mp4", "--preset ultrafast --crf 10 "+c.flags)
			got, want := shown(t, output), shown(t, source)
			if !slices.EqualFunc(got, want, func(a, b byte) bool { return max(a, b)-min(a, b) <= 5 }) {
				t.Errorf("it shows as %d, and the source as %d", got, want)
			}
		})
	}
}

func TestAChangeOfSizeOrShapeDistortsNothing(t *testing.T) {
	t.Parallel()
	part := func(size, seconds, aspect string) [2]string {
		return [2]string{"color=white:s=" + size + ":d=" + seconds, "-aspect " + aspect}
	}
	grown, _ := encode(t, spliced(t, part("64x48", "0.6", "4:3"), part("128x96", "0.6", "4:3")), "out.mkv", "--preset ultrafast")
	if got := probe(t, grown, "stream=width,height")[0]; got != "128,96" {
		t.Errorf("a picture that grows comes out as %s", got)
	}
	source := spliced(t, part("128x96", "0.6", "4:3"), part("128x96", "1.2", "16:9"))
	output, r := encode(t, source, "out.mkv", "--preset ultrafast --chunk 1s --verify full")
	rows := run(t, "ffmpeg", "-v", "error", "-i", output, "-vf", "crop=128:2,extractplanes=y", "-f", "rawvideo", "-")
	white := func(row string) int { return len(slices.DeleteFunc([]byte(row), func(y byte) bool { return y < 128 })) }
	if first, last := white(rows[:128]), white(rows[len(rows)-128:]); first != 96 || last != 128 || !noted(r, "black bars") {
		t.Errorf("4:3 is %d wide and 16:9 is %d; the notes are %q", first, last, r.Outputs[0].Notes)
	}
	if got := probe(t, output, "stream=display_aspect_ratio")[0]; got != "16:9" {
		t.Errorf("it is shown at %s", got)
	}
}

func TestAWatermarkIsOnEveryFrame(t *testing.T) {
	t.Parallel()
	source, logo := generated(t, "in.mp4", "testsrc2=s=128x96:d=2", "-preset ultrafast -g 25"), generated(t, "logo.png", "color=white:s=16x16", "-frames:v 1")
	for _, graph := range []string{"movie=" + logo + "[l];[in][l]overlay=8:8[out]", "[in]hflip[a];[a][l]overlay;movie=" + logo + "[l]"} {
		output, r := encode(t, source, "out.mkv", lossless+" --vf "+graph)
		plain := filepath.Join(t.TempDir(), "plain.nut")
		run(t, "ffmpeg", "-v", "error", "-i", source, "-vf", graph, "-pix_fmt", "yuv420p", "-c:v", "rawvideo", plain)
		if !slices.Equal(hashes(t, output, "null"), hashes(t, plain, "null")) || r.Outputs[0].Chunks < 2 {
			t.Errorf("%s: the frames differ from plain ffmpeg's, in %d chunks", graph, r.Outputs[0].Chunks)
		}
	}
}

func TestAClosingStillIsHeld(t *testing.T) {
	for _, name := range []string{"in.ogv", "in.avi"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(run(t, "ffmpeg", "-hide_banner", "-encoders"), "libtheora") {
				t.Skip("this ffmpeg cannot write Theora")
			}
			source := generated(t, name, "testsrc2=s=128x96:d=0.4,tpad=stop_mode=clone:stop_duration=2", "-c:v libtheora -g 250")
			output, _ := encode(t, source, "out.mp4", "--preset ultrafast")
			if got, want := probe(t, output, "format=duration")[0], probe(t, source, "format=duration")[0]; got != want {
				t.Errorf("it lasts %s s, and the source %s", got, want)
			}
		})
	}
}

func TestACappedEncodeGivesTheSameBytes(t *testing.T) {
	source := generated(t, "in.mp4", "testsrc2=s=160x128:d=3", "-preset ultrafast")
	for name, flags := range fast {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var first []byte
			for range 3 {
				output, _ := encode(t, source, "out.mkv", flags+" --max-bitrate 60k --threads 2 --workers 1")
				data, err := os.ReadFile(output)
				if succeed(t, err); first != nil && !bytes.Equal(data, first) {
					t.Fatal("two runs gave different bytes")
				}
				first = data
			}
		})
	}
}
