package resource

import "headroom/internal/text/diag"

// ProbeRequest names a source.
type ProbeRequest struct {
	Source string `json:"source" minLength:"1" maxLength:"8192" doc:"A file below a root, or a URL. A relative path starts at the first root."`
}

// Probe is what a source's header says that it holds.
type Probe struct {
	Source   string            `json:"source"`
	Bytes    int64             `json:"bytes"`
	Format   string            `json:"format" doc:"The container, as ffmpeg names it."`
	Seconds  float64           `json:"seconds" doc:"It is 0 where the header states no length."`
	Bitrate  int64             `json:"bitrate" doc:"In bits a second, over all tracks."`
	Video    Video             `json:"video"`
	Tracks   []Track           `json:"tracks" doc:"All but the video."`
	Chapters int               `json:"chapters"`
	Tags     map[string]string `json:"tags,omitempty"`
	Headroom bool              `json:"headroom,omitempty" doc:"Headroom made it."`
}

// Video is the track of a source that would be encoded.
type Video struct {
	Stream      int     `json:"stream"`
	Codec       string  `json:"codec"`
	Width       int     `json:"width"`
	Height      int     `json:"height"`
	FrameRate   float64 `json:"frameRate" doc:"It is 0 where the header states none."`
	PixelFormat string  `json:"pixelFormat,omitempty"`
	HDR         bool    `json:"hdr,omitempty"`
	Interlaced  bool    `json:"interlaced,omitempty"`
}

// Track is any other.
type Track struct {
	Stream     int    `json:"stream"`
	Kind       string `json:"kind" doc:"Such as audio or subtitle."`
	Codec      string `json:"codec,omitempty"`
	Language   string `json:"language,omitempty"`
	Title      string `json:"title,omitempty"`
	Channels   int    `json:"channels,omitempty"`
	SampleRate int    `json:"sampleRate,omitempty"`
}

// Prediction is what a job is expected to come to.
type Prediction struct {
	SourceBytes int64     `json:"sourceBytes" doc:"The size of the sources that would get an output."`
	Bytes       int64     `json:"bytes" doc:"The size of those outputs."`
	MarginBytes int64     `json:"marginBytes" doc:"Two standard errors of that, from how the samples differ."`
	Seconds     float64   `json:"seconds" doc:"The time to encode them, with the machine to itself. A full verification comes on top."`
	Files       int       `json:"files" doc:"The number of sources that would get an output."`
	Sampled     int       `json:"sampled" doc:"The number that were sampled. The rest are estimated from those, by their size."`
	Skipped     int       `json:"skipped" doc:"The number that would be left alone."`
	Failures    int       `json:"failures" doc:"The number that are known to fail."`
	Message     string    `json:"message" doc:"What the figures rest on, in words."`
	Samples     []Sampled `json:"samples,omitempty"`
}

// Sampled is the prediction for one output.
type Sampled struct {
	Source      string        `json:"source"`
	Rule        string        `json:"rule,omitempty"`
	Codec       string        `json:"codec"`
	SourceBytes int64         `json:"sourceBytes"`
	Bytes       int64         `json:"bytes"`
	Seconds     float64       `json:"seconds" doc:"The time to encode it."`
	Notes       []diag.Notice `json:"notes,omitempty"`
}

// PreviewRequest asks for a frame of what a job would make.
type PreviewRequest struct {
	Request
	At *float64 `json:"at,omitempty" minimum:"0" doc:"The time in the output, in seconds. The default is a third of the way in."`
}

// Preview is one frame of a source and of a sample encode, as two images of one size.
type Preview struct {
	Source  string        `json:"source" doc:"The video. Of a folder, it is one that would be encoded."`
	Rule    string        `json:"rule,omitempty"`
	Codec   string        `json:"codec"`
	At      float64       `json:"at" doc:"The frame's time, in seconds."`
	Seconds float64       `json:"seconds" doc:"The length of the output."`
	Width   int           `json:"width"`
	Height  int           `json:"height"`
	Before  string        `json:"before" doc:"The source's frame: a PNG, as a data: URL."`
	After   string        `json:"after" doc:"The sample's frame, likewise."`
	Notes   []diag.Notice `json:"notes,omitempty"`
}
