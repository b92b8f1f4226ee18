// Package outcome is what a finished output comes to. The engine fills it in, and a pod's report, a Transcode's status
// and the command line carry the same value.
//
// +kubebuilder:object:generate=true
package outcome

import (
	"slices"
	"strconv"
	"time"

	"headroom/internal/video/codec"
)

// Summary is one output in figures. Its JSON is that of a pod's report.
type Summary struct {
	Codec  string `json:"codec,omitempty"`
	Frames int    `json:"frames,omitempty"`
	Chunks int    `json:"chunks,omitempty"`
	// Reused counts the chunks that an earlier run left.
	Reused      int           `json:"reused,omitempty"`
	Duration    time.Duration `json:"duration_ns,omitempty"`
	SourceBytes int64         `json:"source_bytes,omitempty"`
	Bytes       int64         `json:"bytes,omitempty"`
	Details     Details       `json:"details,omitzero"`
}

// Details is what only some outputs have to tell.
type Details struct {
	// SlowPath says why the source had to be decoded or copied before it could be planned.
	SlowPath string `json:"slowPath,omitempty"`
	// Hardware is the kind of device that encoded it.
	Hardware string `json:"hardware,omitempty"`
	// Scores come with the full check.
	Scores *Scores `json:"scores,omitempty"`
	// Quality comes with a targetQuality.
	Quality *Quality `json:"quality,omitempty"`
	// Stream comes with a ladder.
	Stream *Stream `json:"stream,omitempty"`
	// Previews come with a poster or sprites.
	Previews *Previews `json:"previews,omitempty"`
}

// Previews are the pictures that were written beside an output. Like a Stream, it has names and no paths.
type Previews struct {
	// Poster is a JPEG of one frame.
	Poster string `json:"poster,omitempty"`
	// Sprites is the WebVTT that says which thumbnail stands for which time.
	Sprites string `json:"sprites,omitempty"`
	// Sheets are the JPEGs that hold the thumbnails.
	// +listType=atomic
	Sheets []string `json:"sheets,omitempty"`
}

// Names lists the files, with the WebVTT after the sheets that it refers to. Nil has none.
func (p *Previews) Names() []string {
	if p == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(p.Sheets, []string{p.Sprites, p.Poster}), func(name string) bool { return name == "" })
}

// Scores compare the frames with the source's.
type Scores struct {
	// SSIM is over all planes and frames.
	SSIM float64 `json:"ssim"`
	// PSNR is in dB, and 100 for identical frames.
	PSNR float64 `json:"psnr"`
	// VMAF is there where ffmpeg has libvmaf.
	VMAF *float64 `json:"vmaf,omitempty"`
}

// Quality is how a targetQuality went. Each rung of a ladder counts its chunks.
type Quality struct {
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
	// Chunks has each one's score. A status leaves them out where there are over about 250.
	// +listType=atomic
	Chunks []ScoredChunk `json:"chunks,omitempty"`
}

// ScoredChunk is one rendition of one chunk.
type ScoredChunk struct {
	// FirstFrame counts from 0.
	FirstFrame int `json:"firstFrame"`
	// Frames is their number.
	Frames int `json:"frames"`
	// Rendition is empty unless there is a ladder.
	Rendition string `json:"rendition,omitempty"`
	// CRF is the one that it was encoded at.
	CRF float64 `json:"crf"`
	// Score is what that came to.
	Score float64 `json:"score"`
}

// Goal is the target, in its metric.
func (q *Quality) Goal() codec.Quality { return codec.Quality{Metric: q.Metric, Score: q.Target} }

// Add counts a chunk.
func (q *Quality) Add(c ScoredChunk) {
	switch low, high := q.Goal().Range(); {
	case c.Score < low:
		q.Under++
	case c.Score > high:
		q.Over++
	default:
		q.Within++
	}
	if len(q.Chunks) == 0 {
		q.MinCRF = c.CRF
	}
	c.Score, _ = strconv.ParseFloat(strconv.FormatFloat(c.Score, 'g', 4, 64), 64) // the rest is noise, and would fill a pod's report
	q.MinCRF, q.MaxCRF, q.Chunks = min(q.MinCRF, c.CRF), max(q.MaxCRF, c.CRF), append(q.Chunks, c)
}

// Stream is a ladder that was written. It has names and no paths, since a pod and its user know one directory by different ones.
type Stream struct {
	// Manifests are the names of the output, and then of any other kind beside it.
	// +listType=atomic
	Manifests []string `json:"manifests"`
	// Directory is the name of the one beside them that holds the rest.
	Directory string `json:"directory"`
	// Renditions are the rungs, the audio and the subtitles. A status leaves them out where there are over about 100.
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
