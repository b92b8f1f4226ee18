package plan

import (
	"cmp"
	"math"
	"slices"

	"headroom/internal/video/codec"
)

// correct encodes again the fewest frames that can take up the miss.
func (s *Steering) correct(now []attempt) Round {
	if s.uniform {
		return s.sameForAll(now)
	}
	weights, aim := s.weights(), s.Budget.aim()
	miss, fair := aim-total(now), aim/sum(weights)
	sign, furthest := math.Copysign(1, miss), fair*math.Pow(unevenness, math.Copysign(1, miss))
	room := func(i int) float64 {
		return sign * (weights[i]*furthest - now[i].bytes) / float64(s.plan.Tasks[i].Frames+shortestUnit/4)
	}
	order := s.plan.Schedule()
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(room(b), room(a)) })
	var best Round
	nearest, near, had, share := math.Abs(miss), (s.Budget.High-s.Budget.Low)/4, 0.0, 0.0
	for n, i := range order {
		had, share = had+now[i].bytes, share+weights[i]
		scale := (had + miss) / share
		// A worker that would be idle may as well take a chunk, so that each changes less.
		if last := n+1 == len(order); !last && (sign*(furthest-scale) < 0 || !s.codec.WholeCRF && (n+1)%max(1, s.plan.Workers) != 0 && len(order) > 4*(n+1)) {
			continue
		}
		round, expected := s.rates(order[:n+1], weights, func(i int) float64 { return weights[i] * scale })
		off := math.Abs(had + miss - expected)
		if off < nearest*0.9 {
			best, nearest = round, off
		}
		if off < near {
			return changes(best, now)
		}
	}
	// Where the steps of a whole CRF are too large in those, they may be small enough in another.
	for _, i := range order {
		if want := now[i].bytes + miss; now[i].bytes/unevenness < want && want < now[i].bytes*unevenness {
			round, expected := s.rates([]int{i}, weights, func(int) float64 { return want })
			if off := math.Abs(want - expected); off < nearest*0.9 {
				best, nearest = round, off
			}
		}
	}
	return changes(best, now)
}

// sameForAll scales the mean of the chunks' bitrates.
func (s *Steering) sameForAll(now []attempt) Round {
	var bits, seconds float64
	for i, a := range now {
		bits, seconds = bits+float64(a.rate.Bitrate)*s.chunks[i].seconds, seconds+s.chunks[i].seconds
	}
	bitrate := bits / seconds * min(max(s.Budget.aim()/total(now), 0.25), 4)
	round := Round{}
	for i := range now {
		round[i] = codec.Rate{Bitrate: int64(min(max(bitrate, leastBitrate), 2e9))}
	}
	return changes(round, now)
}

// best goes back to the round that came nearest. For a size, any under it is nearer than one over it.
func (s *Steering) best(now []attempt) Round {
	distance := func(state []attempt) float64 {
		if state == nil {
			return math.Inf(1)
		} else if s.plan.Job.Recipe.Video.TargetSize > 0 && total(state) > s.Budget.High {
			return 1 + s.Budget.miss(total(state))
		}
		return s.Budget.miss(total(state))
	}
	round := Round{}
	for i, a := range slices.MinFunc(s.seen, func(a, b []attempt) int { return cmp.Compare(distance(a), distance(b)) }) {
		round[i] = a.rate
	}
	return changes(round, now)
}

// changes leaves out the chunks that have their rate already.
func changes(round Round, now []attempt) Round {
	for i, rate := range round {
		if digest(rate) == digest(now[i].rate) {
			delete(round, i)
		}
	}
	return round
}
