package verify

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"testing"

	"headroom/test/testenv"
)

func TestWrongPicturesAreCaught(t *testing.T) {
	b := newBench(t)
	sources := map[string]*File{
		"moving.mkv": b.make(moving + h264 + "-crf 12 moving.mkv"),
		"still.mkv":  b.make(still + h264 + "-crf 12 still.mkv"),
	}
	// These keep the number of frames and their times, so that only decoding tells.
	freeze := func(first, last, shown int) string {
		return fmt.Sprintf("split[a][b];[a][b]freezeframes=first=%d:last=%d:replace=%d", first, last, shown)
	}
	for _, c := range []struct{ name, source, filter, want string }{
		{"dropped", "moving.mkv", "select='not(eq(n,30))',setpts=N/25/TB,tpad=stop=1:stop_mode=clone", `frames 30 to 7\d .* from 1 frame later`},
		{"doubled", "moving.mkv", freeze(30, 30, 29), `\Apicture: in frame 30 \(1.2s\) the picture is the source's from 1 frame before\n\z`},
		{"swapped", "moving.mkv", "shuffleframes=0|1|2|3|4|5|6|7|8|9|10|11|12|14|13", `in frames 13 to \d+ .* from 1 frame later`},
		{"last frame", "moving.mkv", freeze(74, 74, 73), `in frame 74 `},
		{"frozen", "moving.mkv", freeze(20, 60, 19), `frames 20 to 60 \(800ms to 2.44s\) the picture is frozen`},
		{"black", "moving.mkv", "drawbox=c=black:t=fill:enable='between(n,40,44)'", `frames 40 to 44 .* is black`},
		{"corrupt", "moving.mkv", "drawbox=80:48:16:16:gray:fill:enable='eq(n,9)'", `frame 9 .* is corrupt, 50% from the left and 50% from the top`},
		{"grey", "moving.mkv", "hue=s=0:enable='gte(n,50)'", `frames 50 to 74 .* has the wrong colours`},
		{"washed out", "moving.mkv", "scale=in_range=pc:out_range=tv", `frames 0 to 74 .* shifted`},
		{"mirrored", "moving.mkv", "hflip", `frames 0 to 74 .* is not the source's`},
		{"doubled in a still scene", "still.mkv", freeze(30, 30, 29), `in frame 30 .* from 1 frame before`},
	} {
		b.run(c.name, func(b bench) {
			source, output := sources[c.source], b.make("-i "+c.source+" -filter_complex "+c.filter+h264+"out.mkv")
			expect(b.T, Quick(source.Reference(), output), "")
			expect(b.T, b.full(source, output).Faults, c.want)
		})
	}
	b.run("garbled packet", func(b bench) {
		b.ffmpeg("-i moving.mkv" + h264 + "whole.mkv")
		output := b.make(`-i whole.mkv -c copy -bsf:v noise=amount=if(eq(n\,40)\,9\,0) out.mkv`)
		expect(b.T, b.full(sources["moving.mkv"], output).Faults, `^(damage|picture): .*1\.\d+s`)
	})
}

// No single frame of this pan differs clearly from the next.
func TestASlipInASlowPanIsCaught(t *testing.T) {
	b := newBench(t)
	source := b.make("-f lavfi -i testsrc2=s=320x180:d=3 -vf trim=end_frame=1,scale=1280:720,loop=74:1,setpts=N/25/TB," +
		"crop=1024:576:n:0:exact=1,scale=256:144,eq=contrast=0.5" + h264 + "-crf 10 pan.mkv")
	expect(t, b.full(source, b.make("-i pan.mkv"+h264+"out.mkv")).Faults, "")
	output := b.make("-i pan.mkv -vf trim=start_frame=1,setpts=N/25/TB,tpad=stop=1:stop_mode=clone" + h264 + "out.mkv")
	expect(t, b.full(source, output).Faults, `from \d frames? later`)
}

func TestHonestCompressionPasses(t *testing.T) {
	b := newBench(t)
	// A still scene fades in, gets heavy grain, and fades out.
	source := b.make(still + " -vf fade=in:0:15,noise=alls=25:allf=t:enable='between(n,30,45)',fade=out:55:20" + h264 + "-crf 12 hard.mkv")
	for name, options := range map[string]string{
		"h264":   h264 + "-crf 33",
		"hevc":   "-c:v libx265 -preset ultrafast",
		"av1":    "-c:v libsvtav1 -preset 12",
		"vp9":    "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -crf 32 -b:v 0",
		"scaled": h264 + "-vf scale=-2:70:flags=bilinear",
	} {
		b.run(name, func(b bench) { expect(b.T, b.full(source, b.make("-i hard.mkv "+options+" out.mkv")).Faults, "") })
	}
	b.run("deinterlaced", func(b bench) {
		source := b.make("-f lavfi -i testsrc2=s=160x96:r=50:d=2 -vf tinterlace=interleave_top,setfield=tff -flags +ildct+ilme" + h264 + "fields.mkv")
		expect(b.T, b.full(source, b.make("-i fields.mkv -vf yadif"+h264+"out.mkv")).Faults, "")
	})
}

func TestScoresAreFFmpegs(t *testing.T) {
	b := newBench(t)
	for _, format := range []string{"yuv420p", "yuv422p10le"} {
		source := b.make(moving + " -t 1 -vf scale=150:86,format=" + format + h264 + "-crf 10 source.mkv")
		scores, err := Score(t.Context(), b.tool, source.Reference(), b.make("-i source.mkv"+h264+"-crf 30 out.mkv"))
		// ffmpeg's assembly for SSIM gives other numbers than its C at some widths.
		log := b.ffmpeg("-cpuflags 0 -i out.mkv -i source.mkv -lavfi [0][1]ssim;[0][1]psnr -f null -")
		number := func(label string) float64 {
			n, _ := strconv.ParseFloat(regexp.MustCompile(label + `:([\d.]+)`).FindStringSubmatch(log)[1], 64)
			return n
		}
		if ssim, psnr := number("All"), number("average"); err != nil || math.Abs(scores.SSIM-ssim) > 1e-5 || math.Abs(scores.PSNR-psnr) > 1e-4 {
			t.Errorf("%s: got %v, %v, %v; ffmpeg says SSIM %v, PSNR %v", format, scores.SSIM, scores.PSNR, err, ssim, psnr)
		}
	}
}

func TestVMAFIsGivenTheRightFrames(t *testing.T) {
	b := newBench(t)
	b.tool.Scorer = testenv.Scorer(t)
	source := b.make(moving + h264 + "source.mkv")
	score := func(options string) float64 {
		report := b.full(source, b.make("-y -i source.mkv -c:v libx264 "+options+" out.mp4"))
		if report.Scores == nil || report.Scores.VMAF == nil {
			t.Fatalf("got %v, notes %q", report.Scores, report.Notes)
		}
		return *report.Scores.VMAF
	}
	// Frames that are paired one off score far lower than any of these.
	if same, coarse := score("-qp 0"), score("-crf 26"); same < 97 || coarse > same-1 || coarse < 70 {
		t.Errorf("a lossless copy scores %g, and a coarse one %g", same, coarse)
	}
}

func TestASourceThatCannotBeDecodedIsAnError(t *testing.T) {
	b := newBench(t)
	source, output := b.make(moving+h264+"source.mkv"), b.make("-i source.mkv -c copy out.mkv")
	if err := os.Remove(source.Path); err != nil {
		t.Fatal(err)
	}
	if report, err := Full(t.Context(), b.tool, source.Reference(), output); err == nil {
		t.Errorf("got %+v and no error", report)
	}
}
