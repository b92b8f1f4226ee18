package plan

import (
	"cmp"
	"math"
	"slices"
)

// BitrateTolerance is how far the video's bitrate may be from its target before chunks are encoded again.
const BitrateTolerance = 0.04

// Bitrate is the bits a second that chunks of these payloads, one for each task, come to.
func (p *Plan) Bitrate(payloads []int64) float64 {
	var total int64
	for _, bytes := range payloads {
		total += bytes
	}
	return 8 * float64(total) / p.At(p.Frames()).Seconds()
}

// Correct gives new bitrates to ask for, from those asked for and the bytes they gave. An encoder has
// little time to settle within a chunk, so the whole can miss its target. Only the chunks that miss it
// most are changed, as many as it takes.
func (p *Plan) Correct(target int64, asked, payloads []int64) []int64 {
	excess := make([]float64, len(p.Tasks))
	total, wanted := 0.0, 0.0
	for i, t := range p.Tasks {
		share := float64(target) / 8 * (p.At(t.First+t.Frames) - p.At(t.First)).Seconds()
		excess[i] = float64(payloads[i]) - share
		total, wanted = total+excess[i], wanted+share
	}
	sign := math.Copysign(1, total)
	order := p.Schedule()
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sign*excess[b], sign*excess[a]) })
	next := slices.Clone(asked)
	for _, i := range order {
		if sign*total < wanted*BitrateTolerance/3 {
			break
		}
		change := sign * min(sign*excess[i], sign*total)
		next[i] = Scaled(asked[i], 1-change/float64(max(1, payloads[i])))
		total -= change
	}
	return next
}

// Scaled is a bitrate times a factor, held to a step that an encoder can be expected to follow.
func Scaled(bitrate int64, factor float64) int64 {
	return min(2e9, max(1000, int64(float64(bitrate)*min(4, max(0.25, factor)))))
}
