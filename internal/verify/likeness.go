package verify

import "math"

// The limits on a picture, in levels of 255. docs/verify.md gives their reasons.
const (
	// A whole plane is wrong if its error passes planeFloor and this share of its contrast.
	planeFloor, planeShare = 6, 0.25
	// A tile is wrong if its error passes tileFloor, this share of its contrast, and so many times its plane's error.
	tileFloor, tileShare, tileNoise = 16, 0.5, 2
	// tileSide is in cells.
	tileSide = 4
)

// flaw compares a plane with the source's. It returns how many times over its limit the error of the whole is,
// and that of the worst tile, and where that lies as a share of the width and the height.
// What changes between want and any of the moving planes is allowed on top.
func flaw(want, got grid, moving []grid) (whole, tile float64, x, y float64) {
	if len(want.cells) == 0 {
		return 0, 0, 0, 0
	}
	excess := func(left, top int, s size, floor, share float64) (float64, float64) {
		off, contrast := spread(want, got, left, top, s)
		limit := floor + share*contrast
		for _, other := range moving {
			motion, _ := spread(want, other, left, top, s)
			limit += motion / 2
		}
		return off / limit, off
	}
	whole, noise := excess(0, 0, want.size, planeFloor, planeShare)
	s := size{min(tileSide, want.width), min(tileSide, want.height)}
	for top := 0; top < want.height; top += s.height {
		for left := 0; left < want.width; left += s.width {
			if over, _ := excess(min(left, want.width-s.width), min(top, want.height-s.height), s, tileFloor+tileNoise*noise, tileShare); over > tile {
				tile, x, y = over, float64(left)/float64(want.width), float64(top)/float64(want.height)
			}
		}
	}
	return whole, tile, x, y
}

// spread is the root mean square of the difference of two grids in a rectangle, and the first one's standard deviation there.
func spread(a, b grid, left, top int, s size) (off, contrast float64) {
	var sum, squares, errors float64
	for y := top; y < top+s.height; y++ {
		row, other := a.cells[y*a.width+left:][:s.width], b.cells[y*a.width+left:][:s.width]
		for x, cell := range row {
			sum, squares, errors = sum+float64(cell), squares+float64(cell*cell), errors+float64((cell-other[x])*(cell-other[x]))
		}
	}
	n := float64(s.area())
	return math.Sqrt(errors / n), math.Sqrt(max(0, squares/n-sum*sum/n/n))
}

// An encoder may leave out a small change, and so show a neighbour's content. Two frames of the source are
// therefore told apart only by the cells where they differ by more than a floor and so many times the noise.
var (
	// clearly is enough to call one frame wrong.
	clearly = step{floor: 14, noise: 4}
	// faintly is enough only if a run of frames agree.
	faintly = step{floor: 3, noise: 2}
)

type step struct{ floor, noise float32 }

const (
	// fewestCells must differ.
	fewestCells = 3
	// nearer is how many times smaller the squared error to one frame must be than that to the other.
	nearer = 6
)

// leaning says which of two frames of the source an output's frame shows: -1 its own, 1 the other, 0 if that cannot be told.
// The noise is its error against the nearer of the two.
func (s step) leaning(got, own, other grid, noise float64) int {
	least := s.floor + s.noise*float32(noise)
	var cells int
	var toOwn, toOther float32
	for i, cell := range own.cells {
		if change := cell - other.cells[i]; change*change >= least*least {
			a, b := got.cells[i]-cell, got.cells[i]-other.cells[i]
			cells, toOwn, toOther = cells+1, toOwn+a*a, toOther+b*b
		}
	}
	switch {
	case cells < fewestCells:
	case toOther*nearer < toOwn:
		return 1
	case toOwn < toOther:
		return -1
	}
	return 0
}

// distance is the root mean square of the difference of two grids.
func distance(a, b grid) float64 {
	var sum float32
	other := b.cells[:len(a.cells)]
	for i, cell := range a.cells {
		sum += (cell - other[i]) * (cell - other[i])
	}
	return math.Sqrt(float64(sum) / float64(max(1, len(a.cells))))
}
