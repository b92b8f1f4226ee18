// Package media says what a source is: its streams, and the index of its frames.
// It is plain data; package ffmpeg fills it in.
package media

import (
	"strings"
	"time"
)

// Source describes a media file.
type Source struct {
	// Format is ffmpeg's name for the demuxer.
	Format string `json:"format"`
	// Start is the time on the file's clock that players show as zero.
	Start time.Duration `json:"start_ns"`
	Video Video         `json:"video"`
	// Tracks are all the other streams.
	Tracks   []Track `json:"tracks"`
	Chapters int     `json:"chapters,omitempty"`
	// ChapterList has an entry for each, except in a version 1 plan.
	ChapterList []Chapter `json:"chapter_list,omitempty"`
	// Untitled lists the chapters that have no title.
	Untitled []int `json:"untitled,omitempty"`
	// Tags names the file's own tags.
	Tags []string `json:"tags,omitempty"`
	// TagValues has the text of each, except in a version 1 plan.
	TagValues map[string]string `json:"tag_values,omitempty"`
	// Deep says that some stream shows what it is only far into the file, so ffmpeg must look further than it would.
	Deep bool `json:"deep,omitempty"`
	// Damage is the first fault found in the container, if any.
	Damage *Damage `json:"damage,omitempty"`
	// Range is set where only some of the video is wanted.
	Range *Range `json:"range,omitempty"`
	// Numbers is set where this describes a copy of the user's file. It gives each stream's number in that file.
	Numbers []int `json:"numbers,omitempty"`
}

// Range is some frames of a video, by their times on the file's clock.
type Range struct {
	From time.Duration `json:"from_ns"`
	To   time.Duration `json:"to_ns"`
	// Seek, if set, is a place well before them from which they can be decoded.
	Seek *time.Duration `json:"seek_ns,omitempty"`
}

// Chapter is a named stretch of a file.
type Chapter struct {
	// Start and End are on the file's clock.
	Start time.Duration `json:"start_ns"`
	End   time.Duration `json:"end_ns"`
	Title string        `json:"title,omitempty"`
}

// Number is the number that the user knows a stream by.
func (s Source) Number(stream int) int {
	if stream < len(s.Numbers) {
		return s.Numbers[stream]
	}
	return stream
}

// Tag is the text of one of the file's tags, whose name may be in any case.
func (s Source) Tag(name string) string {
	for _, own := range s.Tags {
		if strings.EqualFold(own, name) {
			return s.TagValues[own]
		}
	}
	return ""
}

// Broadcast reports whether the file is an MPEG transport or program stream, which can start and stop anywhere.
func (s Source) Broadcast() bool { return s.Format == "mpegts" || s.Format == "mpeg" }

// HidesOrder reports whether the video's frames are reordered, and neither the container nor the
// codec's parser says how. ffmpeg can work that out for older codecs only.
func (s Source) HidesOrder() bool {
	return (s.Format == "avi" || s.Format == "asf") && (s.Video.Codec == "h264" || s.Video.Codec == "hevc") && s.Video.Reordered
}

// Damage is a place where a source cannot be read whole.
type Damage struct {
	// At is on the file's clock.
	At time.Duration `json:"at_ns"`
	// Words are ffmpeg's, or say how the file falls short of its header.
	Words string `json:"words"`
}
