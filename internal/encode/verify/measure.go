package verify

import (
	"math"
	"unsafe"
)

// raster is the layout of a raw frame: three planes, of one byte a sample or of two.
type raster struct {
	planes [3]size
	depth  int
}

type size struct{ width, height int }

func (s size) area() int { return s.width * s.height }

func (r raster) samples() int { return r.planes[0].area() + 2*r.planes[1].area() }
func (r raster) bytes() int   { return r.samples() * ((r.depth + 7) / 8) }

// grid is a plane reduced to the means of small squares, on a scale of 0 to 255. Encoders give up
// detail and grain, but keep these.
type grid struct {
	size
	cells []float32
}

// sketch is a frame as grids: luma, and the two of chroma.
type sketch [3]grid

// measured is what is kept of a pair of frames.
type measured struct {
	want, got sketch
	// wantLuma and gotLuma have every sample, and cell is the width of a cell in those.
	wantLuma, gotLuma plane
	cell              int
	// combed says that both show two fields.
	combed bool
	// sharpness and bands are as those functions give them.
	sharpness float64
	bands     int
	// ssim and squaredError, whose peak is 1, are means over all samples.
	ssim, squaredError float64
}

// mostCells makes a cell 4 pixels wide up to 720p, 8 at 1080p and 12 at 2160p.
const mostCells = 60_000

func (r raster) measure(want, got []byte) measured {
	if r.depth == 8 {
		return measurePlanes(r, want, got)
	}
	wide := func(frame []byte) []uint16 { return unsafe.Slice((*uint16)(unsafe.Pointer(&frame[0])), len(frame)/2) }
	return measurePlanes(r, wide(want), wide(got))
}

func measurePlanes[T uint8 | uint16](r raster, want, got []T) (m measured) {
	merge := max(1, int(math.Ceil(math.Sqrt(float64(r.planes[0].area())/16/mostCells))))
	peak := float64(int(1)<<r.depth - 1)
	m.wantLuma, m.gotLuma, m.cell = newPlane(want, r.planes[0], r.depth), newPlane(got, r.planes[0], r.depth), 4*merge
	m.combed = combed(m.wantLuma, m.gotLuma)
	for i, plane := range r.planes {
		blocks := size{plane.width / 4, plane.height / 4}
		cells := size{blocks.width / merge, blocks.height / merge}
		m.want[i], m.got[i] = grid{cells, make([]float32, cells.area())}, grid{cells, make([]float32, cells.area())}
		scale := 1 / float32(16*merge*merge<<(r.depth-8))
		above, row := make([]sums, blocks.width), make([]sums, blocks.width)
		squares, ssim := edgeError(want, got, plane), 0.0
		for y := range blocks.height {
			squares += sumBlocks(row, want[4*y*plane.width:], got[4*y*plane.width:], plane.width)
			if y > 0 {
				ssim += similarity(above, row, peak)
			}
			if at := y / merge * cells.width; y/merge < cells.height {
				addCells(m.want[i].cells[at:at+cells.width], m.got[i].cells[at:], row, merge, scale)
			}
			above, row = row, above
		}
		if blocks.width > 1 && blocks.height > 1 {
			ssim /= float64((blocks.width - 1) * (blocks.height - 1))
		} else {
			ssim = 1 // it is too small to have a structure
		}
		m.ssim += ssim * float64(plane.area()) / float64(r.samples())
		m.squaredError += float64(squares) / (peak * peak * float64(r.samples()))
		want, got = want[plane.area():], got[plane.area():]
	}
	m.sharpness, m.bands = sharpness(m.want[0], m.got[0]), bands(m.wantLuma, m.gotLuma)
	return m
}

// sums are over a block of 4×4 samples: of each picture, of the squares of both, and of their products.
type sums struct{ want, got, squares, products int64 }

// sumBlocks fills a row of blocks, and returns its squared error.
func sumBlocks[T uint8 | uint16](row []sums, want, got []T, stride int) (squaredError int64) {
	for x := range row {
		var s sums
		for at := 4 * x; at < 4*stride; at += stride {
			a, b := (*[4]T)(want[at:]), (*[4]T)(got[at:])
			a0, a1, a2, a3, b0, b1, b2, b3 := int64(a[0]), int64(a[1]), int64(a[2]), int64(a[3]), int64(b[0]), int64(b[1]), int64(b[2]), int64(b[3])
			s.want += a0 + a1 + a2 + a3
			s.got += b0 + b1 + b2 + b3
			s.squares += a0*a0 + a1*a1 + a2*a2 + a3*a3 + b0*b0 + b1*b1 + b2*b2 + b3*b3
			s.products += a0*b0 + a1*b1 + a2*b2 + a3*b3
		}
		row[x], squaredError = s, squaredError+s.squares-2*s.products
	}
	return squaredError
}

// edgeError is the squared error of the samples that no whole block covers.
func edgeError[T uint8 | uint16](want, got []T, plane size) (sum int64) {
	for y := range plane.height {
		from := plane.width &^ 3
		if y >= plane.height&^3 {
			from = 0
		}
		for at := y*plane.width + from; at < (y+1)*plane.width; at++ {
			off := int64(want[at]) - int64(got[at])
			sum += off * off
		}
	}
	return sum
}

// similarity adds up the SSIM of each window of 2×2 blocks in two rows.
func similarity(above, row []sums, peak float64) (total float64) {
	c1, c2 := 0.01*0.01*peak*peak*64, 0.03*0.03*peak*peak*64*63
	for x := 1; x < len(row); x++ {
		a, b, c, d := &above[x-1], &above[x], &row[x-1], &row[x]
		want, got := a.want+b.want+c.want+d.want, a.got+b.got+c.got+d.got
		variance := 64*(a.squares+b.squares+c.squares+d.squares) - want*want - got*got
		covariance := 64*(a.products+b.products+c.products+d.products) - want*got
		total += (float64(2*want*got) + c1) * (float64(2*covariance) + c2) / ((float64(want*want+got*got) + c1) * (float64(variance) + c2))
	}
	return total
}

func addCells(want, got []float32, row []sums, merge int, scale float32) {
	for x := range want {
		for _, s := range row[x*merge : (x+1)*merge] {
			want[x] += float32(s.want) * scale
			got[x] += float32(s.got) * scale
		}
	}
}
