package test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"headroom/test/testenv"
)

func TestUnrulyClipsComeOutExact(t *testing.T) {
	for i, source := range files(t, unruly(t, "")) {
		t.Run(filepath.Base(source), func(t *testing.T) {
			t.Parallel()
			output, r := encode(t, source, []string{"out.mp4", "out.mkv"}[i%2], lossless)
			if got, want := hashes(t, output, "null"), hashes(t, source, "null"); !slices.Equal(got, want) || r.Outputs[0].Chunks < 5 {
				t.Errorf("%d frames in %d chunks differ from the source's %d", len(got), r.Outputs[0].Chunks, len(want))
			}
			run(t, testenv.Shared(t, "tools/check-transcode"), source, output)
		})
	}
}

// check-transcode takes a file's clock at its word, so it judges the part after the jump by itself.
func TestClockJumpsAreClosed(t *testing.T) {
	for i, source := range files(t, unruly(t, "jumps")) {
		name := filepath.Base(source)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, r := encode(t, source, []string{"out.mp4", "out.mkv"}[i%2], lossless)
			if !slices.Equal(hashes(t, output, "null"), hashes(t, source, "null")) || r.Outputs[0].Chunks < 5 {
				t.Errorf("its %d frames, in %d chunks, differ from the source's", r.Outputs[0].Frames, r.Outputs[0].Chunks)
			}
			// The audio of each part has an encoder's padding, which the picture waits for.
			if seconds, _ := strconv.ParseFloat(probe(t, output, "format=duration")[0], 64); seconds < 8 || seconds > 8.15 {
				t.Errorf("it lasts %g s", seconds)
			}
			if !strings.Contains(r.Outputs[0].SlowPath, "its clock jumps, first at 4s") {
				t.Errorf("the slow path is %q", r.Outputs[0].SlowPath)
			}
			rest := output + ".mkv"
			run(t, "ffmpeg", "-v", "error", "-copyts", "-i", output, "-vf", "trim=start_frame=100", "-fps_mode", "passthrough", "-enc_time_base:v", "1/1000",
				"-c:v", "ffv1", "-c:a", "copy", rest)
			run(t, testenv.Shared(t, "tools/check-transcode"), unruly(t, "jumps/second/"+name), rest)
		})
	}
}

// ffmpeg 5.1 moves the first stream that it reads to zero where a broadcast's clock starts there, and so misleads check-transcode.
func TestLatePictureOnAClockFromZero(t *testing.T) {
	t.Parallel()
	source := filepath.Join(t.TempDir(), "late.ts")
	run(t, "ffmpeg", "-v", "error", "-copyts", "-itsoffset", "0.6", "-i", clip(t, "one-keyframe.mp4"), "-f", "lavfi", "-i", "sine=r=48000:d=8,asetpts=PTS+481",
		"-c:v", "copy", "-c:a", "mp2", "-map", "0:v", "-map", "1:a", "-muxdelay", "0", "-muxpreload", "0", source)
	output, r := encode(t, source, "out.mkv", "--preset ultrafast --verify full")
	for _, path := range []string{source, output} {
		if file, video := probe(t, path, "format=start_time")[0], probe(t, path, "stream=start_time")[0]; file != "0.000000" || video != "0.600000" {
			t.Errorf("%s starts at %s, and its picture at %s", path, file, video)
		}
	}
	if r.Outputs[0].SlowPath != "" {
		t.Errorf("it took the slow path: %s", r.Outputs[0].SlowPath)
	}
}

func TestSoundThatGoesFromStereoToSurround(t *testing.T) {
	t.Parallel()
	plain, source := clip(t, "ntsc-film.mp4"), filepath.Join(t.TempDir(), "in.ts")
	part := func(options string) string {
		return run(t, "ffmpeg", strings.Fields("-v error -i "+plain+" "+options+" -f ac3 -")...)
	}
	sound := write(t, "sound.ac3", []byte(part("-t 3 -ac 2")+part("-ss 3 -ac 6")))
	run(t, "ffmpeg", "-v", "error", "-i", plain, "-itsoffset", "0.3", "-i", sound, "-map", "0:v", "-map", "1:a", "-c", "copy", source)
	encode(t, source, "copied.mkv", "--preset ultrafast")
	output, _ := encode(t, source, "out.mp4", "--preset ultrafast --audio-codec aac --verify full")
	samples := len(run(t, "ffmpeg", "-v", "error", "-i", output, "-ac", "1", "-ar", "1000", "-f", "u8", "-"))
	channels := run(t, "ffprobe", "-v", "error", "-select_streams", "a", "-show_entries", "stream=channels", "-of", "csv=p=0", output)
	if samples < 8250 || samples > 8400 || channels[0] != '6' {
		t.Errorf("it has %d ms of audio, in %s channels", samples, channels)
	}
}

func TestInterlacingIsKeptOrRemoved(t *testing.T) {
	t.Parallel()
	source := unruly(t, "interlaced.mkv")
	kept, _ := encode(t, source, "out.mp4", fast["h264"]+" --chunk 2s")
	if got := slices.Compact(probe(t, kept, "frame=interlaced_frame,top_field_first")); !slices.Equal(got, []string{"1,1"}) {
		t.Errorf("interlaced, top field first: %q", got)
	}
	if exit, said := attempt(t, encodeArgs(source, kept+".mkv", "--height 90")...); exit != 2 || !strings.Contains(said, "a multiple of 4") {
		t.Errorf("exit status %d: %s", exit, said)
	}
	encode(t, source, "out.mkv", "--width 160 --preset ultrafast")
	whole, _ := encode(t, source, "out.mkv", lossless+" --deinterlace")
	if !slices.Equal(hashes(t, whole, "null"), hashes(t, source, "bwdif=mode=send_frame")) {
		t.Error("the frames differ from those that one bwdif gives")
	}
	if got := slices.Compact(probe(t, whole, "frame=interlaced_frame")); !slices.Equal(got, []string{"0"}) {
		t.Errorf("interlaced: %q", got)
	}
}

// The greys are those of ITU-R BT.2408: black, an 18% card, and diffuse white.
func TestToneMappingKeepsGreysInPlace(t *testing.T) {
	for transfer, signals := range map[string][3]float64{"smpte2084": {0, 0.38, 0.58}, "arib-std-b67": {0, 0.38, 0.75}} {
		t.Run(transfer, func(t *testing.T) {
			t.Parallel()
			level := func(i int) string { return strconv.Itoa(64 + int(876*signals[i])) }
			source := filepath.Join(t.TempDir(), "hdr.mkv")
			run(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "nullsrc=s=128x64:d=0.2,format=yuv420p10le,geq=cb=512:cr=512:lum='if(lt(X,32),"+
				level(0)+",if(lt(X,64),"+level(1)+",if(lt(X,96),"+level(2)+",940)))',setparams=color_primaries=bt2020:colorspace=bt2020nc:color_trc="+transfer,
				"-color_primaries", "bt2020", "-colorspace", "bt2020nc", "-color_trc", transfer, "-c:v", "ffv1", source)
			output, _ := encode(t, source, "out.mp4", "--tonemap --crf 10")
			if got := probe(t, output, "stream=codec_name,pix_fmt,color_space,color_transfer,color_primaries")[0]; got != "h264,yuv420p,bt709,bt709,bt709" {
				t.Errorf("it is %s", got)
			}
			row := run(t, "ffmpeg", "-v", "error", "-i", output, "-frames:v", "1", "-f", "rawvideo", "-")
			for i, want := range [][2]byte{{15, 17}, {100, 125}, {195, 225}, {232, 236}} {
				if got := row[16+32*i]; got < want[0] || got > want[1] {
					t.Errorf("patch %d is %d, want %d to %d", i, got, want[0], want[1])
				}
			}
		})
	}
}

func TestCaptionsAreKeptOrNamed(t *testing.T) {
	t.Parallel()
	stream := run(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=128x96:d=2", "-f", "mpeg2video", "-")
	// ATSC A/53 user data with one pair of characters, before each picture's first slice.
	const slice, caption = "\x00\x00\x01\x01", "\x00\x00\x01\xb2GA94\x03\x41\xff\xfc\xc8\xe9\xff"
	source := write(t, "captions.m2v", []byte(strings.ReplaceAll(stream, slice, caption+slice)))
	kept, r := encode(t, source, "out.mkv", fast["h264"]+" --chunk 1s")
	if got := bytes.Count(read(t, kept), []byte("GA94")); got != 50 || strings.Contains(strings.Join(r.Outputs[0].Notes, ""), "captions") {
		t.Errorf("%d of 50 frames have captions; the notes are %q", got, r.Outputs[0].Notes)
	}
	if hevc, _ := encode(t, source, "out.mkv", fast["hevc"]+" --chunk 1s"); bytes.Count(read(t, hevc), []byte("GA94")) != 50 {
		t.Error("some frames of hevc have no captions")
	}
	if _, r := encode(t, source, "out.mkv", fast["vp9"]); !strings.Contains(strings.Join(r.Outputs[0].Notes, ""), "closed captions") {
		t.Errorf("the notes are %q", r.Outputs[0].Notes)
	}
}

func TestDolbyVisionIsNamedOrRefused(t *testing.T) {
	t.Parallel()
	// The box that gives the video's bitrate makes way for a configuration record of the same size.
	dolby := func(profile, compatible byte) string {
		data := read(t, unruly(t, "hlg.mp4"))
		copy(data[bytes.LastIndex(data[:bytes.LastIndex(data, []byte("mp4a"))], []byte("btrt")):], []byte{'d', 'v', 'c', 'C', 1, 0, profile << 1, 0x0d, compatible << 4})
		return write(t, "dolby.mp4", data)
	}
	const flags = "--preset ultrafast --height 90"
	if _, r := encode(t, dolby(8, 4), "out.mkv", flags); !slices.Contains(r.Outputs[0].Notes, "the Dolby Vision metadata is left out; --codec copy keeps it") {
		t.Errorf("the notes are %q", r.Outputs[0].Notes)
	}
	five := dolby(5, 0)
	if exit, said := attempt(t, encodeArgs(five, five+".mkv", flags)...); exit != 2 || !strings.Contains(said, "Dolby Vision profile 5") {
		t.Errorf("exit status %d: %s", exit, said)
	}
	encode(t, five, "out.mkv", flags+" --force")
}

func TestAnyNameWorks(t *testing.T) {
	data := read(t, unruly(t, "labels.mkv"))
	for _, name := range []string{"new\nline", "-y", "http:a|b'c\\d", "%03d *?[x] #1;,=", " قناة 動画 ", strings.Repeat("é", 125)} {
		t.Run(name, func(t *testing.T) {
			if filepath.Separator != '/' {
				t.Skip("Windows forbids these names")
			}
			t.Chdir(filepath.Dir(write(t, name+".mkv", data)))
			output := filepath.Join(name, name+".mp4")
			r := parse(t, run(t, "headroom", encodeArgs(name+".mkv", output, "--preset ultrafast --height 90 --audio-codec aac --audio-tracks 1")...))
			if left := files(t, name); r.Outputs[0].Path != output || !slices.Equal(left, []string{output}) {
				t.Errorf("wrote %q, and left %q", r.Outputs[0].Path, left)
			}
		})
	}
}

func TestSamplesPredictTheSize(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	source, flags := clip(t, "one-keyframe.mp4"), fast["h264"]+" --crf 26"
	output, sampled := encode(t, source, "out.mkv", flags+" --sample")
	_, whole := encode(t, source, "out.mkv", flags)
	if ratio := float64(sampled.Outputs[0].Forecast.Bytes) / float64(whole.Outputs[0].Bytes); ratio < 0.9 || ratio > 1.1 {
		t.Errorf("the forecast is %.2f of the size", ratio)
	}
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(output), "*")); len(left) > 0 {
		t.Errorf("sampling left %q", left)
	}
}
