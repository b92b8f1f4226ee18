package test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"headroom/hack/score"
	"headroom/internal/video/codec"
	"headroom/internal/video/plan"
	"headroom/test/testenv"
)

// scenes writes 16 s at 25 frames a second, with audio and regular keyframes: a still card, noise, a moving card and a fractal.
// The shots start at frames 0, 90, 200 and 310.
func scenes(t *testing.T) string {
	t.Helper()
	const size = "=s=192x108:r=25"
	path := filepath.Join(t.TempDir(), "scenes.mp4")
	run(t, "ffmpeg", "-v", "error", "-filter_complex", "smptehdbars"+size+",noise=alls=6,trim=end_frame=90[a];testsrc"+size+",noise=alls=25:allf=t,trim=end_frame=110[b];"+
		"testsrc2"+size+",trim=end_frame=110[c];mandelbrot"+size+":maxiter=100,trim=end_frame=90[d];[a][b][c][d]concat=4,format=yuv420p;sine=d=16",
		"-r", "25", "-preset", "veryfast", "-crf", "12", "-x264-params", "scenecut=0:keyint=48", "-b:a", "32k", path)
	return path
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	n, err := strconv.ParseFloat(text, 64)
	succeed(t, err)
	return n
}

func TestEveryEffortJoinsWithinFFmpegsProfileAndLevel(t *testing.T) {
	for _, c := range codec.All {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			source, plain := filepath.Join(t.TempDir(), "in.mkv"), filepath.Join(t.TempDir(), "plain.mkv")
			run(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=192x108:d=2", "-pix_fmt", "yuv420p", "-preset", "ultrafast", source)
			run(t, "ffmpeg", "-v", "error", "-i", source, "-c:v", c.Encoder, plain)
			for effort := 1; effort <= codec.MostEffort; effort++ {
				output, _ := encode(t, source, "out.mkv", fmt.Sprintf("--codec %s --effort %d --chunk 1s --verify full", c.Name, effort))
				got, want := probe(t, output, "stream=level,profile"), probe(t, plain, "stream=level,profile")
				last := len(got) - 1
				gotName, gotLevel, _ := strings.Cut(got[last], ",")
				if wantName, wantLevel, _ := strings.Cut(want[last], ","); gotName != wantName || number(t, gotLevel) > number(t, wantLevel) {
					t.Errorf("effort %d gives %v, and ffmpeg %v", effort, got, want)
				}
			}
		})
	}
}

func TestCalmChunksJoinWithTheOthers(t *testing.T) {
	source := scenes(t)
	for flags, mark := range map[string]string{
		"--codec h264": "subme=4", "--codec hevc": "b-adapt=0", "--codec hevc --effort 4": "b-adapt=0", "--codec hevc --effort 5": "b-adapt=0",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			flags := "--chunk 2s --audio-codec copy " + flags
			commands := run(t, "headroom", append([]string{"encode", source, "-o", filepath.Join(t.TempDir(), "out.mp4"), "--dry-run"}, strings.Fields(flags)...)...)
			if calm := strings.Count(commands, mark); calm == 0 || calm == strings.Count(commands, "libx26") {
				t.Errorf("%d chunks are calm: %s", calm, commands)
			}
			encode(t, source, "out.mp4", flags+" --verify full")
		})
	}
}

func TestAV1TakesASourceOfOver240FramesASecond(t *testing.T) {
	t.Parallel()
	source := filepath.Join(t.TempDir(), "in.mp4")
	run(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=128x72:r=960:d=0.05", "-pix_fmt", "yuv420p", source)
	if _, made := encode(t, source, "out.mp4", "--codec av1 --verify full"); made.Outputs[0].Frames != 48 {
		t.Errorf("got %d frames", made.Outputs[0].Frames)
	}
}

func TestAPresetIsTheEncodersOwn(t *testing.T) {
	t.Parallel()
	source, plain := scenes(t), filepath.Join(t.TempDir(), "plain.mkv")
	run(t, "ffmpeg", "-v", "error", "-i", source, "-an", "-preset", "veryfast", "-threads", "1", plain)
	output, _ := encode(t, source, "out.mkv", "--preset veryfast --workers 1 --threads 1 --chunk 1h")
	frames := func(path string) string { return run(t, "ffmpeg", "-v", "error", "-i", path, "-an", "-f", "md5", "-") }
	if frames(output) != frames(plain) {
		t.Error("the frames are not those that ffmpeg makes with that preset")
	}
}

func TestABitrateGoesToTheHardScenes(t *testing.T) {
	source := scenes(t)
	for _, name := range codec.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The statistics of a first pass lie in the work directory, and their path is among the encoder's parameters.
			output := filepath.Join(t.TempDir(), "it's a:b=c", "out.mkv")
			made := parse(t, run(t, "headroom", encodeArgs(source, output, "--bitrate 200k --chunk 4s --codec "+name)...))
			var quarters [4]float64
			for n, size := range probe(t, output, "packet=size") {
				quarters[n/100] += number(t, size)
			}
			if got := (quarters[0] + quarters[1] + quarters[2] + quarters[3]) * 8 / 16; math.Abs(got/200e3-1) > 0.02 || len(made.Outputs[0].Notes) > 0 {
				t.Errorf("the bitrate is %.0f: %q", got, made.Outputs[0].Notes)
			}
			if quarters[1] < 2*quarters[0] {
				t.Errorf("the noise gets %.0f bytes, and the still %.0f", quarters[1], quarters[0])
			}
		})
	}
}

func TestATargetSizeIsFilledAndNeverExceeded(t *testing.T) {
	source := scenes(t)
	for name, flags := range map[string]string{
		"h264.mp4": "", "hevc.mkv": "--codec hevc --audio-codec opus", "av1.mp4": "--codec av1", "vp9.webm": "--audio-bitrate 48k",
		"bare.mp4": "--params vbv-maxrate=900:vbv-bufsize=900",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, _ := encode(t, source, name, "--effort 1 --target-size 450kB "+flags)
			if size := len(read(t, output)); size > 450_000 || size < 441_000 {
				t.Errorf("it has %d bytes", size)
			}
		})
	}
	for size, want := range map[string]string{"50kB": "leaves no room for the video", "86kB": "gets it no smaller"} {
		output := filepath.Join(t.TempDir(), "out.mp4")
		exit, said := attempt(t, encodeArgs(source, output, "--effort 1 --target-size "+size)...)
		if _, err := os.Stat(output); exit != 2 || err == nil || !strings.Contains(said, want) {
			t.Errorf("%s: exit %d, %v, %s", size, exit, err, said)
		}
	}
}

func TestAScoreIsMetInEachShot(t *testing.T) {
	scorer := testenv.Scorer(t)
	source, shots := scenes(t), []int{0, 90, 200, 310, 400}
	t.Run("vmaf", func(t *testing.T) {
		t.Parallel()
		output, _ := encode(t, source, "out.mp4", "--target-quality 90 --score-ffmpeg "+scorer)
		scores, err := score.Measure(t.Context(), scorer, score.Plain, output, source, 400)
		succeed(t, err)
		keyframes := probe(t, output, "frame=key_frame")
		for i, first := range shots[:4] {
			mean := 0.0
			for _, frame := range scores.Frames[first:shots[i+1]] {
				mean += frame / float64(shots[i+1]-first)
			}
			if math.Abs(mean-90) > 1 || keyframes[first] != "1" {
				t.Errorf("the shot at frame %d has VMAF %.2f", first, mean)
			}
		}
	})
	t.Run("vmaf of a chunk whose last frame is left out", func(t *testing.T) {
		t.Parallel()
		const frames = 5*plan.ScoreBlock - 1
		blocks := generated(t, "in.mp4", "testsrc2=s=192x108", fmt.Sprint("-pix_fmt yuv420p -crf 12 -frames:v ", frames))
		output, _ := encode(t, blocks, "out.mp4", "--target-quality 90 --score-ffmpeg "+scorer)
		if scores, err := score.Measure(t.Context(), scorer, score.Plain, output, blocks, frames); err != nil || math.Abs(scores.VMAF-90) > 1 {
			t.Errorf("got %.2f, %v", scores.VMAF, err)
		}
	})
	t.Run("xpsnr", func(t *testing.T) {
		t.Parallel()
		output, _ := encode(t, source, "out.mp4", "--target-quality xpsnr:34 --score-ffmpeg "+scorer)
		const shot = "trim=start_frame=200:end_frame=310"
		log, err := exec.CommandContext(t.Context(), scorer, "-i", source, "-i", output, "-lavfi", "[0:v]"+shot+"[a];[1:v]"+shot+"[b];[a][b]xpsnr", "-f", "null", "-").CombinedOutput()
		if match := regexp.MustCompile(`minimum: ([\d.]+)`).FindSubmatch(log); err != nil || match == nil || math.Abs(number(t, string(match[1]))-34) > 0.31 {
			t.Errorf("got %q, %v", match, err)
		}
	})
}
