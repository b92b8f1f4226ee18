package test

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/test/testenv"
)

// made writes a lossless clip of a filter graph, with a keyframe each second.
func made(t *testing.T, name, graph string, more ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	run(t, "ffmpeg", slices.Concat([]string{"-v", "error", "-f", "lavfi", "-i", graph}, more,
		[]string{"-c:v", "libx264", "-preset", "ultrafast", "-qp", "0", "-g", "10", "file:" + path})...)
	return path
}

const (
	scene     = "testsrc2=s=128x48:r=10:d=3,lutyuv=y=max(val\\,60)"
	letterbox = scene + ",pad=128:72:0:12"
	greyClip  = "color=0x404040:s=128x72:r=10:d=3"
)

func TestCropAuto(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		graph, flags, crop string
		again              bool
	}{
		"a fade, and noise":                {graph: letterbox + ",fade=in:0:15,noise=alls=6:allf=t", crop: "128:48:0:12"},
		"one dim frame fills the bars":     {graph: letterbox + ",lutyuv=y=max(val\\,24):enable=eq(n\\,15)", crop: "128:72:0:0", again: true},
		"a star in a bar of 10 bits":       {graph: letterbox + ",drawbox=60:2:1:1:white:fill:enable=eq(n\\,25)" + ",format=yuv420p10le", crop: "128:58:0:2", again: true},
		"the full scene is out of a range": {graph: letterbox + ",negate=enable=lt(n\\,4)" + ",format=yuv420p10le", flags: "--start 0.5", crop: "128:48:0:12"},
		"an anamorphic pillarbox":          {graph: scene + ",pad=160:48:16:0,setsar=4/3", crop: "128:48:16:0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := made(t, "in.mkv", c.graph)
			output, r := encode(t, source, "out.mkv", lossless+" --crop auto --verify full "+c.flags)
			want, notes := hashes(t, source, "crop="+c.crop), strings.Join(r.Outputs[0].Notes, "\n")
			if got := hashes(t, output, "null"); len(got) < 25 || !slices.Equal(got, want[len(want)-len(got):]) || strings.Contains(notes, "decoding it once") != c.again {
				t.Errorf("it is %s, and not the frames of crop=%s: %s", probe(t, output, "stream=width,height"), c.crop, notes)
			}
		})
	}
}

func TestCropAnArea(t *testing.T) {
	t.Parallel()
	source := made(t, "in.mkv", letterbox)
	output, _ := encode(t, source, "out.mkv", lossless+" --crop 64:41:3:13")
	if !slices.Equal(hashes(t, output, "extractplanes=y"), hashes(t, source, "extractplanes=y,crop=64:40:3:13")) {
		t.Error("an odd offset is not kept to")
	}
	fields := made(t, "in.mkv", letterbox, "-vf", "setfield=tff", "-flags", "+ildct")
	output, _ = encode(t, fields, "out.mkv", lossless+" --crop 128:50:0:9")
	if !slices.Equal(hashes(t, output, "null"), hashes(t, fields, "crop=128:44:0:12")) || probe(t, output, "frame=top_field_first")[0] != "1" {
		t.Error("the fields are not kept in their lines")
	}
	if status, said := attempt(t, encodeArgs(source, t.TempDir()+"/a.mp4", "--crop 128:72:0:2")...); status == 0 || !strings.Contains(said, "its frame is 128x72") {
		t.Errorf("status %d: %s", status, said)
	}
}

const cues = "1\n00:00:00,300 --> 00:00:01,700\nA long <i>cue</i>\n\n2\n00:00:02,000 --> 00:00:02,500\nAnother\n"

// withSubtitles is a grey clip with a subtitle file as its second stream.
func withSubtitles(t *testing.T, name, file, codec string, options ...string) string {
	t.Helper()
	return made(t, name, greyClip, append(options, "-i", file, "-c:s", codec, "-metadata:s:s", "language=eng")...)
}

func TestBurnText(t *testing.T) {
	t.Parallel()
	file := write(t, "a.srt", []byte(cues))
	source := withSubtitles(t, "in.mkv", file, "srt")
	want := hashes(t, source, "subtitles="+file)
	if want[2] == want[3] || want[16] == want[17] {
		t.Fatal("ffmpeg draws no text here; install a font")
	}
	for _, c := range []struct {
		source, flags string
		want          []string
	}{
		{source, "--burn-subtitles eng --verify full", want},
		{withSubtitles(t, "in.mp4", file, "mov_text"), "--burn-subtitles " + file + " --start 1.2 --end 2.3", want[12:23]},
		{source, "--burn-subtitles eng --end 0.2", want[:2]}, // before the first cue
		{source, "--burn-subtitles 1 --subtitles 1 --start 1 --fps 20", hashes(t, source, "fps=20,subtitles="+file)[20:]},
	} {
		output, _ := encode(t, c.source, "out.mkv", lossless+" "+c.flags)
		if !slices.Equal(hashes(t, output, "null"), c.want) {
			t.Errorf("%s: the frames are not those of one ffmpeg", c.flags)
		}
		if kept := strings.Contains(run(t, "ffprobe", "-v", "error", "-show_streams", output), "codec_type=subtitle"); kept == strings.Contains(c.flags, "eng") {
			t.Errorf("%s: it has a subtitle track: %v", c.flags, kept)
		}
	}
}

func TestPictureEditsReplaceASourceOnce(t *testing.T) {
	t.Parallel()
	source := made(t, "in.mkv", letterbox, "-i", write(t, "a.srt", []byte(cues)), "-c:s", "srt")
	logo := generate(t, "logo.png", "-filter_complex color=red:s=8x8 -frames:v 1")
	args := []string{"encode", source, "--replace", "--codec=h264", "--preset=veryfast", "--crop=auto", "--burn-subtitles=1", "--logo", logo, "--poster"}
	run(t, "headroom", args...)
	replaced := read(t, source)
	for _, path := range []string{source, strings.TrimSuffix(source, ".mkv") + "-poster.jpg"} {
		if size := probe(t, path, "stream=width,height")[0]; size != "128,48" {
			t.Errorf("%s is %s", path, size)
		}
	}
	if run(t, "headroom", args...); !bytes.Equal(read(t, source), replaced) {
		t.Error("a second run draws on it again")
	}
}

// pgs is a Blu-ray's subtitles for a frame of 128x72: a white box at the very bottom, which comes and goes at these times.
func pgs(times ...time.Duration) (file []byte) {
	for i, at := range times {
		segment := func(kind byte, data ...byte) {
			file = binary.BigEndian.AppendUint32(append(file, 'P', 'G'), uint32(at*90000/time.Second))
			file = append(append(file, 0, 0, 0, 0, kind, 0, byte(len(data))), data...)
		}
		if i%2 == 0 {
			segment(0x16, 0, 128, 0, 72, 0x10, 0, byte(i), 0x80, 0, 0, 1, 0, 0, 0, 0, 0, 48, 0, 62)
			segment(0x14, 0, 0, 1, 235, 128, 128, 255)
			segment(0x15, append([]byte{0, 0, 0, 0xc0, 0, 0, 44, 0, 32, 0, 8}, bytes.Repeat([]byte{0, 0x80 | 32, 1, 0, 0}, 8)...)...)
		} else {
			segment(0x16, 0, 128, 0, 72, 0x10, 0, byte(i), 0, 0, 0, 0)
		}
		segment(0x80)
	}
	return file
}

// brightest has the highest luma of each frame, in 8 bits.
func brightest(t *testing.T, path string, frames int) (levels []byte) {
	t.Helper()
	luma := []byte(run(t, "ffmpeg", "-v", "error", "-i", "file:"+path, "-vf", "format=yuv420p,extractplanes=y", "-fps_mode", "passthrough", "-f", "rawvideo", "-"))
	for frame := range slices.Chunk(luma, len(luma)/frames) {
		levels = append(levels, slices.Max(frame))
	}
	return levels
}

func TestBurnPictures(t *testing.T) {
	t.Parallel()
	const ms, shown = time.Millisecond, "...####################..##..."
	file := write(t, "a.sup", pgs(300*ms, 2300*ms, 2500*ms, 2700*ms))
	bluRay := withSubtitles(t, "in.mkv", file, "copy", "-copyts")
	for name, c := range map[string]struct{ source, flags, want string }{
		"PGS, with a crop":    {bluRay, "--burn-subtitles 1 --crop 128:48:0:12 --verify full", shown},
		"a file, with a trim": {bluRay, "--burn-subtitles " + file + " --start 1.5 --chunk 0.3s", shown[15:]},
		"DVD":                 {withSubtitles(t, "in.mkv", file, "dvdsub", "-copyts", "-fix_sub_duration"), "--burn-subtitles eng", shown},
		"DVB":                 {withSubtitles(t, "in.ts", file, "dvbsub", "-copyts", "-fix_sub_duration"), "--burn-subtitles eng", shown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, r := encode(t, c.source, "out.mp4", lossless+" "+c.flags)
			got := ""
			for _, level := range brightest(t, output, r.Outputs[0].Frames) {
				got += map[bool]string{false: ".", true: "#"}[level > 200]
			}
			if notes := strings.Join(r.Outputs[0].Notes, "\n"); got != c.want {
				t.Errorf("the cues are up in\n%s, not\n%s: %s", got, c.want, notes)
			}
		})
	}
}

// logoFile is a square of one colour, whose left half is transparent. Its name is all syntax to a filter graph.
func logoFile(t *testing.T, dir string, fill color.NRGBA) string {
	t.Helper()
	logo := image.NewNRGBA(image.Rect(0, 0, 120, 120))
	for i := range 60 * 120 {
		logo.SetNRGBA(60+i%60, i/60, fill)
	}
	var file bytes.Buffer
	path := filepath.Join(dir, `it's,[a];%d.png`)
	succeed(t, png.Encode(&file, logo))
	succeed(t, os.WriteFile(path, file.Bytes(), 0o644))
	return path
}

func TestLogo(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), `a:b'c,[d];\e`)
	succeed(t, os.Mkdir(dir, 0o755))
	source, logo := made(t, "in.mp4", greyClip, "-colorspace", "bt709"), logoFile(t, dir, color.NRGBA{255, 0, 0, 255})
	args := encodeArgs(filepath.Dir(source), dir+"/out/", lossless+" --logo-position bottom-left --verify full --logo "+logo)
	output := parse(t, run(t, "headroom", args...)).Outputs[0].Path
	// It is 12 pixels high, and 2 from the edges. BT.709 has red at 63, 102, 240.
	red := []byte(run(t, "ffmpeg", "-v", "error", "-ss", "2", "-i", "file:"+output, "-vf", "crop=2:2:10:62", "-frames:v", "1", "-f", "rawvideo", "-"))
	if !slices.EqualFunc(red[3:], []byte{63, 102, 240}, func(got, want byte) bool { return max(got, want)-min(got, want) <= 1 }) {
		t.Errorf("its red is %v", red)
	}
	if covered := "drawbox=6:56:10:14:black:fill"; !slices.Equal(hashes(t, output, covered), hashes(t, source, covered)) {
		t.Error("the video has changed where the logo is transparent, or beside that")
	}
	if said := run(t, "headroom", args...); !strings.Contains(said, `"finished"`) {
		t.Errorf("the same logo is not finished: %s", said)
	}
	logoFile(t, dir, color.NRGBA{0, 255, 0, 255})
	if status, said := attempt(t, args...); status == 0 || !strings.Contains(said, "--overwrite") {
		t.Errorf("an edited logo gives status %d: %s", status, said)
	}
}

func TestGraphicsAreNotBlindingInHDR(t *testing.T) {
	t.Parallel()
	source := made(t, "in.mkv", "color=0x202020:s=512x288:r=2:d=1,format=yuv420p10le", "-vf", "setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc")
	for _, flags := range []string{"--burn-subtitles " + write(t, "a.srt", []byte(cues)), "--logo " + logoFile(t, t.TempDir(), color.NRGBA{255, 255, 255, 255})} {
		output, _ := encode(t, source, "out.mkv", lossless+" "+flags)
		if white := brightest(t, output, 2)[1]; white < 135 || white > 145 { // 203 cd/m² is 143
			t.Errorf("%s: white is %d", flags, white)
		}
	}
}

func TestStagesCropAndDraw(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	file, dir := write(t, "a.srt", []byte(cues)), t.TempDir()
	source := made(t, "in.mkv", letterbox+",drawbox=0:0:128:12:white:fill:enable=eq(n\\,15)", "-i", file, "-c:s", "ass")
	s := losslessStage(t, source, dir+"/a.mkv", dir+"/work")
	v := &s.Recipe.Video
	v.Crop, v.BurnSubtitles, v.Logo, v.Filter = "auto", "1", logoFile(t, t.TempDir(), color.NRGBA{0, 0, 255, 128}), "fps=5"
	s.Recipe.SubtitleFiles = []string{write(t, "in.de.srt", []byte(cues))}
	runStages(t, s, 2, 2, nil)
	if got := run(t, "ffprobe", "-v", "error", "-select_streams", "s", "-show_entries", "stream_tags=language", "-of", "csv=p=0", s.Output); got != "deu\n" {
		t.Errorf("its subtitles are %q, not the file's", got)
	}
	alone, _ := encode(t, source, "b.mkv", lossless+" --chunk 9s --crop 128:60:0:0 --burn-subtitles 1 --vf fps=5 --logo "+v.Logo)
	if left, _ := filepath.Glob(dir + "/work/*"); !slices.Equal(hashes(t, s.Output, "null"), hashes(t, alone, "null")) || len(left) > 0 {
		t.Errorf("the frames of %s are not those of one machine, or it left %q", probe(t, s.Output, "stream=width,height"), left)
	}
}

func TestBurnARealScript(t *testing.T) {
	t.Parallel()
	source := testenv.Shared(t, "media/subtitles_ass.mkv")
	output, _ := encode(t, source, "out.mkv", lossless+" --burn-subtitles 2 --audio-codec none")
	if got := hashes(t, output, "null"); !slices.Equal(got, hashes(t, source, "subtitles="+source)) || slices.Equal(got, hashes(t, source, "null")) {
		t.Error("the frames are not those of one ffmpeg")
	}
}
