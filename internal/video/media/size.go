package media

import (
	"cmp"
	"math"
)

// Size is a picture's, in pixels, and the shape of those.
type Size struct {
	Width       int      `json:"width"`
	Height      int      `json:"height"`
	PixelAspect Rational `json:"pixel_aspect"`
}

// Picture is the size that the video has after the crop and the user's filter.
func (v Video) Picture() Size { return cmp.Or(v.Filtered, v.Cropped()) }

// Coded is the size that the video is stored at, before it is turned upright.
func (v Video) Coded() Size {
	size := Size{v.Width, v.Height, v.PixelAspect}
	if v.Turned {
		return size.turned()
	}
	return size
}

// HighDefinition reports whether players take an untagged picture of this size for BT.709.
func (s Size) HighDefinition() bool { return s.Width >= 1280 || s.Height > 576 }

// Shape is the width of the source's picture as shown, over its height.
func (v Video) Shape() float64 { return Size{v.Width, v.Height, v.PixelAspect}.Shape() }

// Shape is the width as shown, over the height.
func (s Size) Shape() float64 {
	return float64(s.Width) / float64(s.Height) * cmp.Or(s.PixelAspect.Float(), 1)
}

// sides are the height in pixels, or the width of a picture that stands upright, and how many times as long the other is shown.
func (s Size) sides() (short int, stretch float64) {
	if s.Shape() < 1 {
		return s.Width, 1 / s.Shape()
	}
	return s.Height, s.Shape()
}

// excess is how many times wider than 16:9 a picture is. It is 1 for any that is not, or only by rounding, as 854x480 is.
func (s Size) excess() float64 {
	if _, stretch := s.sides(); stretch > 1.01*16/9 {
		return stretch * 9 / 16
	}
	return 1
}

// Side is the number that a picture is known by, as in 720p: the short side of the least 16:9 box that holds it.
func (s Size) Side() int {
	short, _ := s.sides()
	return int(math.Round(float64(short) * s.excess()))
}

// ShrunkTo is the even size that has this Side and the same shape. Its pixels are square, unless that
// would take more of them than s has.
func (s Size) ShrunkTo(side int) Size {
	even := func(pixels float64) int { return max(2, 2*int(math.Round(pixels/2))) }
	whole, stretch := s.sides()
	short := max(2, float64(side)/s.excess())
	if s.excess() > 1 && side >= s.Side()&^1 { // which was rounded
		short = float64(whole)
	}
	wanted := Size{even(short * stretch), even(short), Rational{1, 1}}
	if s.Shape() < 1 {
		wanted.Width, wanted.Height = wanted.Height, wanted.Width
	}
	fitted := Size{min(wanted.Width, max(2, s.Width&^1)), min(wanted.Height, max(2, s.Height&^1)), wanted.PixelAspect}
	if wanted.Width-fitted.Width > 2 || wanted.Height-fitted.Height > 2 {
		fitted.PixelAspect = Rational{int64(wanted.Width * fitted.Height), int64(wanted.Height * fitted.Width)}.Times(1)
	}
	return fitted
}
