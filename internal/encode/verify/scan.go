package verify

import (
	"slices"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
)

// scans holds how each frame of the two files is flagged.
type scans struct {
	want, got []ffmpeg.Scan
	// combed says of each frame whether the output shows two fields where the source does.
	combed []bool
}

func (s *scans) addWant(scan ffmpeg.Scan) { s.want = append(s.want, scan) }
func (s *scans) addGot(scan ffmpeg.Scan)  { s.got = append(s.got, scan) }

// flaggedFrames is how many frames make a fault. A stream's first frames, and those at a splice, may be flagged otherwise.
const flaggedFrames = 3

func interlaced(scan ffmpeg.Scan) bool { return scan != ffmpeg.Progressive }

// stated gives frames that have no flags of their own the header's field order.
func stated(frames []ffmpeg.Scan, v media.Video) []ffmpeg.Scan {
	if !v.Interlaced() || slices.ContainsFunc(frames, interlaced) {
		return frames
	}
	if v.TopFieldFirst() {
		return slices.Repeat([]ffmpeg.Scan{ffmpeg.TopFirst}, len(frames))
	}
	return slices.Repeat([]ffmpeg.Scan{ffmpeg.BottomFirst}, len(frames))
}

// faults compares the flags. A frame that was deinterlaced is progressive by right.
func (s *scans) faults(ref *Reference, out media.Video) (faults []Fault) {
	source := ref.Source.Video
	if ref.announced(loss.Interlacing, source.Stream) {
		return nil
	}
	want, got := s.want, stated(s.got, out)
	if !ref.planned() {
		want = stated(want, source)
	}
	report := func(how string, wrong func(n int) bool) {
		first, last, count, frames := 0, 0, 0, min(len(want), len(got), len(s.combed))
		for n := range frames {
			if wrong(n) {
				if last, count = n, count+1; count == 1 {
					first = n
				}
			}
		}
		if count > 0 && count >= min(flaggedFrames, frames) {
			faults = append(faults, fault(Metadata, "%d of its frames, from %s on, %s", count, media.FormatTime(ref.at(first)), how).
				during(ref.at(first), ref.at(last+1)))
		}
	}
	report("have the source's field order reversed",
		func(n int) bool { return interlaced(want[n]) && interlaced(got[n]) && want[n] != got[n] })
	report("are interlaced, and no longer flagged so",
		func(n int) bool { return interlaced(want[n]) && !interlaced(got[n]) && s.combed[n] })
	// An encoder flags all frames where some are interlaced. An encode may have been told what the source does not say.
	if !ref.planned() && !slices.ContainsFunc(want, interlaced) {
		report("are flagged as interlaced, and the source's are not",
			func(n int) bool { return interlaced(got[n]) && !s.combed[n] })
	}
	return faults
}

// combed reports whether a plane has kept the teeth that the source's two fields make where things move.
func combed(want, got plane) bool {
	const tooth, step = 12, 3
	var samples, teeth, kept int
	for y := 0; y+5 <= want.height; y += 5 {
		for at := y * want.width; at < (y+1)*want.width; at += step {
			// zigzag is the least of four rises and falls in turn, and negative if they do not alternate.
			zigzag := func(p []uint8, sign int) int {
				a, b, c, d, e := int(p[at]), int(p[at+want.width]), int(p[at+2*want.width]), int(p[at+3*want.width]), int(p[at+4*want.width])
				return min(sign*(a-b), sign*(c-b), sign*(c-d), sign*(e-d))
			}
			sign := 1
			if want.samples[at] < want.samples[at+want.width] {
				sign = -1
			}
			samples++
			if depth := zigzag(want.samples, sign); depth >= tooth {
				if teeth++; 3*zigzag(got.samples, sign) >= depth {
					kept++
				}
			}
		}
	}
	return teeth >= 8 && teeth > samples/1000 && 3*kept > 2*teeth
}
