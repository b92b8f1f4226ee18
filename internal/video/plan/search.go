package plan

import (
	"math"
	"slices"

	"headroom/internal/video/codec"
)

// Search looks for the CRF at which one rendition of a chunk meets a quality. Probes of a part of the
// chunk bring it near, and give the slope of the score. The scores of the whole chunk then correct it.
type Search struct {
	codec  *codec.Codec
	target codec.Quality
	// slope is the decibels that a step of CRF costs.
	slope float64
	// bias is what the CRFs of other chunks came to over those that their probes foresaw.
	bias float64
	// tries are of the same frames, so that they can be compared.
	tries []codec.Scored
	// CRF is the one to try next.
	CRF float64
}

// Lesson is what the chunks that are done tell of the others, in one rendition. The zero value has learned nothing.
type Lesson struct {
	// crfs are those that met the target, and misses how far each was from what its probe foresaw.
	crfs, misses []float64
}

// Learn takes a finished chunk. probed is 0 where it had no probe.
func (l *Lesson) Learn(target codec.Quality, final codec.Scored, probed float64) {
	if !target.Meets(final.Score) { // a still, or one under a cap, is like no other
		return
	}
	if l.crfs = append(l.crfs, final.CRF); probed > 0 {
		l.misses = append(l.misses, final.CRF-probed)
	}
}

// Teachers is how many of so many chunks are encoded first, for the others to learn from.
func (p *Plan) Teachers() int {
	workers := max(1, p.Workers)
	if count := ceilDiv(4, workers) * workers; len(p.Tasks) >= 3*count {
		return count
	}
	return 0
}

func median(values []float64) float64 {
	values = slices.Sorted(slices.Values(values))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// NewSearch starts from what the other chunks came to, or else from the encoder's default.
func NewSearch(c *codec.Codec, target codec.Quality, lesson Lesson) *Search {
	s := &Search{codec: c, target: target, slope: c.DecibelsPerCRF, CRF: c.DefaultCRF}
	if target.Metric == codec.VMAF { // which falls faster than the others, from about 96 at the default CRF
		s.slope *= 1.4
		s.CRF = s.rounded(s.CRF + (target.Decibels(96)-target.Decibels(target.Score))/s.slope)
	}
	if len(lesson.crfs) > 0 {
		s.CRF = s.rounded(median(lesson.crfs))
	}
	if len(lesson.misses) > 1 {
		s.bias = median(lesson.misses)
	}
	return s
}

func (s *Search) grain() float64 {
	if s.codec.WholeCRF {
		return 1
	}
	return 10
}

func (s *Search) rounded(crf float64) float64 {
	return math.Round(min(max(crf, s.codec.SearchedCRFs[0]), s.codec.SearchedCRFs[1])*s.grain()) / s.grain()
}

// Probed takes the score of a probe at CRF, and reports whether another would tell little more.
func (s *Search) Probed(score float64) (near bool) {
	const nearDecibels = 2
	before := s.CRF
	s.step(score)
	return math.Abs(s.CRF-before)*s.slope < nearDecibels
}

// Widen says that the probes are over, and gives the CRF that they foresaw. The scores from now on are those of the whole chunk.
func (s *Search) Widen() (probed float64) {
	probed, s.CRF, s.tries = s.CRF, s.rounded(s.CRF+s.bias), nil
	return probed
}

// Encoded takes the score of the whole chunk at CRF, and reports whether that is the last word: it meets
// the target, or no other CRF would.
func (s *Search) Encoded(score float64) (settled bool) {
	before := s.CRF
	// A VMAF is estimated from some of the frames, so it has to be well within the range.
	margin := 1.0
	if s.target.Metric == codec.VMAF {
		margin = 0.6
	}
	if !s.target.Meets(s.target.Score + (score-s.target.Score)/margin) {
		s.step(score)
	}
	return s.CRF == before
}

func (s *Search) step(score float64) {
	c, decibels := s.codec, s.target.Decibels
	excess := decibels(score) - decibels(s.target.Score)
	if n := len(s.tries); n > 0 && s.tries[n-1].CRF != s.CRF {
		last := s.tries[n-1]
		slope := (decibels(last.Score) - decibels(score)) / (s.CRF - last.CRF)
		if excess < 0 && last.CRF-s.CRF >= 2 && slope < c.DecibelsPerCRF/20 {
			return // a cap on the bitrate holds the score down
		}
		s.slope = min(max(slope, c.DecibelsPerCRF/5), c.DecibelsPerCRF*3)
	}
	s.tries = append(s.tries, codec.Scored{CRF: s.CRF, Score: score})
	// The answer lies between the highest CRF that was too good and the lowest that was too poor.
	low, high := c.SearchedCRFs[0], c.SearchedCRFs[1]
	for _, try := range s.tries {
		if try.Score > s.target.Score {
			low = max(low, try.CRF)
		} else {
			high = min(high, try.CRF)
		}
	}
	grain, stride := s.grain(), c.MaxCRF/4
	next := math.Round(min(max(s.CRF+min(max(excess/s.slope, -stride), stride), low), high)*grain) / grain
	if next != s.CRF && slices.ContainsFunc(s.tries, func(try codec.Scored) bool { return try.CRF == next }) {
		next = math.Floor((low+high)/2*grain) / grain
	}
	s.CRF = next
}

// probe is the part of a task that a Search tries first, or nil where the task is hardly longer. A VMAF has none:
// it says so much of the CRF that the first guess is as near as a probe.
func (p *Plan) probe(cutter *cutter, t Task) *Task {
	const shortest = 29
	frames := max(shortest, t.Frames/8)
	if 3*frames > t.Frames || p.Job.Recipe.Video.Quality.Named().Metric == codec.VMAF {
		return nil
	}
	probe := p.task(cutter, t.First+(t.Frames-frames)/2, frames, t.Rates)
	probe.Calm = t.Calm
	return &probe
}
