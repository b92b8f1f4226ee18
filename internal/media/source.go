// Package media says what a source is: its streams, and the index of its frames.
// It is plain data; package ffmpeg fills it in.
package media

import "time"

// Identity tells one state of a source from another without reading it.
type Identity struct {
	Size int64 `json:"size"`
	// Revision changes with the content: a file's modification time, or an object's ETag.
	Revision string `json:"revision"`
}

// Source describes a media file.
type Source struct {
	// Format is ffmpeg's name for the demuxer.
	Format string `json:"format"`
	// Start is the time on the file's clock that players show as zero.
	Start time.Duration `json:"start_ns"`
	Video Video         `json:"video"`
	// Tracks are all the other streams.
	Tracks []Track `json:"tracks"`
}

// Video is the stream that is transcoded: the largest moving picture in the file.
type Video struct {
	Stream int    `json:"stream"`
	Codec  string `json:"codec"`
	// Width, Height and PixelAspect are those of the picture turned upright.
	Width       int         `json:"width"`
	Height      int         `json:"height"`
	PixelAspect Rational    `json:"pixel_aspect"`
	PixelFormat PixelFormat `json:"pixel_format"`
	TimeBase    Rational    `json:"time_base"`
	FrameRate   Rational    `json:"frame_rate"`
	// Reordered says that frames are stored in another order than they are shown.
	Reordered  bool   `json:"reordered"`
	FieldOrder string `json:"field_order,omitempty"`
	Colour     Colour `json:"colour"`
	HDR        HDR    `json:"hdr"`
	Labels     Labels `json:"labels"`
}

// Interlaced reports whether each frame holds two fields.
func (v Video) Interlaced() bool { return v.FieldOrder != "" && v.FieldOrder != "progressive" }

// Kind is what a track holds.
type Kind string

// The kinds of track.
const (
	Audio      Kind = "audio"
	Subtitle   Kind = "subtitle"
	Attachment Kind = "attachment"
	CoverArt   Kind = "cover art"
	OtherVideo Kind = "video"
	Data       Kind = "data"
)

// Track is a stream other than the transcoded video.
type Track struct {
	Stream   int    `json:"stream"`
	Kind     Kind   `json:"kind"`
	Codec    string `json:"codec"`
	Channels int    `json:"channels,omitempty"`
	Layout   string `json:"layout,omitempty"`
	Packets  int    `json:"packets"`
	// End is when the last packet ends, on the file's clock.
	End    time.Duration `json:"end_ns"`
	Labels Labels        `json:"labels"`
}

// Labels are what a player shows of a stream, and how it picks one.
type Labels struct {
	Language     string   `json:"language,omitempty"`
	Title        string   `json:"title,omitempty"`
	Dispositions []string `json:"dispositions,omitempty"`
}
