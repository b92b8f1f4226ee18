package verify

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"headroom/internal/video/codec"
)

// fineStep is how far a sample must differ between two frames of the source to tell them apart.
const fineStep = 48

// fineLeaning holds a frame against two of the source's, on the single samples where those differ greatly.
// It gives the squared errors there, and the largest that one cell has against the frame's own.
func fineLeaning(m, other *measured) (toOwn, toOther, worst int) {
	cells, own := m.want[0], m.wantLuma
	for i, cell := range cells.cells {
		if change := cell - other.want[0].cells[i]; change*change < 0.25 {
			continue
		}
		corner, before := i/cells.width*m.cell*own.width+i%cells.width*m.cell, toOwn
		for row := corner; row < corner+m.cell*own.width; row += own.width {
			for at := row; at < row+m.cell; at++ {
				a, b, got := int(own.samples[at]), int(other.wantLuma.samples[at]), int(m.gotLuma.samples[at])
				if (a-b)*(a-b) >= fineStep*fineStep {
					toOwn, toOther = toOwn+(got-a)*(got-a), toOther+(got-b)*(got-b)
				}
			}
		}
		worst = max(worst, toOwn-before)
	}
	return toOwn, toOther, worst
}

// fineEvidence is the least squared error in one cell that a codec's encoders do not leave by skipping a change.
// At their default quality, those of HEVC and AV1 can skip a whole digit of small text.
func fineEvidence(name string) float64 {
	if name == codec.HEVC.Name || name == codec.AV1.Name {
		return 250_000
	}
	return 15_000
}

// fineSlip finds the neighbour that a frame shows where too little moves for the cells to tell, or gives 0.
func (v *viewer) fineSlip(n int) int {
	m := v.frame(n)
	// An encoder that is coarse elsewhere skips more.
	evidence := v.evidence + 1500*255*255*m.squaredError
	for _, by := range []int{-1, 1, -2, 2} {
		other := v.frame(n + by)
		// Where much moves, the cells have told, and the samples would take long.
		if other == nil || distance(m.got[0], other.want[0]).mean > 2*distance(m.got[0], m.want[0]).mean {
			continue
		}
		if toOwn, toOther, worst := fineLeaning(m, other); float64(worst) >= evidence && toOwn > 20*toOther {
			return by
		}
	}
	return 0
}

// creepRun is how many frames in a row tell a slip in a slow pan.
const creepRun = 24

// slowestPan is in pixels a frame. Encoders can trail a slower one by a whole frame, though they never run ahead.
const slowestPan = 0.12

// steepness is the root mean square of how much a picture's cells change if it moves by a pixel, across or down.
func steepness(p plane, cells grid, cell int) float64 {
	var squares float64
	for y := 0; y+1 < cells.height; y++ {
		for x := 0; x+1 < cells.width; x++ {
			var across, down int
			corner := y*cell*p.width + x*cell
			for i := range cell {
				across += int(p.samples[corner+i*p.width+cell]) - int(p.samples[corner+i*p.width])
				down += int(p.samples[corner+cell*p.width+i]) - int(p.samples[corner+i])
			}
			squares += float64(across*across + down*down)
		}
	}
	return math.Sqrt(squares/float64(2*len(cells.cells))) / float64(cell*cell)
}

// creep keeps the leads of the last frames, as long as they all seem slipped the same way in a slow pan.
// It gives the slip once enough agree, or 0. An encoder wanders about a pan by half a frame, and comes back.
func (v *viewer) creep(n int) int {
	m, before, after := v.frame(n), v.frame(n-1), v.frame(n+1)
	if before == nil || after == nil {
		return 0
	}
	frames, slope, share := lead(m.got[0], m.want[0], before.want[0], after.want[0])
	if slope < 0.3 || share < 0.1 || math.Abs(frames) < 0.4 || math.Abs(frames) > reach+0.5 || frames*floats.Sum(v.leads) < 0 ||
		frames < 0 && slope/steepness(m.wantLuma, m.want[0], m.cell) < slowestPan {
		v.leads = nil
		return 0
	}
	v.leads = append(v.leads[max(0, len(v.leads)+1-creepRun):], frames)
	if mean := floats.Sum(v.leads) / creepRun; len(v.leads) == creepRun && math.Abs(mean) >= 0.8 {
		return int(math.Round(mean))
	}
	return 0
}

// lead is how many frames ahead of its own a picture is, by how the source changes from the frame before to that after.
// A change of brightness or contrast is left aside, since rounding gives the like. The slope is that change in levels
// a frame, and the share is the part of the picture's error that the lead accounts for.
func lead(got, own, before, after grid) (frames, slope, share float64) {
	var sum [3]float64
	var products [3][3]float64
	const level, change, off = 0, 1, 2
	for i, cell := range own.cells {
		l, c, o := float64(cell), float64(after.cells[i]-before.cells[i])/2, float64(got.cells[i]-cell)
		sum[level], sum[change], sum[off] = sum[level]+l, sum[change]+c, sum[off]+o
		products[level][level] += l * l
		products[level][change] += l * c
		products[level][off] += l * o
		products[change][change] += c * c
		products[change][off] += c * o
		products[off][off] += o * o
	}
	n := float64(max(1, len(own.cells)))
	covariance := func(a, b int) float64 { return products[a][b]/n - sum[a]*sum[b]/n/n }
	partial := func(a, b int) float64 {
		return covariance(a, b) - covariance(level, a)*covariance(level, b)/max(covariance(level, level), 1e-6)
	}
	changes := max(partial(change, change), 1e-6)
	frames = partial(change, off) / changes
	return frames, math.Sqrt(changes), frames * frames * changes / max(partial(off, off), 1e-6)
}
