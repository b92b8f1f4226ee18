package test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"headroom/test/testenv"
)

// hashes lists the checksum of every frame that plain ffmpeg decodes from a file, after a filter.
func hashes(t *testing.T, path, filter string) []string {
	t.Helper()
	var sums []string
	for line := range strings.Lines(run(t, "ffmpeg", "-v", "error", "-i", "file:"+path, "-map", "0:v:0", "-vf", filter+",settb=1,setpts=N",
		"-fps_mode", "passthrough", "-f", "framemd5", "-")) {
		if fields := strings.Split(line, ","); line[0] != '#' {
			sums = append(sums, fields[5])
		}
	}
	return sums
}

const lossless = "--codec h264 --preset ultrafast --crf 0 --chunk 1s"

func files(t *testing.T, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	var paths []string
	for _, entry := range entries {
		if !entry.IsDir() && entry.Name() != "README.md" {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func TestLosslessOutputHasTheSourcesFrames(t *testing.T) {
	for _, source := range files(t, clip(t, "")) {
		t.Run(filepath.Base(source), func(t *testing.T) {
			t.Parallel()
			output, r := encode(t, source, "out.mkv", lossless)
			if got, want := hashes(t, output, "null"), hashes(t, source, "null"); !slices.Equal(got, want) || r.Outputs[0].Chunks < 5 {
				t.Errorf("%d frames in %d chunks differ from the source's %d", len(got), r.Outputs[0].Chunks, len(want))
			}
		})
	}
}

func TestFiltersGiveWhatPlainFFmpegDoes(t *testing.T) {
	for filter, chunked := range map[string]bool{
		"crop=200:100:8:8,hflip":               true,
		"yadif":                                true,
		`drawbox=t=fill:enable='gte(t,3.31)'`:  true,
		"fade=in:0:100":                        false,
		"split[a][b];[a]vflip[c];[b][c]hstack": false,
	} {
		t.Run(filter, func(t *testing.T) {
			t.Parallel()
			source := clip(t, "clock-wrap.ts")
			output, r := encode(t, source, "out.mkv", lossless+" --vf "+filter)
			if !slices.Equal(hashes(t, output, "null"), hashes(t, source, filter)) || r.Outputs[0].Chunks > 1 != chunked {
				t.Errorf("the frames differ, in %d chunks", r.Outputs[0].Chunks)
			}
		})
	}
}

// judge has check-transcode, which shares no code with Headroom, decode and compare both files.
func judge(t *testing.T, source, name, flags string) {
	t.Helper()
	checker := testenv.Shared(t, "tools/check-transcode")
	t.Parallel()
	output, _ := encode(t, source, name, flags)
	run(t, checker, source, output)
}

func TestEveryCodecIsFaithful(t *testing.T) {
	for name, flags := range fast {
		flags += " --crf 20 --chunk 1s"
		t.Run(name, func(t *testing.T) { judge(t, clip(t, "ntsc-film.mp4"), "out.mp4", flags) })
		t.Run(name+" on wide workers", func(t *testing.T) { judge(t, clip(t, "vfr-freeze.mkv"), "out.mkv", flags+" --workers 2 --threads 2") })
		// VP9 cannot carry the metadata, and ffprobe 5.1 cannot read it from H.264.
		if name == "hevc" || name == "av1" {
			t.Run(name+" in HDR10", func(t *testing.T) { judge(t, clip(t, "hdr10.mkv"), "out.mp4", flags) })
		}
	}
}

func TestEncodedSoundIsFaithful(t *testing.T) {
	for name, c := range map[string][3]string{
		"late, to AAC":    {"audio-late.mkv", "out.mp4", fast["h264"] + " --audio-codec aac"},
		"a gap, to MP3":   {"audio-gap.mkv", "out.mkv", fast["h264"] + " --audio-codec mp3 --audio-bitrate 160k"},
		"5.1, to Opus":    {"two-languages.mkv", "out.webm", fast["av1"] + " --crf 20"},
		"wrapped, to PCM": {"clock-wrap.ts", "out.mov", fast["h264"] + " --audio-codec pcm_s16le"},
		"trimmed, FLAC":   {"edit-list.mp4", "out.mp4", fast["h264"] + " --audio-codec flac"},
		"to Vorbis":       {"ntsc-film.mp4", "out.mkv", fast["h264"] + " --audio-codec vorbis"},
	} {
		t.Run(name, func(t *testing.T) { judge(t, clip(t, c[0]), c[1], c[2]) })
	}
	t.Run("late in a broadcast", func(t *testing.T) { judge(t, unruly(t, "late-sound.ts"), "out.mp4", fast["h264"]+" --audio-codec aac") })
}

func TestRealFilesAreFaithful(t *testing.T) {
	sources := files(t, testenv.Shared(t, "media"))
	if !testing.Short() {
		sources = append(sources, files(t, clip(t, ""))...)
	}
	for i, source := range sources {
		name := []string{"out.mp4", "out.mkv"}[i%2]
		t.Run(filepath.Base(source), func(t *testing.T) { judge(t, source, name, "--preset superfast --crf 18 --height 144 --chunk 1s") })
	}
}

func TestFilterKeepsFullRangeAndItsOwnFormat(t *testing.T) {
	source := filepath.Join(t.TempDir(), "full.mp4")
	run(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "color=white:s=128x96:d=1", "-pix_fmt", "yuvj422p", "-preset", "ultrafast", source)
	for filter, format := range map[string]string{"": "422p,pc", "--vf eq=saturation=1.1": "422p,pc", "--vf format=yuv420p": "420p,pc"} {
		output, _ := encode(t, source, "out.mkv", lossless+" "+filter)
		white := run(t, "ffmpeg", "-v", "error", "-i", output, "-vf", "extractplanes=y", "-frames:v", "1", "-f", "rawvideo", "-")[0]
		if got := probe(t, output, "stream=pix_fmt,color_range")[0]; white < 254 || !strings.HasSuffix(got, format) {
			t.Errorf("%q: white is %d in %s", filter, white, got)
		}
	}
}

func TestBitrateIsMet(t *testing.T) {
	for name, flags := range fast {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, _ := encode(t, clip(t, "ntsc-film.mp4"), "out.mkv", flags+" --bitrate 300k --chunk 2s")
			bytes := 0
			for _, size := range probe(t, output, "packet=size") {
				n, _ := strconv.Atoi(size)
				bytes += n
			}
			if got := 8 * float64(bytes) / 8.008; math.Abs(got/300e3-1) > 0.05 {
				t.Errorf("got %.0f b/s", got)
			}
		})
	}
}

func TestFixedKeyframesHoldAcrossJoins(t *testing.T) {
	for name, flags := range fast {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, r := encode(t, clip(t, "ntsc-film.mp4"), "out.mkv", flags+" -g 48 --fixed-keyint --workers 2")
			var keys []int
			for n, key := range probe(t, output, "frame=key_frame") {
				if key[0] == '1' {
					keys = append(keys, n)
				}
			}
			if !slices.Equal(keys, []int{0, 48, 96, 144}) || r.Outputs[0].Chunks < 2 {
				t.Errorf("keyframes at %v, in %d chunks", keys, r.Outputs[0].Chunks)
			}
		})
	}
}

func TestLastFrameKeepsItsHold(t *testing.T) {
	source := filepath.Join(t.TempDir(), "hold.mp4")
	run(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=128x96:d=2", "-preset", "ultrafast", source+".mp4")
	run(t, "ffmpeg", "-v", "error", "-i", source+".mp4", "-c", "copy", "-bsf:v", `setts=duration=if(eq(N\,49)\,75*DURATION\,DURATION)`, source)
	output, _ := encode(t, source, "out.mp4", "--preset ultrafast --chunk 1s")
	got, want := probe(t, output, "stream=duration"), probe(t, source, "stream=duration")
	if !slices.Equal(got, want) || want[0] != "4.960000" {
		t.Errorf("it lasts %s, and the source %s", got, want)
	}
}
