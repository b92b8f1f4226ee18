package media

import "fmt"

// Area is a part of an upright frame, in pixels.
type Area struct {
	Width  int `json:"width"`
	Height int `json:"height"`
	X      int `json:"x"`
	Y      int `json:"y"`
}

// String is in the order of ffmpeg's crop filter.
func (a Area) String() string { return fmt.Sprintf("%d:%d:%d:%d", a.Width, a.Height, a.X, a.Y) }

// Whole is all of a frame.
func (v Video) Whole() Area { return Area{Width: v.Width, Height: v.Height} }

// Crops reports whether a part of the frame is cut off.
func (v Video) Crops() bool { return v.Crop != Area{} && v.Crop != v.Whole() }

// Cropped is the size of what the crop keeps.
func (v Video) Cropped() Size {
	if v.Crops() {
		return Size{v.Crop.Width, v.Crop.Height, v.PixelAspect}
	}
	return Size{v.Width, v.Height, v.PixelAspect}
}
