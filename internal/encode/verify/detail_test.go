package verify

import (
	"slices"
	"testing"
	"time"
)

// look compares the pictures of two files, and nothing else.
func (b bench) look(ref *Reference, output *File) []Fault {
	b.Helper()
	report, err := comparison{b.tool, ref, output}.pictures(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	return report.Faults
}

func TestHeavyBlurBandsAndBlocks(t *testing.T) {
	b := newBench(t)
	source := b.make("-f lavfi -i mandelbrot=s=192x108 -frames:v 15 -pix_fmt yuv420p" + h264 + "-crf 10 source.mkv")
	for _, c := range []struct{ name, options, want string }{
		{"default", "", ""},
		{"blur", "-vf gblur=sigma=2.2", `frames 0 to 14 .* is heavily blurred, or in blocks`},
		{"blocks", "-vf scale=24:14,scale=192:108:flags=neighbor,setsar=1", `is heavily blurred, or in blocks`},
		{"bands", "-vf lutyuv=y=trunc(val/16)*16+8", `frames 0 to 14 .* is banded`},
	} {
		b.run(c.name, func(b bench) {
			ref, output := source.Reference(), b.make("-i source.mkv"+h264+c.options+" out.mkv")
			if expect(b.T, b.look(ref, output), c.want); c.name == "bands" {
				ref.Coarse = true
				expect(b.T, b.look(ref, output), "")
			}
		})
	}
}

// The mark has a few pixels, and moves within the cells that it lies in.
func TestADoubledFrameWhereAFewPixelsMove(t *testing.T) {
	b := newBench(t)
	source := b.make(`-f lavfi -i color=gray:s=160x96:r=25:d=1,format=yuv420p -vf geq=lum=if(eq(X\,80+mod(N\,5))*between(Y\,40\,43)\,235\,126):cb=128:cr=128` +
		h264 + "-crf 5 source.mkv")
	expect(t, b.look(source.Reference(), b.make("-i source.mkv"+h264+"out.mkv")), "")
	doubled := b.make("-i source.mkv -filter_complex split[a][b];[a][b]freezeframes=first=14:last=14:replace=13" + h264 + "out.mkv")
	expect(t, b.look(source.Reference(), doubled), `\Apicture: in frame 14 .* from 1 frame before\n\z`)
}

func TestASlipInAPanOfASixthOfAPixel(t *testing.T) {
	b := newBench(t)
	source := b.make("-f lavfi -i color=s=160x96:d=2,format=yuv420p -vf geq=lum=128+30*sin((X+N/6)/4)+30*sin(Y/5):cb=128:cr=128" + h264 + "-crf 5 pan.mkv")
	expect(t, b.look(source.Reference(), b.make("-i pan.mkv"+h264+"out.mkv")), "")
	early := b.make("-i pan.mkv -vf trim=start_frame=1,setpts=N/25/TB,tpad=stop=1:stop_mode=clone" + h264 + "out.mkv")
	expect(t, b.look(source.Reference(), early), `from 1 frame later`)
	late := b.make("-i pan.mkv -vf tpad=start=1:start_mode=clone,trim=end_frame=50" + h264 + "out.mkv")
	expect(t, b.look(source.Reference(), late), `from 1 frame before`)
}

func TestInterlacing(t *testing.T) {
	b := newBench(t)
	const fields = " -flags +ildct+ilme" + h264
	source := b.make("-f lavfi -i testsrc2=s=160x96:r=50:d=0.4,scroll=0.02 -vf tinterlace=interleave_top,setfield=tff" + fields + "source.mkv")
	for _, c := range []struct{ name, options, want string }{
		{"kept", fields, ""},
		{"deinterlaced", "-vf bwdif=send_frame" + h264, ""},
		{"reversed", "-vf setfield=bff" + fields, `10 of its frames, from 0s on, have the source's field order reversed`},
		{"flag lost", "-vf setfield=prog" + h264, `are interlaced, and no longer flagged so`},
	} {
		b.run(c.name, func(b bench) {
			expect(b.T, b.look(source.Reference(), b.make("-i source.mkv "+c.options+"out.mkv")), c.want)
		})
	}
	whole := b.make(moving + " -t 0.4" + h264 + "whole.mkv")
	expect(t, b.look(whole.Reference(), b.make("-i whole.mkv -vf setfield=tff"+fields+"out.mkv")), `are flagged as interlaced, and the source's are not`)
}

func TestOnlyWhatDependsOnDamageIsExcused(t *testing.T) {
	b := newBench(t)
	b.ffmpeg(moving + h264 + "-g 25 -bf 0 whole.mkv")
	source := b.make(`-i whole.mkv -c copy -bsf:v noise=amount=if(eq(n\,5)\,9\,0) source.mkv`)
	ref := source.Reference()
	ref.Damaged = []Span{{0, 3 * time.Second}}
	black := func(frames string) *File {
		return b.make("-i whole.mkv -vf drawbox=c=black:t=fill:enable='between(n," + frames + ")'" + h264 + "out.mkv")
	}
	expect(t, b.look(ref, black("5,24")), "")
	faults := slices.DeleteFunc(b.look(ref, black("40,44")), func(f Fault) bool { return f.Kind != Picture })
	expect(t, faults, `\Apicture: in frames 40 to 44 .* is black\n\z`)
}
