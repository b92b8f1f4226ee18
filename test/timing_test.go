package test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

var everyEdit = flag.Bool("every-edit", false, "make every edit of time to every real file, and ten times as many drawn ones")

// video is a source as plain ffmpeg shows it.
type video struct {
	path, stream string
	// times are in seconds from the start of the file.
	times []float64
	// steady is the rate that the frames were made at, where the container has rounded their times.
	steady string
	// steadied starts every chain.
	steadied string
}

func (v video) list(t *testing.T, filter string) (times []float64, sums []string) {
	t.Helper()
	for line := range strings.Lines(run(t, "ffmpeg", "-v", "error", "-reinit_filter", "0", "-fflags", "+genpts", "-i", "file:"+v.path, "-map", "0:v:"+v.stream,
		"-vf", v.steadied+filter, "-map", "0:a?", "-c:a", "copy", "-fps_mode", "passthrough", "-enc_time_base:v", "1/9000000", "-f", "framemd5", "-")) {
		if fields := strings.Fields(strings.ReplaceAll(line, ",", " ")); fields[0] == "0" {
			pts, _ := strconv.ParseFloat(fields[2], 64)
			times, sums = append(times, pts/9e6), append(sums, fields[5])
		}
	}
	return times, sums
}

// edit is one of time, by the source's frames [first, end). Either may be 0.
type edit struct {
	first, end int
	// flags ask for what the filters do.
	flags, filters string
}

func rate(v video, fps string) (flags, filters string) {
	if v.steady != "" {
		return "--fps " + fps, "fps=" + v.steady + ",fps=" + fps
	}
	return "--fps " + fps, "fps=" + fps
}

// check holds a lossless encode in chunks against one ffmpeg.
func (e edit) check(t *testing.T, v video, flags string) {
	t.Helper()
	var chain []string
	if e.first > 0 || e.end > 0 {
		chain = append(chain, fmt.Sprintf("trim=start_frame=%d", e.first))
	}
	if e.end > 0 {
		flags, chain[0] = fmt.Sprintf("%s --end %.6f", flags, v.times[e.end]-1e-6), fmt.Sprintf("%s:end_frame=%d", chain[0], e.end)
	}
	if e.first > 0 {
		flags, chain = fmt.Sprintf("%s --start %.6f", flags, v.times[e.first]-1e-6), append(chain, "setpts=PTS-STARTPTS")
	}
	chain = append(chain, cmp.Or(e.filters, "null"))
	output, r := encode(t, v.path, "out.mkv", "--codec h264 --preset ultrafast --crf 0 --verify full "+flags+" "+e.flags)
	wantTimes, want := v.list(t, strings.Join(chain, ","))
	gotTimes, got := video{path: output, stream: "0"}.list(t, "null")
	// fps can end where the last frame of a file starts, and so lose it, and gives none of a range under half a tick. It has to be shown for its time.
	if before, _, resampled := strings.Cut(strings.Join(chain, ","), ",fps="); resampled && (e.end == 0 || len(want) == 0) && len(got) > len(want) {
		_, all := v.list(t, before)
		if extra := got[len(want):]; len(extra) <= 2 && !slices.ContainsFunc(extra, func(sum string) bool { return sum != all[len(all)-1] }) {
			got = got[:len(want)]
		}
	}
	if !slices.Equal(got, want) {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		t.Errorf("%s %s: %d frames in %d chunks, and %s gives %d; they part at %d", flags, e.flags, len(got), r.Outputs[0].Chunks, chain, len(want), at)
		return
	}
	for i := range got {
		if off := gotTimes[i] - gotTimes[0] - wantTimes[i] + wantTimes[0]; math.Abs(off) > 0.0021 {
			t.Errorf("%s %s: frame %d is %.4f s from where %s has it", flags, e.flags, i, off, chain)
			break
		}
	}
}

func opened(t *testing.T, path, steady string) video {
	t.Helper()
	v := video{path: path, stream: "0", steady: steady}
	v.times, _ = v.list(t, "null")
	return v
}

const pullUp = "fieldmatch=combmatch=full,bwdif=mode=send_frame:deint=interlaced,decimate,settb=1001/24000,setpts=N"

// telecined is film at 29.97 frames a second, cut three times after its fields were repeated, so that its cadence breaks.
func telecined(t *testing.T) string {
	t.Helper()
	return generated(t, "dvd.mkv", "testsrc2=s=128x96:r=24000/1001:d=4,telecine,select='not(eq(n,21)+between(n,50,52)+between(n,83,84))',setpts=N,setfield=tff",
		"-c:v mpeg2video -q:v 2 -g 15 -bf 2 -flags +ildct+ilme -r 30000/1001")
}

func TestEditsOfTimeGiveWhatOneFFmpegDoes(t *testing.T) {
	t.Parallel()
	const card, tone = "testsrc2=s=128x96:d=4:r=", "[out0];sine=f=440:d=4:beep_factor=3[out1]"
	const gop = "-preset superfast -g 20 -bf 3 "
	sources := map[string]video{
		"60 in Matroska": opened(t, generated(t, "in.mkv", card+"60"+tone, gop+"-c:a flac"), "60"),
		"29.97":          opened(t, generated(t, "in.mp4", card+"30000/1001"+tone, gop), ""),
		"variable":       opened(t, generated(t, "in.mp4", card+"50,select='lt(t,1)+gt(t,2)*not(mod(n,3)*mod(n,7))'"+tone, gop+"-fps_mode passthrough"), ""),
		"50i":            opened(t, generated(t, "in.ts", card+"50,tinterlace=interleave_top,setfield=tff", gop+"-flags +ildct"), ""),
		"telecined":      opened(t, telecined(t), ""),
	}
	names, rounds := slices.Sorted(maps.Keys(sources)), 12
	if *everyEdit {
		rounds *= 10
	}
	draw := rapid.Custom(func(r *rapid.T) func(*testing.T) {
		name := rapid.SampledFrom(names).Draw(r, "source")
		v, e := sources[name], edit{}
		if rapid.Bool().Draw(r, "trimmed") {
			e.first = rapid.IntRange(0, len(v.times)-12).Draw(r, "first")
			e.end = rapid.IntRange(e.first+10, len(v.times)).Draw(r, "end") % len(v.times)
		}
		fps := rapid.SampledFrom([]string{"30", "24", "12", "60", "30000/1001", "7"}).Draw(r, "fps")
		switch kind := rapid.IntRange(0, 2).Draw(r, "kind"); {
		case name == "telecined":
			e.flags, e.filters = "--detelecine", "fps=30000/1001,"+pullUp
		case name == "50i" && kind == 0:
			e.flags, e.filters = "--field-rate", "bwdif=mode=send_field"
		case name == "50i" && kind == 1:
			e.flags, e.filters = "--deinterlace", "bwdif=mode=send_frame"
		case name == "50i":
			e.flags, e.filters = "--field-rate --fps "+fps, "bwdif=mode=send_field,fps="+fps
		case kind == 0:
			e.flags, e.filters = "--vf hflip,fps="+fps+",yadif", "hflip,fps="+fps+",yadif"
		case kind == 1 || e.first+e.end == 0:
			e.flags, e.filters = rate(v, fps)
		}
		chunk := rapid.SampledFrom([]string{"0.2s", "0.35s", "0.5s", "1s", "1.3s"}).Draw(r, "chunk")
		return func(t *testing.T) { e.check(t, v, "--chunk "+chunk) }
	})
	for seed := range rounds {
		t.Run(strconv.Itoa(seed), draw.Example(seed))
	}
}

func TestEditsOfTimeOnRealFiles(t *testing.T) {
	for i, path := range files(t, testenv.Shared(t, "media")) {
		if info, err := os.Stat(path); err == nil && !*everyEdit && (i%3 != 0 || info.Size() > 500_000) {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			const fit = "scale=64:48,format=yuv420p,setfield=prog,setparams=color_trc=bt709" // so that HDR is not tone-mapped
			v := video{path: path, stream: map[bool]string{false: "0", true: "1"}[filepath.Base(path) == "two_videos_two_subtitles.mp4"]}
			v.times, _ = v.list(t, fit)
			if filepath.Base(path) == "resolution_change.mp4" { // which is held at its largest size before any filter
				v.steadied = "scale=640:380,"
			}
			n := len(v.times)
			edits := []edit{{n / 3, min(n/3+60, 2*n/3+1), "--vf " + fit + ",bwdif,fps=20", fit + ",bwdif,fps=20"}}
			if *everyEdit {
				edits = append(edits, edit{n / 4, 0, "--vf " + fit, fit}, edit{0, n / 2, "--vf " + fit + ",yadif", fit + ",yadif"},
					edit{0, 0, "--vf " + fit + ",fps=15", fit + ",fps=15"})
			}
			for _, e := range edits {
				e.check(t, v, "--chunk 0.7s --pix-fmt yuv420p --profile high444")
			}
		})
	}
}

func TestDetelecineGivesEachFrameOfTheFilmOnce(t *testing.T) {
	t.Parallel()
	source := generated(t, "dvd.mkv", "testsrc2=s=128x96:r=24000/1001:d=2,telecine,setfield=tff", "-c:v ffv1")
	output, _ := encode(t, source, "out.mkv", "--preset ultrafast --crf 0 --chunk 0.4s --detelecine")
	want := hashes(t, generated(t, "film.mkv", "testsrc2=s=128x96:r=24000/1001:d=2", "-c:v ffv1"), "null")
	if got := hashes(t, output, "null"); !slices.Equal(got, want) {
		t.Errorf("%d frames differ from the film's %d", len(got), len(want))
	}
}

func TestARangeStartsRightAtAFalseKeyframe(t *testing.T) {
	t.Parallel()
	v := opened(t, allKeyframes(t, "-c:v mpeg4 -q:v 4"), "")
	edit{first: 30, end: 50}.check(t, v, "")
}

// Everything but the header, the index and the range is rubbish.
func TestOnlyTheRangeIsRead(t *testing.T) {
	for _, name := range []string{"in.mkv", "in.mp4"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			whole := generated(t, name, "testsrc2=s=64x48:r=5:d=200[out0];sine=r=8000:d=200[out1]", "-preset ultrafast -g 10 -c:a aac")
			data := read(t, whole)
			for _, percent := range [][2]int{{10, 20}, {75, 85}} {
				for i := len(data) * percent[0] / 100; i < len(data)*percent[1]/100; i++ {
					data[i] = byte(i * i)
				}
			}
			output, r := encode(t, write(t, name, data), "out.mkv", lossless+" --start 100 --duration 3 --verify full")
			if !slices.Equal(hashes(t, output, "null"), hashes(t, whole, "trim=100:103")) || len(r.Outputs[0].Notes) > 0 {
				t.Errorf("the frames differ, or there are notes: %q", r.Outputs[0].Notes)
			}
		})
	}
}

// AVI counts MP3 in whole packets, and a frame starts between two of those.
func TestARangeOfAnAVIKeepsItsAudioInSync(t *testing.T) {
	t.Parallel()
	source := generated(t, "in.avi", "testsrc2=s=64x48:d=2[out0];anoisesrc=d=2:seed=1:c=pink[out1]", "-c:v mpeg4 -c:a libmp3lame")
	for name, flags := range map[string]string{"copied.mkv": "", "copied.mp4": "--end 1.8", "encoded.mkv": "--audio-codec flac --end 1.8"} {
		encode(t, source, name, "--preset ultrafast --start 0.52 --verify full "+flags)
	}
}

func TestANewRateHoldsAcrossAChangeOfSize(t *testing.T) {
	t.Parallel()
	for name, sizes := range map[string][2]string{"smaller": {"128x96", "64x48"}, "larger": {"64x48", "128x96"}} {
		source := spliced(t, [2]string{"testsrc2=d=1:s=" + sizes[0]}, [2]string{"testsrc2=d=1:s=" + sizes[1]})
		steady, _ := encode(t, source, "steady.mp4", lossless)
		output, _ := encode(t, source, "out.mp4", "--preset ultrafast --crf 0 --chunk 0.7s --fps 10 --verify full")
		if got, want := hashes(t, output, "null"), hashes(t, steady, "tpad=stop=1:stop_mode=clone,fps=10"); len(got) < 19 || !slices.Equal(got, want[:min(len(got), len(want))]) {
			t.Errorf("%s: %d frames differ from the %d of one size", name, len(got), len(want))
		}
	}
}
