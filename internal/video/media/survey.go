package media

import (
	"math"
	"slices"
	"time"
)

// ShapeTolerance is the part by which two aspect ratios may differ and be one, as those of 704 and 720 samples a line do.
const ShapeTolerance = 0.025

// Reshape is a change of the aspect ratio that a picture is shown at.
type Reshape struct {
	// At is the time of the first such frame, on the file's clock.
	At    time.Duration `json:"at_ns"`
	Shape float64       `json:"shape"`
}

// Survey gathers what the decoder says of each frame. Add them in the order shown.
type Survey struct {
	runs               []sizeRun
	frames, interlaced int
	fieldOrder         string
}

// sizeRun is frames of one size and coding that follow each other.
type sizeRun struct {
	Size
	at     time.Duration
	frames int
	colour Colour
	format PixelFormat
}

// Add records a frame, as it is coded. Its field order is empty if it is progressive.
func (s *Survey) Add(c Coding, size Size, fieldOrder string) {
	if last := len(s.runs) - 1; last < 0 || s.runs[last].Size != size || s.runs[last].colour != c.Colour || s.runs[last].format != c.PixelFormat {
		s.runs = append(s.runs, sizeRun{Size: size, at: c.At, colour: c.Colour, format: c.PixelFormat})
	}
	s.runs[len(s.runs)-1].frames++
	if s.frames++; fieldOrder != "" {
		if s.interlaced++; s.fieldOrder == "" {
			s.fieldOrder = fieldOrder
		}
	}
}

// Apply makes a video's description one of all its frames. It takes the shape that most of them have, at its largest.
func (s *Survey) Apply(v *Video) {
	if v.Surveyed = true; s.frames == 0 {
		return
	}
	switch {
	case s.interlaced == s.frames:
		v.FieldOrder, v.Flagged = s.fieldOrder, ""
	case 10*s.interlaced >= s.frames:
		v.FieldOrder, v.Flagged = s.fieldOrder, SomeFrames
	case s.interlaced > 0:
		v.FieldOrder, v.Flagged = s.fieldOrder, FewFrames
	}
	runs := slices.Clone(s.runs)
	for i := range runs {
		if v.Turned {
			runs[i].Size = runs[i].turned()
		}
	}
	best := usualSize(runs)
	v.Width, v.Height, v.PixelAspect, v.Reshapes = best.Width, best.Height, best.PixelAspect, nil
	s.applyCodings(v)
	shown := best.Shape()
	for _, r := range runs {
		shape := r.Shape()
		if sameShape(shape, best.Shape()) {
			shape = best.Shape()
		}
		if !sameShape(shape, shown) {
			shown, v.Reshapes = shape, append(v.Reshapes, Reshape{r.at, shape})
		}
	}
}

func usualSize(runs []sizeRun) (best Size) {
	frames := map[Size]int{}
	for _, r := range runs {
		frames[r.Size] += r.frames
	}
	most := 0
	for _, r := range runs {
		alike := 0
		for size, n := range frames {
			if sameShape(size.Shape(), r.Shape()) {
				alike += n
			}
		}
		if alike > most || alike == most && sameShape(r.Shape(), best.Shape()) && r.Width*r.Height > best.Width*best.Height {
			best, most = r.Size, alike
		}
	}
	return best
}

func sameShape(a, b float64) bool { return math.Abs(a/b-1) <= ShapeTolerance }

func (s Size) turned() Size {
	return Size{s.Height, s.Width, Rational{s.PixelAspect.Den, s.PixelAspect.Num}}
}
