package plan

import (
	"cmp"
	"math"
	"slices"

	"headroom/internal/video/codec"
)

const (
	// unevenness is the most that a chunk's size is pushed from its fair share so that others need not be encoded again: about 2 CRF.
	unevenness = 1.3
	// corrections is the most rounds in which chunks are encoded again.
	corrections = 6
	// leastSecondPass is in bits a second. x264 and x265 count in whole kilobits.
	leastSecondPass = 30_000
)

// Steering chooses the chunks' rates, round by round, until the video meets a budget. It looks for one quality for
// the whole video, so that the bits go to the hard scenes. Its choices follow from the sizes alone, so a resumed
// run, and every machine of a team, arrives at the same ones.
//
// A chunk's rate is a CRF, a bitrate for the encoder's second pass with a CRF to fall back on, or, in a plan without
// estimates, a bare bitrate.
type Steering struct {
	plan   *Plan
	codec  *codec.Codec
	chunks []steered
	// crf is that of the estimates.
	crf float64
	// Budget may be changed between rounds.
	Budget Budget
	// secondPass is the highest bitrate that a second pass is given.
	secondPass float64
	// uniform gives all chunks the same bare bitrate.
	uniform bool
	// seen has the state after each round that left every chunk encoded.
	seen      [][]attempt
	corrected int
}

type steered struct {
	seconds float64
	// estimate is the bytes of the cheap pass. Without one it is the length.
	estimate float64
	// attempts end with the one that stands.
	attempts []attempt
}

type attempt struct {
	rate  codec.Rate
	bytes float64
}

// Round has the rate for each chunk to encode next, by its number.
type Round map[int]codec.Rate

// Steer starts on a budget, with the sizes of the chunks' estimates if the plan has those.
func (p *Plan) Steer(c *codec.Codec, budget Budget, estimates []int64) *Steering {
	s := &Steering{plan: p, codec: c, crf: p.estimateCRF(c), Budget: budget, chunks: make([]steered, len(p.Tasks))}
	for i, t := range p.Tasks {
		seconds := max(1e-3, (p.At(t.First+t.Frames) - p.At(t.First)).Seconds())
		if s.chunks[i] = (steered{seconds: seconds, estimate: seconds}); p.Estimates {
			s.chunks[i].estimate = float64(max(1, estimates[i]))
		}
	}
	if width, height := OutputSize(p.video(), p.Source.Video); p.Estimates {
		s.secondPass = c.SecondPassLimit(width*height, min(p.fps(), cmp.Or(p.StatedRate().Float(), p.fps())))
	}
	return s
}

// Reencoded says that a chunk was encoded again from other pictures, and came to so many bytes. Its earlier sizes mean nothing.
func (s *Steering) Reencoded(i int, bytes int64) {
	c := &s.chunks[i]
	c.attempts, s.seen, s.corrected = []attempt{{c.last().rate, float64(max(1, bytes))}}, nil, 0
}

// Took records the bytes that a chunk came to at a rate.
func (s *Steering) Took(i int, rate codec.Rate, bytes int64) {
	s.chunks[i].attempts = append(s.chunks[i].attempts, attempt{rate, float64(max(1, bytes))})
}

// Unjoinable says that the chunks have different headers, since the level follows the bitrate.
// It reports whether there is another way to try.
func (s *Steering) Unjoinable() bool {
	switch {
	case s.secondPass > 0:
		s.secondPass = 0
		for i := range s.chunks {
			if c := &s.chunks[i]; !byCRF(c.last().rate) {
				c.attempts = nil
			}
		}
	case s.plan.Estimates || s.uniform:
		return false
	default:
		s.uniform = true
	}
	s.seen, s.corrected = nil, 0
	return true
}

// Retry allows as many rounds again, for a budget that is better known.
func (s *Steering) Retry() { s.corrected = 0 }

// Next is empty once the budget is met, or the encoder gets no nearer.
func (s *Steering) Next() Round {
	if left := s.unencoded(); len(left) > 0 {
		return s.wave(left)
	}
	var now []attempt
	for _, c := range s.chunks {
		now = append(now, c.last())
	}
	if s.uniform && len(s.seen) == 0 {
		s.seen = append(s.seen, nil) // which is never gone back to
		return s.sameForAll(now)
	}
	if s.seen = append(s.seen, now); s.Budget.miss(total(now)) == 0 {
		return nil
	}
	if s.corrected++; s.corrected <= corrections {
		if round := s.correct(now); len(round) > 0 {
			return round
		}
	}
	return s.best(now)
}

func (c steered) last() attempt { return c.attempts[len(c.attempts)-1] }

func total(attempts []attempt) (bytes float64) {
	for _, a := range attempts {
		bytes += a.bytes
	}
	return bytes
}

// unencoded lists those chunks so that any first few are spread over the video.
func (s *Steering) unencoded() (left []int) {
	for i, c := range s.chunks {
		if len(c.attempts) == 0 {
			left = append(left, i)
		}
	}
	place := func(i int) float64 { return math.Mod(float64(i)*math.Phi, 1) }
	slices.SortFunc(left, func(a, b int) int { return cmp.Compare(place(a), place(b)) })
	return left
}

// curve gives a point on a chunk's curve of size against CRF, the nearest to a size of those that are known,
// and what a step of CRF takes from the logarithm of the size there. Grain has a cliff, where that is several times the usual.
func (s *Steering) curve(c steered, weight, want float64) (near attempt, slope float64) {
	usual := s.codec.SizePerCRF
	known := slices.DeleteFunc(slices.Clone(c.attempts), func(a attempt) bool { return !byCRF(a.rate) })
	if len(known) == 0 {
		return attempt{codec.Rate{CRF: &s.crf}, weight}, usual
	}
	off := func(a attempt) float64 { return math.Log(a.bytes / want) }
	slices.SortStableFunc(known, func(a, b attempt) int { return cmp.Compare(math.Abs(off(a)), math.Abs(off(b))) })
	near = known[0]
	// The other point lies beyond the size if any does, and else far enough away to show a slope.
	other := slices.IndexFunc(known, func(a attempt) bool { return off(a)*off(near) < 0 && *a.rate.CRF != *near.rate.CRF })
	if other < 0 {
		other = slices.IndexFunc(known, func(a attempt) bool { return math.Abs(*a.rate.CRF-*near.rate.CRF)*usual > 0.02 })
	}
	if other < 0 {
		return near, usual
	}
	return near, min(max(math.Log(near.bytes/known[other].bytes)/(*known[other].rate.CRF-*near.rate.CRF), usual/3), usual*8)
}

func byCRF(r codec.Rate) bool { return r.Bitrate == 0 }

// weights are the chunks' sizes at one quality, by what is known of each. A chunk's fair share goes by them.
func (s *Steering) weights() []float64 {
	weights := make([]float64, len(s.chunks))
	var encoded, estimated float64
	for i, c := range s.chunks {
		if len(c.attempts) > 0 && byCRF(c.last().rate) {
			weights[i] = c.last().bytes * math.Exp(s.codec.SizePerCRF*(*c.last().rate.CRF-s.crf))
			encoded, estimated = encoded+weights[i], estimated+c.estimate
		}
	}
	// The prior counts for half a chunk, so that a nearly empty one does not decide for all.
	prior := 0.0
	for _, c := range s.chunks {
		prior += c.estimate / float64(2*len(s.chunks))
	}
	for i, c := range s.chunks {
		if weights[i] == 0 {
			weights[i] = c.estimate * (encoded + prior*s.codec.EstimateRatio) / (estimated + prior)
		}
	}
	return weights
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

// wave encodes some of the chunks that are left. Those at a CRF go first, a part at a time, since each part tells more
// of the rest. Those whose size can be asked for go last, and take up the error.
func (s *Steering) wave(left []int) Round {
	round, weights := Round{}, s.weights()
	if !s.plan.Estimates {
		for _, i := range left {
			round[i] = s.plan.Tasks[i].Rates[0]
		}
		return round
	}
	fair, rest, share := s.Budget.aim()/sum(weights), s.Budget.aim(), 0.0
	for i, c := range s.chunks {
		if len(c.attempts) > 0 {
			rest -= c.last().bytes
		} else {
			share += weights[i]
		}
	}
	scale := rest / share
	if scale < fair/unevenness || scale > fair*unevenness {
		scale = fair // earlier chunks will have to be encoded again in any case
	}
	want := func(i int) float64 { return weights[i] * scale }
	// Nearly empty chunks are not worth a round of their own.
	rough := slices.DeleteFunc(slices.Clone(left), func(i int) bool { return s.secondPass > 0 && 8*want(i)/s.chunks[i].seconds <= s.secondPass })
	if workers := max(1, s.plan.Workers); len(rough) > 0 {
		count := min(len(rough)/2, max(len(s.chunks)/8, 2*(len(s.chunks)-len(left))))
		left = rough[:min(len(rough), max(1, ceilDiv(count, workers))*workers)]
	}
	round, _ = s.rates(left, weights, want)
	return round
}

// rates gives some chunks the rates for the sizes wanted of them, and the sum of the sizes to expect.
// What one misses by, for a whole or an extreme CRF, the next makes up for.
func (s *Steering) rates(chunks []int, weights []float64, want func(int) float64) (round Round, expected float64) {
	round, owed := Round{}, 0.0
	for _, i := range slices.SortedStableFunc(slices.Values(chunks), func(a, b int) int { return cmp.Compare(want(b), want(a)) }) {
		rate, bytes := s.rate(s.chunks[i], weights[i], want(i)+min(max(owed, -want(i)/12), want(i)/12))
		round[i], expected, owed = rate, expected+bytes, owed+want(i)-bytes
	}
	return round, expected
}

// rate is the one that should bring a chunk to a size, and the size to expect of it.
func (s *Steering) rate(c steered, weight, want float64) (rate codec.Rate, expected float64) {
	want = max(want, 1) // the other tracks may have taken the whole budget
	bitrate := 8 * want / c.seconds
	if len(c.attempts) > 0 && !byCRF(c.last().rate) {
		bitrate = float64(c.last().rate.Bitrate) * min(max(want/c.last().bytes, 0.25), 4)
	}
	if !s.plan.Estimates {
		return codec.Rate{Bitrate: int64(min(max(bitrate, leastBitrate), 2e9))}, want
	}
	known, slope := s.curve(c, weight, want)
	grain := 100.0
	if s.codec.WholeCRF {
		grain = 1
	}
	free := *known.rate.CRF + math.Log(known.bytes/want)/slope
	crf := min(max(math.Round(free*grain)/grain, 1), s.codec.MaxCRF)
	if searched := s.codec.SearchedCRFs; leastSecondPass <= bitrate && bitrate <= s.secondPass && searched[0] <= free && free <= searched[1] &&
		!slices.ContainsFunc(c.attempts, s.missedBy(c)) {
		return codec.Rate{Bitrate: int64(math.Round(bitrate/1000)) * 1000, CRF: &crf}, want
	}
	for _, a := range c.attempts {
		if byCRF(a.rate) && *a.rate.CRF == crf {
			return a.rate, a.bytes
		}
	}
	return codec.Rate{CRF: &crf}, known.bytes * math.Exp(slope*(*known.rate.CRF-crf))
}

// missedBy tells a second pass that was so far from its bitrate that another would be too.
func (s *Steering) missedBy(c steered) func(attempt) bool {
	return func(a attempt) bool {
		return !byCRF(a.rate) && math.Abs(math.Log(8*a.bytes/c.seconds/float64(a.rate.Bitrate))) > 0.4
	}
}
