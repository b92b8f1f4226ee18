package encodecmd

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"headroom/internal/cli/show"
	"headroom/internal/encode/outcome"
	"headroom/internal/video/codec"
	"headroom/internal/video/plan"
)

// stream is a ladder in encode's JSON document.
type stream struct {
	Manifests  []string    `json:"manifests"`
	Directory  string      `json:"directory"`
	Renditions []rendition `json:"renditions"`
}

type rendition struct {
	Name string `json:"name"`
	// Kind is video, audio or subtitles.
	Kind     string `json:"kind"`
	Codecs   string `json:"codecs,omitempty"`
	Width    int    `json:"width,omitempty"`
	Height   int    `json:"height,omitempty"`
	Channels int    `json:"channels,omitempty"`
	Language string `json:"language,omitempty"`
	Segments int    `json:"segments"`
	Bytes    int64  `json:"bytes"`
	// Bitrates are in bits a second.
	AverageBitrate int64 `json:"average_bitrate"`
	PeakBitrate    int64 `json:"peak_bitrate"`
}

// newStream puts the names of a ladder's files beside its output, whose own name may differ from the one in a pod.
func newStream(output string, made *outcome.Stream) *stream {
	if made == nil || len(made.Manifests) == 0 {
		return nil
	}
	s := &stream{
		Manifests: []string{output}, Directory: output[:strings.LastIndexAny(output, "/"+string(filepath.Separator))+1] + made.Directory,
		Renditions: show.Mapped(made.Renditions, func(r outcome.Rendition) rendition { return rendition(r) }),
	}
	for _, other := range made.Manifests[1:] {
		s.Manifests = append(s.Manifests, strings.TrimSuffix(output, filepath.Ext(output))+filepath.Ext(other))
	}
	return s
}

func (s *stream) print(w io.Writer) {
	if s == nil {
		return
	}
	rows := show.Figures(4, 6, "Rendition", "Holds", "Codec", "Average", "Peak", "Size")
	for _, r := range s.Renditions {
		holds := strings.TrimSpace(r.Language + " " + plan.MixLayout(r.Channels))
		row := []any{r.Name, holds, r.Codecs, show.Bitrate(r.AverageBitrate), show.Bitrate(r.PeakBitrate), show.Size(r.Bytes)}
		if r.Width > 0 {
			row[1] = fmt.Sprintf("%dx%d", r.Width, r.Height)
		} else if r.Codecs == "" {
			row[2], row[3], row[4] = "WebVTT", "", ""
		}
		rows.Add(row...)
	}
	if rows.Length() > 0 {
		fmt.Fprintln(w, rows.Render())
	}
	for _, other := range s.Manifests[1:] {
		fmt.Fprintln(w, show.Printable(other+" lists the same segments"))
	}
}

// quality is how --target-quality went.
type quality struct {
	Metric string  `json:"metric"`
	Target float64 `json:"target"`
	// A score from Low to High meets it. Under, Within and Over count the chunks.
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	Under  int     `json:"under"`
	Within int     `json:"within"`
	Over   int     `json:"over"`
	MinCRF float64 `json:"min_crf"`
	MaxCRF float64 `json:"max_crf"`
	// Chunks are left out by a cluster where there are over about 250.
	Chunks []scoredChunk `json:"chunks,omitempty"`
}

type scoredChunk struct {
	FirstFrame int     `json:"first_frame"`
	Frames     int     `json:"frames"`
	Rendition  string  `json:"rendition,omitempty"`
	CRF        float64 `json:"crf"`
	Score      float64 `json:"score"`
}

func newQuality(met *outcome.Quality) *quality {
	if met == nil {
		return nil
	}
	low, high := met.Goal().Range()
	chunks := show.Mapped(met.Chunks, func(c outcome.ScoredChunk) scoredChunk { return scoredChunk(c) })
	return &quality{met.Metric, met.Target, low, high, met.Under, met.Within, met.Over, met.MinCRF, met.MaxCRF, chunks}
}

func (q *quality) target() codec.Quality { return codec.Quality{Metric: q.Metric, Score: q.Target} }

func (q *quality) String() string {
	text := fmt.Sprintf("%s in %d of %d", q.target(), q.Within, q.Under+q.Within+q.Over)
	if q.Over > 0 {
		text += fmt.Sprintf(" and better in %d", q.Over)
	}
	return text + fmt.Sprintf(" at CRF %g to %g", q.MinCRF, q.MaxCRF)
}
