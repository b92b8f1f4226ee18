package media

import "strings"

// Video is the stream that is transcoded: the largest moving picture in the file.
type Video struct {
	Stream int    `json:"stream"`
	Codec  string `json:"codec"`
	// Width, Height and PixelAspect are those of the picture turned upright. Turned says that this swapped its sides.
	Width       int      `json:"width"`
	Height      int      `json:"height"`
	PixelAspect Rational `json:"pixel_aspect"`
	Turned      bool     `json:"turned,omitempty"`
	// Reversed says that it put the coded lines in the opposite order.
	Reversed    bool        `json:"reversed,omitempty"`
	PixelFormat PixelFormat `json:"pixel_format"`
	TimeBase    Rational    `json:"time_base"`
	FrameRate   Rational    `json:"frame_rate"`
	// Reordered says that frames are stored in another order than they are shown.
	Reordered  bool   `json:"reordered"`
	FieldOrder string `json:"field_order,omitempty"`
	// Flagged says which frames of an interlaced video carry the flag. It is empty where the first ones do.
	Flagged Flagged `json:"flagged,omitempty"`
	Colour  Colour  `json:"colour"`
	HDR     HDR     `json:"hdr"`
	Labels  Labels  `json:"labels"`
	// Captions says that the pictures carry closed captions.
	Captions bool `json:"captions,omitempty"`
	// Extras names what else the container says of the picture, such as a crop.
	Extras []string `json:"extras,omitempty"`
	// Crop is the part that is kept, if the recipe has a crop. Bars is set where that is auto.
	Crop Area `json:"crop,omitzero"`
	Bars Bars `json:"bars,omitzero"`
	// Filtered is the size that the user's filter makes of that.
	Filtered Size `json:"filtered,omitzero"`
	// Surveyed says that the size and the interlacing come from decoding every frame, because they change midway.
	Surveyed bool `json:"surveyed,omitempty"`
	// Reshapes are the places where a surveyed video takes another shape than the one it has for longest, or returns to that.
	Reshapes []Reshape `json:"reshapes,omitempty"`
	// Codings are the parts of a surveyed video, if they differ in colour tags or pixel format.
	Codings []Coding `json:"codings,omitempty"`
	// Opaque says that every pixel was found to be so, and Translucent that one was not. Most videos are not searched.
	Opaque      bool `json:"opaque,omitempty"`
	Translucent bool `json:"translucent,omitempty"`
}

// Transparent reports whether the picture may have a transparency.
func (v Video) Transparent() bool { return v.Translucent || v.PixelFormat.Alpha() && !v.Opaque }

// FieldsMoved reports whether turning the picture upright takes its fields out of their lines.
func (v Video) FieldsMoved() bool { return v.Interlaced() && (v.Turned || v.Reversed) }

// Flagged is how many of a video's frames say that they are interlaced.
type Flagged string

// The values of Flagged.
const (
	// NoFrames leaves it to the container to say so.
	NoFrames Flagged = "none"
	// FewFrames is under a tenth.
	FewFrames  Flagged = "few"
	SomeFrames Flagged = "some"
)

// Interlaced reports whether any frame holds two fields.
func (v Video) Interlaced() bool { return v.FieldOrder != "" && v.FieldOrder != "progressive" }

// TopFieldFirst reports whether an interlaced video shows its top field first. ffmpeg writes that as tt or tb.
func (v Video) TopFieldFirst() bool { return strings.HasPrefix(v.FieldOrder, "t") }
