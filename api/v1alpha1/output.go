package v1alpha1

// OutputStatus is a file that was written.
type OutputStatus struct {
	// URL names it.
	URL string `json:"url"`
	// Bytes is its size, or that of a ladder's directory.
	Bytes         int64 `json:"bytes,omitempty"`
	OutputDetails `json:",inline"`
}

// OutputDetails is what only some outputs have to tell.
type OutputDetails struct {
	// SlowPath says why the source had to be decoded or copied before it could be planned.
	SlowPath string `json:"slowPath,omitempty"`
	// Hardware is the kind of device that encoded it.
	Hardware string `json:"hardware,omitempty"`
	// Scores come with the full check.
	Scores *Scores `json:"scores,omitempty"`
	// Quality comes with a targetQuality.
	Quality *QualityStatus `json:"quality,omitempty"`
	// Stream comes with a ladder.
	Stream *StreamStatus `json:"stream,omitempty"`
}

// Scores compare the pictures with the source's.
type Scores struct {
	// SSIM is over all planes and frames.
	SSIM float64 `json:"ssim"`
	// PSNR is in dB, and 100 for identical pictures.
	PSNR float64 `json:"psnr"`
	// VMAF is there where ffmpeg has libvmaf.
	VMAF *float64 `json:"vmaf,omitempty"`
}

// QualityStatus is how a targetQuality went. Each rung of a ladder counts its chunks.
type QualityStatus struct {
	// Metric is the one that was measured.
	Metric string `json:"metric"`
	// Target is the score to meet, in that metric.
	Target float64 `json:"target"`
	// Under counts the chunks that fall short of it.
	Under int `json:"under"`
	// Within counts the chunks that meet it.
	Within int `json:"within"`
	// Over counts the chunks that are better.
	Over int `json:"over"`
	// MinCRF is the lowest of the chunks' CRFs.
	MinCRF float64 `json:"minCRF"`
	// MaxCRF is the highest.
	MaxCRF float64 `json:"maxCRF"`
}

// StreamStatus is a ladder that was written.
type StreamStatus struct {
	// Manifests are the names of the output, and then of any other kind beside it.
	// +listType=atomic
	Manifests []string `json:"manifests"`
	// Directory is the name of the one beside them that holds the rest.
	Directory string `json:"directory"`
	// Renditions are the rungs, the audio and the subtitles. They are left out where there are over about 25.
	// +listType=atomic
	Renditions []Rendition `json:"renditions,omitempty"`
}

// Rendition is a rung, an audio track or subtitles.
type Rendition struct {
	// Name starts the names of its files.
	Name string `json:"name"`
	// Kind is video, audio or subtitles.
	Kind string `json:"kind"`
	// Codecs is as in RFC 6381.
	Codecs string `json:"codecs,omitempty"`
	// Width is a rung's, in pixels.
	Width int `json:"width,omitempty"`
	// Height is a rung's, in pixels.
	Height int `json:"height,omitempty"`
	// Channels is the number in its audio.
	Channels int `json:"channels,omitempty"`
	// Language is that of audio or subtitles.
	Language string `json:"language,omitempty"`
	// Segments is their number.
	Segments int `json:"segments,omitempty"`
	// Bytes is their size.
	Bytes int64 `json:"bytes,omitempty"`
	// AverageBitrate is in bits a second.
	AverageBitrate int64 `json:"averageBitrate,omitempty"`
	// PeakBitrate is the peak segment bit rate of RFC 8216.
	PeakBitrate int64 `json:"peakBitrate,omitempty"`
}
