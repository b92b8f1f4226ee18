package v1alpha1

import (
	"time"

	"headroom/internal/encode/outcome"
)

// OutputStatus is a file that was written.
type OutputStatus struct {
	// URL names it.
	URL string `json:"url"`
	// Bytes is its size, or that of a ladder's directory.
	Bytes           int64 `json:"bytes,omitempty"`
	outcome.Details `json:",inline"`
}

// VideoStatus is the plan in figures.
type VideoStatus struct {
	// Codec is the format being written.
	Codec  string `json:"codec,omitempty"`
	Frames int64  `json:"frames,omitempty"`
	Chunks int64  `json:"chunks,omitempty"`
	// ChunksReused counts those that an earlier run left.
	ChunksReused   int64 `json:"chunksReused,omitempty"`
	DurationMillis int64 `json:"durationMillis,omitempty"`
	SourceBytes    int64 `json:"sourceBytes,omitempty"`
}

// NewVideoStatus takes what planning knows of a summary.
func NewVideoStatus(s outcome.Summary) VideoStatus {
	return VideoStatus{s.Codec, int64(s.Frames), int64(s.Chunks), int64(s.Reused), s.Duration.Milliseconds(), s.SourceBytes}
}

// Summary is the inverse of NewVideoStatus, with the output's figures once there is one.
func (s *TranscodeStatus) Summary() outcome.Summary {
	v := s.Video
	summary := outcome.Summary{
		Codec: v.Codec, Frames: int(v.Frames), Chunks: int(v.Chunks), Reused: int(v.ChunksReused),
		Duration: time.Duration(v.DurationMillis) * time.Millisecond, SourceBytes: v.SourceBytes,
	}
	if len(s.Outputs) > 0 {
		summary.Bytes, summary.Details = s.Outputs[0].Bytes, s.Outputs[0].Details
	}
	return summary
}
