package verify

import "math"

// limit is an error that no honest encoder reaches: so many levels of 255, and a share of the source's contrast.
// docs/design/thresholds.md gives the reasons for each.
type limit struct{ floor, share float64 }

var (
	// planeLimit is on the cells of a whole plane.
	planeLimit = limit{floor: 7, share: 0.33}
	// tileLimit is on the cells of one tile. Twice the plane's error is allowed on top.
	tileLimit = limit{floor: 16, share: 0.5}
	// toneLimit is on the means of a plane's tiles.
	toneLimit = limit{floor: 3, share: 0.04}
)

// tileSide is in cells.
const tileSide = 4

// flaw holds a plane's errors, each as a multiple of its limit.
type flaw struct {
	plane, tile, tone float64
	// x and y are where the worst tile lies, as shares of the width and the height.
	x, y float64
}

// compareGrids holds a plane against the source's. Half of what changes from want to each of the moving planes is allowed too.
func compareGrids(want, got grid, moving []grid) (f flaw) {
	if len(want.cells) == 0 {
		return f
	}
	motion := func(left, top int, s size) (sum float64) {
		for _, other := range moving {
			sum += differ(want, other, left, top, s).off / 2
		}
		return sum
	}
	whole, wholeMotion := differ(want, got, 0, 0, want.size), motion(0, 0, want.size)
	s := size{min(tileSide, want.width), min(tileSide, want.height)}
	var tiles, biases float64
	for top := 0; top < want.height; top += s.height {
		for left := 0; left < want.width; left += s.width {
			x, y := min(left, want.width-s.width), min(top, want.height-s.height)
			d := differ(want, got, x, y, s)
			if over := d.off / (tileLimit.at(d) + 2*whole.off + motion(x, y, s)); over > f.tile {
				f.tile, f.x, f.y = over, float64(x)/float64(want.width), float64(y)/float64(want.height)
			}
			tiles, biases = tiles+1, biases+d.bias*d.bias
		}
	}
	f.plane, f.tone = whole.off/(planeLimit.at(whole)+wholeMotion), math.Sqrt(biases/tiles)/(toneLimit.at(whole)+wholeMotion)
	return f
}

func (l limit) at(d difference) float64 { return l.floor + l.share*d.contrast }

// difference is that of two grids in a rectangle: its root mean square, its mean, and the first grid's standard deviation.
type difference struct{ off, bias, contrast float64 }

func differ(a, b grid, left, top int, s size) difference {
	var sum, squares, offs, offSquares float64
	for y := top; y < top+s.height; y++ {
		row, other := a.cells[y*a.width+left:][:s.width], b.cells[y*a.width+left:][:s.width]
		for x := range row {
			cell, off := float64(row[x]), float64(row[x]-other[x])
			sum, squares, offs, offSquares = sum+cell, squares+cell*cell, offs+off, offSquares+off*off
		}
	}
	n := float64(s.area())
	return difference{math.Sqrt(offSquares / n), offs / n, math.Sqrt(max(0, squares/n-sum*sum/n/n))}
}

// An encoder may leave out a small change, and so show a neighbour's content. Two frames of the source are
// therefore told apart only by the cells where they differ by more than the encoder is seen to be wrong by:
// a floor and so many times the frame's mean error, or so many times its worst error.
var (
	// clearly is enough to call one frame wrong.
	clearly = step{floor: 10, mean: 3, worst: 1.5, evidence: 3000}
	// faintly is enough only if a run of frames agree.
	faintly = step{floor: 3, mean: 2, evidence: 50}
)

type step struct {
	floor, mean, worst float32
	// evidence is the least squared error over those cells: 3000 is two cells that are off by 40, or thirty by 10.
	evidence float32
}

// nearer is how many times smaller the squared error to one frame must be than that to the other.
const nearer = 6

// leaning says which of two frames of the source an output's frame shows: -1 its own, 1 the other, 0 if that cannot be told.
// The noise is its error against the nearer of the two.
func (s step) leaning(got, own, other grid, noise gap) int {
	least := max(s.floor+s.mean*noise.mean, s.worst*noise.worst)
	var toOwn, toOther float32
	for i, cell := range own.cells {
		if change := cell - other.cells[i]; change*change >= least*least {
			a, b := got.cells[i]-cell, got.cells[i]-other.cells[i]
			toOwn, toOther = toOwn+a*a, toOther+b*b
		}
	}
	switch {
	case max(toOwn, toOther) < s.evidence:
	case toOther*nearer < toOwn:
		return 1
	case toOwn < toOther:
		return -1
	}
	return 0
}

// gap is the difference of two grids: its root mean square, and its largest.
type gap struct{ mean, worst float32 }

func distance(a, b grid) gap {
	var sum, worst float32
	other := b.cells[:len(a.cells)]
	for i, cell := range a.cells {
		square := (cell - other[i]) * (cell - other[i])
		if sum += square; square > worst {
			worst = square
		}
	}
	return gap{float32(math.Sqrt(float64(sum) / float64(max(1, len(a.cells))))), float32(math.Sqrt(float64(worst)))}
}
