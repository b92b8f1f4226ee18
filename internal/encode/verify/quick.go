package verify

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/video/media"
)

// Quick compares what headers and packets tell. It reads nothing.
func Quick(ref *Reference, out *File) []Fault {
	if len(out.Index.Frames) == 0 {
		return []Fault{fault(Frames, "its video has no frames")}
	}
	var faults []Fault
	if damage := out.Source.Damage; damage != nil {
		at := max(0, damage.At-out.start())
		faults = append(faults, fault(Damage, "it is damaged at %s (%s)", media.FormatTime(at), damage.Words).during(at, at))
	}
	for _, f := range slices.Concat(compareTimes(ref, out), compareFormat(ref.Video, out.Source.Video), compareHDR(ref.Video.HDR, out)) {
		faults = append(faults, f.in(ref.Source.Number(ref.Source.Video.Stream)))
	}
	if want, got := ref.chapterCount(), out.Source.Chapters; got < want {
		faults = append(faults, fault(Metadata, "it has %d of the source's %d chapters", got, want))
	}
	return append(faults, compareTracks(ref, out)...)
}

func compareTimes(ref *Reference, out *File) []Fault {
	want, got := ref.frames(), len(out.Index.Frames)
	first := 0
	for first < min(want, got) && (out.at(first)-ref.at(first)).Abs() <= ref.Slack {
		first++
	}
	at := ref.at(first)
	switch {
	case got != want && first == min(want, got):
		return []Fault{fault(Frames, "%d frames came out, and the source has %d", got, want)}
	case got != want:
		return []Fault{fault(Frames, "%d frames came out, and the source has %d; their times part at frame %d (%s)", got, want, first, media.FormatTime(at)).during(at, at)}
	case first < want:
		return []Fault{fault(Frames, "frame %d (%s) is shown %s from its time", first, media.FormatTime(at), media.FormatTime(out.at(first)-at)).during(at, at)}
	}
	return holdFault(ref, shownHold(out))
}

// shownHold is how long a player shows the last frame: until the file ends, whatever length its packet states.
func shownHold(out *File) time.Duration {
	return max(out.Source.Video.TimeBase.Duration(out.Index.LastHold()), out.End-out.start()-out.at(len(out.Index.Frames)-1))
}

func holdFault(ref *Reference, hold time.Duration) []Fault {
	last, end := ref.at(ref.frames()-1), ref.at(ref.frames())
	if end-last-hold <= ffmpeg.HoldSlack {
		return nil
	}
	return []Fault{fault(Frames, "the last frame (%s) is held for %s, and in the source for %s",
		media.FormatTime(last), media.FormatTime(hold), media.FormatTime(end-last)).during(last, end)}
}

// compareHold finds a video that ends early while another track goes on, which hides that from Quick.
func compareHold(ref *Reference, out *File) []Fault {
	if out.EndsWithVideo() || len(out.Index.Frames) != ref.frames() || holdFault(ref, shownHold(out)) != nil {
		return nil
	}
	// Where frames are reordered, an MP4's packet has the length of another frame, but all add up to the track's.
	var length int64
	for _, frame := range out.Index.Frames {
		length += int64(frame.Duration)
	}
	base := out.Source.Video.TimeBase
	return holdFault(ref, max(base.Duration(out.Index.LastHold()), base.Duration(length)-out.at(ref.frames()-1)))
}

func compareFormat(want, got media.Video) (faults []Fault) {
	// Each side may be rounded to an even number.
	if want.Width > 0 && math.Abs(math.Log(got.Shape()/want.Shape())) > 0.005+2/float64(min(got.Width, got.Height)) {
		faults = append(faults, fault(Metadata, "its video is shown at an aspect of %.3f:1, not %.3f:1", got.Shape(), want.Shape()))
	}
	if got.PixelFormat.Depth() < want.PixelFormat.Depth() {
		faults = append(faults, fault(Metadata, "its video has %d bits a sample, not %d", got.PixelFormat.Depth(), want.PixelFormat.Depth()))
	}
	for _, tag := range []struct{ name, want, got string }{
		{"primaries", want.Colour.Primaries, got.Colour.Primaries},
		{"transfer", want.Colour.Transfer, got.Colour.Transfer},
		{"matrix", want.Colour.Matrix, got.Colour.Matrix},
		{"range", want.Colour.Range, cmp.Or(got.Colour.Range, "tv")}, // as players take it
	} {
		if tag.want != "" && tag.got != tag.want {
			faults = append(faults, fault(Metadata, "its tag for the colour %s is %s, not %s", tag.name, cmp.Or(tag.got, "missing"), tag.want))
		}
	}
	return faults
}

func compareHDR(want media.HDR, out *File) (faults []Fault) {
	got := out.Source.Video.HDR
	differs := func(what string, present, same bool) {
		if present && !same {
			faults = append(faults, fault(Metadata, "its HDR10 %s is not the source's", what))
		} else if !present && out.FramesRead {
			faults = append(faults, fault(Metadata, "its HDR10 %s is missing", what))
		}
	}
	if want.Display != nil {
		differs("mastering display", got.Display != nil, got.Display != nil && sameDisplay(*want.Display, *got.Display))
	}
	if want.Light != nil && *want.Light != (media.Light{}) {
		differs(fmt.Sprintf("light level (%d, %d)", want.Light.MaxContent, want.Light.MaxAverage), got.Light != nil, got.Light != nil && *got.Light == *want.Light)
	}
	return faults
}

// sameDisplay allows for each codec's own fixed-point numbers.
func sameDisplay(a, b media.Display) bool {
	numbers := func(d media.Display) []float64 {
		return slices.Concat(d.Red[:], d.Green[:], d.Blue[:], d.White[:], []float64{d.MinLuminance, d.MaxLuminance})
	}
	return slices.EqualFunc(numbers(a), numbers(b), func(x, y float64) bool { return math.Abs(x-y) <= 0.0002+0.001*x })
}
