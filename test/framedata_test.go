package test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"headroom/internal/video/crc"
	"headroom/internal/video/framedata"
	"headroom/internal/video/media"
	"headroom/test/testenv"
)

// captioned is two seconds of H.264 at 30 fps with reordered frames, each of which says two letters of its own from a frame on.
func captioned(t *testing.T, from int) (path string, pairs []string) {
	t.Helper()
	stream := read(t, generate(t, "plain.h264", "-filter_complex testsrc2=s=128x72:r=30:d=2 -preset ultrafast -threads 1"))
	frame := -1
	stream = regexp.MustCompile("\x00\x00\x01[\x41\x65]").ReplaceAllFunc(stream, func(slice []byte) []byte {
		if frame++; frame < from {
			return slice
		}
		if pairs = append(pairs, string([]byte{'A' + byte(frame/26), 'a' + byte(frame%26)})); frame == from {
			pairs[0] = "\x14\x29" // which opens the first channel
		}
		return fmt.Appendf(nil, "\x00\x00\x01\x06\x04\x0e\xb5\x00\x31GA94\x03\x41\xff\xfc%s\xff\x80%s", pairs[len(pairs)-1], slice)
	})
	return generate(t, "in.mp4", "-r 30 -i "+write(t, "captioned.h264", stream)+" -preset veryfast -crf 1 -x264-params keyint=12:open-gop=1"), pairs
}

// captionsIn has ffmpeg's decoder list the text that goes with each frame.
func captionsIn(t *testing.T, path string) (frames []string) {
	t.Helper()
	stream := run(t, "ffmpeg", "-v", "error", "-i", path, "-fps_mode", "passthrough", "-preset", "ultrafast", "-threads", "1", "-f", "h264", "-")
	for _, triplets := range framedata.CaptionsByFrame([]byte(stream)) {
		frames = append(frames, strings.NewReplacer("\xfa\x00\x00", "", "\xfc", "").Replace(string(triplets)))
	}
	return frames
}

func TestCaptionsStayWithTheirFrames(t *testing.T) {
	t.Parallel()
	source, pairs := captioned(t, 0)
	for name, c := range map[string]struct {
		output, flags string
		want          []string
		// retimed leaves open which frame has which.
		retimed bool
	}{
		"hevc":        {"out.mp4", fast["hevc"], pairs, false},
		"a trim":      {"out.mkv", fast["hevc"] + " --start 0.5 --end 1.5", pairs[15:45], false},
		"fewer":       {"out.mp4", fast["h264"] + " --fps 24", pairs, true},
		"more":        {"out.mp4", fast["h264"] + " --fps 60", pairs, true},
		"hevc ladder": {"master.m3u8", fast["hevc"] + " --ladder 72,64 --segment 1s", pairs, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, r := encode(t, source, c.output, c.flags+" --chunk 0.45s")
			got := captionsIn(t, output)
			if strings.Join(got, "") != strings.Join(c.want, "") || !c.retimed && !slices.Equal(got, c.want) || len(r.Outputs[0].Notes) > 0 {
				t.Errorf("the frames say %q, want %q; the notes are %q", got, c.want, r.Outputs[0].Notes)
			}
		})
	}
	t.Run("av1", func(t *testing.T) {
		t.Parallel()
		output, _ := encode(t, source, "out.webm", fast["av1"]+" --chunk 1s")
		// Before 1.2, dav1d drops the metadata of a frame that was decoded earlier, so this reads the units, which are stored as shown.
		var got []string
		for _, message := range bytes.Split(read(t, output), []byte("\x04\xb5\x00\x31GA94\x03\x41\xff\xfc"))[1:] {
			got = append(got, string(message[:2]))
		}
		if !slices.Equal(got, pairs) {
			t.Errorf("the frames say %q", got)
		}
	})
}

func TestCaptionsAreRefusedOnlyWhereTheyWouldBeLost(t *testing.T) {
	t.Parallel()
	late, _ := captioned(t, 40)
	for flags, want := range map[string]string{
		fast["h264"] + " --fps 60":  "closed captions are left out, because they start after its first frames",
		fast["vp9"]:                 "closed captions are left out; h264, hevc and av1 keep them",
		fast["vp9"] + " --end 1.3":  "",
		fast["h264"] + " --end 1.5": "",
	} {
		exit, said := attempt(t, encodeArgs(write(t, "in.mp4", read(t, late)), filepath.Join(t.TempDir(), "out.mp4"), flags+" --replace")...)
		if (exit == 0) != (want == "") || !strings.Contains(said, want) {
			t.Errorf("%s: exit status %d: %s", flags, exit, said)
		}
	}
}

// hdr10Plus is ffprobe's account of each frame's.
func hdr10Plus(t *testing.T, path string) (frames []string) {
	for _, frame := range strings.Split(run(t, "ffprobe", "-v", "error", "-show_frames", path), "[FRAME]")[1:] {
		frames = append(frames, regexp.MustCompile(`(?s)HDR10\+.*?\[/SIDE_DATA]`).FindString(frame))
	}
	return frames
}

func TestHDR10PlusStaysWithItsFrames(t *testing.T) {
	t.Parallel()
	source := testenv.Shared(t, "media/hdr10_hevc.mkv")
	want := hdr10Plus(t, source)[:24]
	if len(slices.Compact(slices.Clone(want))) < 2 || slices.Contains(want, "") {
		t.Fatal("the source has no change of metadata")
	}
	output, r := encode(t, source, "out.mp4", fast["hevc"]+" --end 1 --chunk 0.2s")
	if got := hdr10Plus(t, output); !slices.Equal(got, want) || len(r.Outputs[0].Notes) > 0 {
		t.Errorf("got %q, and the notes %q", got, r.Outputs[0].Notes)
	}
	// ffmpeg 5.1 reads none from AV1.
	av1, _ := encode(t, source, "out.mkv", fast["av1"]+" --end 1 --chunk 0.5s")
	if got := bytes.Count(read(t, av1), []byte("\x04\xb5\x00\x3c\x00\x01\x04")); got != len(want) {
		t.Errorf("%d frames of av1 have it", got)
	}
	if back, _ := encode(t, av1, "out.mkv", fast["hevc"]); !slices.Equal(hdr10Plus(t, back), want) {
		t.Error("it does not come back from av1")
	}
}

// rpu has straight curves, and an active area between bars of 8 lines and one at the left.
func rpu(left int) []byte {
	fixed := func(width int, numbers ...int) (bits string) {
		for _, n := range numbers {
			bits += fmt.Sprintf("%0*b", width, n)
		}
		return bits
	}
	golomb := func(numbers ...int) (bits string) {
		for _, n := range numbers {
			bits += fixed(2*len(fixed(1, n+1))-1, n+1)
		}
		return bits
	}
	aligned := func(bits string) string { return bits + strings.Repeat("0", -len(bits)&7) }
	header := fixed(6, 2) + fixed(11, 18) + fixed(4, 1, 0) + "1000" + golomb(23) + "010" + golomb(2, 2, 4) + "000001" + "10" + golomb(0, 0, 0)
	pivots, curve := golomb(0)+fixed(10, 0, 1023), golomb(0, 0)+"0"+golomb(0)+fixed(23, 0)+golomb(1)+fixed(23, 0)
	matrix := fixed(16, 8192, 0, 0, 0, 8192, 0, 0, 0, 8192)
	colours := golomb(0, 0, 0) + matrix + fixed(32, 0, 0, 0) + matrix + fixed(16, 65535, 0, 0, 0, 0) + fixed(5, 12) + "000001" + fixed(12, 62, 3079) + fixed(10, 42)
	levels := golomb(5) + fixed(8, 1) + fixed(12, 0, 2081, 1229) + "0000" + golomb(7) + fixed(8, 5) + fixed(13, left, 0, 8, 8) + "0000"
	var data []byte
	for octet := range slices.Chunk([]byte(aligned(aligned(header+strings.Repeat(pivots, 3)+golomb(0, 0)+strings.Repeat(curve, 3)+colours+golomb(2))+levels)), 8) {
		n, _ := strconv.ParseUint(string(octet), 2, 8)
		data = append(data, byte(n))
	}
	return append(binary.BigEndian.AppendUint32(data, crc.Sum(1<<32-1, data)), 0x80)
}

// dolbyVision is a second of HLG in profile 8.4. Each frame has a left bar of twice its number.
func dolbyVision(t *testing.T) string {
	t.Helper()
	plain := read(t, generate(t, "plain.hevc", "-filter_complex testsrc2=s=128x96:d=1,format=yuv420p10le -preset ultrafast "+
		"-x265-params log-level=0:bframes=0:keyint=10:aud=1:colorprim=bt2020:transfer=arib-std-b67:colormatrix=bt2020nc"))
	const delimiter = "\x00\x00\x01\x46\x01"
	var stream []byte
	for i, frame := range bytes.Split(plain, []byte(delimiter))[1:] {
		stream = append(stream, framedata.Add("hevc", append([]byte(delimiter), frame...), framedata.Data{RPU: rpu(2 * i)})...)
	}
	path := generate(t, "in.mp4", "-r 25 -i "+write(t, "dolby.hevc", stream)+" -c copy")
	data := read(t, path) // the box that gives the bitrate makes way for the record
	copy(data[bytes.LastIndex(data, []byte("btrt")):], "dvvC\x01\x00\x10\x0d\x40")
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// barsIn lists the bars of each frame's RPU, in a file of HEVC whose frames are not reordered.
func barsIn(t *testing.T, path string) (bars []media.Margins) {
	const unit = "\x00\x00\x01\x7c\x01"
	for _, rest := range strings.Split(run(t, "ffmpeg", "-v", "error", "-i", path, "-c", "copy", "-f", "hevc", "-"), unit)[1:] {
		data, _ := framedata.Sift("hevc", []byte(unit+rest))
		if _, err := framedata.MoveBars(data.RPU, func(b media.Margins) media.Margins { bars = append(bars, b); return b }); err != nil {
			t.Error(err)
		}
	}
	return bars
}

func TestAnIPhonesDolbyVisionIsKept(t *testing.T) {
	t.Parallel()
	source := testenv.Shared(t, "media/edit_list_hlg_rotated_iphone.mp4")
	output, r := encode(t, source, "out.mkv", "--preset ultrafast --width 72 --end 0.3")
	decoded := func(path string) (frames []string) {
		report := run(t, "ffprobe", "-v", "error", "-skip_loop_filter", "all", "-select_streams", "v", "-read_intervals", "%+#24", "-show_frames", path)
		return regexp.MustCompile(`(?s)=Dolby Vision Metadata.*?\[/SIDE_DATA]`).FindAllString(report, 9)
	}
	if got := decoded(output); len(got) != 9 || !slices.Equal(got, decoded(source)) || strings.Contains(fmt.Sprint(r.Outputs[0].Notes), "Dolby") {
		t.Errorf("%d frames have it; the notes are %q", len(got), r.Outputs[0].Notes)
	}
}

func TestDolbyVisionFollowsTheEdits(t *testing.T) {
	t.Parallel()
	source := dolbyVision(t)
	record := func(t *testing.T, path, want string) {
		t.Helper()
		if got := probe(t, path, "stream_side_data=dv_profile,dv_level,dv_bl_signal_compatibility_id"); !slices.Equal(got, []string{want}) {
			t.Errorf("the record is %q, want %s", got, want)
		}
	}
	for name, c := range map[string]struct {
		output, flags string
		frames        int
		bars          func(frame int) media.Margins
	}{
		"halved": {"out.mp4", "--height 48", 25, func(i int) media.Margins { return media.Margins{Left: i, Top: 4, Bottom: 4} }},
		"cut and cropped": {"out.mkv", "--crop 124:84:4:8 --start 0.4 --verify full", 15,
			func(i int) media.Margins { return media.Margins{Left: 2*(i+10) - 4, Bottom: 4} }},
		"doubled": {"out.mkv", "--fps 50", 50, func(i int) media.Margins { return media.Margins{Left: i / 2 * 2, Top: 8, Bottom: 8} }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, r := encode(t, source, c.output, c.flags+" --preset ultrafast --params bframes=0 --chunk 0.3s")
			record(t, output, "8,1,4")
			bars := barsIn(t, output)
			// The decoder checks the sums, and reports only what it has understood.
			decoded := strings.Count(run(t, "ffprobe", "-v", "error", "-err_detect", "crccheck+explode", "-show_frames", output), "=Dolby Vision Metadata")
			if len(bars) != c.frames || decoded != c.frames || len(r.Outputs[0].Notes) > 0 {
				t.Fatalf("%d frames have bars, and %d metadata; the notes are %q", len(bars), decoded, r.Outputs[0].Notes)
			}
			for i, got := range bars {
				if got != c.bars(i) {
					t.Errorf("frame %d has the bars %+v, want %+v", i, got, c.bars(i))
				}
			}
		})
	}
	t.Run("av1", func(t *testing.T) {
		t.Parallel()
		output, _ := encode(t, source, "out.mp4", fast["av1"])
		if record(t, output, "10,1,4"); bytes.Count(read(t, output), []byte("\x04\xb5\x00\x3b\x00\x00\x08\x00\x37\xcd\x08")) != 25 {
			t.Error("some frames have no RPU")
		}
	})
	t.Run("a filter", func(t *testing.T) {
		t.Parallel()
		output, r := encode(t, source, "out.mp4", "--preset ultrafast --vf hflip")
		if matches(t, strings.Join(r.Outputs[0].Notes, "\n"), "^the Dolby Vision metadata is left out, because .*$"); len(barsIn(t, output)) > 0 {
			t.Error("it has RPUs")
		}
	})
}
