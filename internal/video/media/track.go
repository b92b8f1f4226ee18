package media

import (
	"slices"
	"time"
)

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
	// Late is a stream that begins further into the file than ffmpeg looks for streams.
	Late Kind = "that starts late"
	// Derived is a data track that only restates what else is in the file: chapters, a timecode, streaming hints.
	Derived Kind = "derived data"
)

// Track is a stream other than the transcoded video.
type Track struct {
	Stream   int    `json:"stream"`
	Kind     Kind   `json:"kind"`
	Codec    string `json:"codec"`
	Channels int    `json:"channels,omitempty"`
	Layout   string `json:"layout,omitempty"`
	Packets  int    `json:"packets"`
	Bytes    int64  `json:"bytes,omitempty"`
	// Overlaps, in a version 1 plan, says that two subtitles are shown at once.
	Overlaps bool `json:"overlaps,omitempty"`
	// SampleRate is in hertz.
	SampleRate int `json:"sample_rate,omitempty"`
	// Undecodable marks audio that this ffmpeg has no decoder for.
	Undecodable bool `json:"undecodable,omitempty"`
	// Delay is the priming that the header of Opus states.
	Delay time.Duration `json:"delay_ns,omitempty"`
	// Elsewhere marks a stream of a broadcast that belongs to another programme than the video.
	Elsewhere bool `json:"elsewhere,omitempty"`
	// Early is how long before the start of the file the first packet of audio lies, hidden by an edit list.
	Early time.Duration `json:"early_ns,omitempty"`
	// TurnedDown is by how many decibels an encode of audio is quieter than its source. Only the encode finds that out.
	TurnedDown float64 `json:"-"`
	// File is the name of a subtitle file that is added as a track, whose Stream is then none of the source's.
	// Contents has its packets, as Matroska, once it has been read.
	File     string `json:"file,omitempty"`
	Contents string `json:"-"`
	// Levelled is set where an encode has brought audio to a loudness.
	Levelled *Levelling `json:"-"`
	// Begin is when the first packet starts, and End when the last one ends, on the file's clock.
	Begin  time.Duration `json:"begin_ns,omitempty"`
	End    time.Duration `json:"end_ns"`
	Labels Labels        `json:"labels"`
	// Gaps are those of audio, in order. Only a probe has them.
	Gaps []Gap `json:"-"`
}

// Gap is a time on the file's clock for which a track has nothing. Packets and Bytes count what comes before it.
type Gap struct {
	From, To time.Duration
	Packets  int
	Bytes    int64
}

// Worded reports whether the track is subtitles of text, and not of pictures.
func (t Track) Worded() bool {
	return slices.Contains([]string{"subrip", "ass", "ssa", "mov_text", "webvtt", "text", MatroskaWebVTT}, t.Codec)
}

// Labels are what a player shows of a stream, and how it picks one.
type Labels struct {
	Language     string   `json:"language,omitempty"`
	Title        string   `json:"title,omitempty"`
	Dispositions []string `json:"dispositions,omitempty"`
	// Tags are the others, apart from those that describe the coded stream itself.
	Tags map[string]string `json:"tags,omitempty"`
}
