package media

import "slices"

// Bars is what a search for black bars has found.
type Bars struct {
	// Certain says that every frame was searched. Otherwise the chunks watch for a picture outside Lit.
	Certain bool `json:"certain,omitempty"`
	Lit     Area `json:"lit,omitzero"`
	// Mean is the most luma that a line of a bar may have on average, and Peak that of one pixel, in 8 bits.
	Mean int `json:"mean,omitempty"`
	Peak int `json:"peak,omitempty"`
}

// Brightness keeps the most light that each row and each column has had in any frame. Black bars show in that.
type Brightness struct {
	rows, columns []line
	// darkest is the least that a line has had on average.
	black, darkest int
	Frames         int
}

// line has the luma of a row or a column: its sum, its brightest pixel, and how many pixels are well above black.
type line struct{ sum, peak, lit int }

func (l line) most(other line) line {
	return line{max(l.sum, other.sum), max(l.peak, other.peak), max(l.lit, other.lit)}
}

// These are in levels of 8 bits.
const (
	// greyest is how far above black a bar may lie, as in a capture of tape.
	greyest = 12
	// A line holds picture if it is dim above the darkest line on average, or one of its pixels is bright above that.
	dim, bright = 3, 48
)

// NewBrightness is for frames of a size, in which black has some luma.
func NewBrightness(frame Area, black int) *Brightness {
	return &Brightness{rows: make([]line, frame.Height), columns: make([]line, frame.Width), black: black, darkest: 255}
}

// Add takes a frame's luma, in 8 bits.
func (b *Brightness) Add(luma []byte) {
	columns, visible := make([]line, len(b.columns)), b.black+greyest+dim
	for y := range b.rows {
		var row line
		for x, sample := range luma[y*len(columns):][:len(columns)] {
			column, level := &columns[x], int(sample)
			lit := int(uint(visible-level) >> 31 & 1)
			row = line{row.sum + level, max(row.peak, level), row.lit + lit}
			*column = line{column.sum + level, max(column.peak, level), column.lit + lit}
		}
		b.rows[y], b.darkest = b.rows[y].most(row), min(b.darkest, row.sum/len(columns))
	}
	for x, column := range columns {
		b.columns[x], b.darkest = b.columns[x].most(column), min(b.darkest, column.sum/len(b.rows))
	}
	b.Frames++
}

// Picture is the area between the bars, and what would show it to be too small. It is empty if every frame was black.
func (b *Brightness) Picture() (Area, Bars) {
	width, height := len(b.columns), len(b.rows)
	floor, noise := max(b.darkest, b.black), 255
	for _, l := range slices.Concat(b.rows, b.columns) {
		noise = min(noise, l.peak)
	}
	if floor > b.black+greyest {
		return Area{Width: width, Height: height}, Bars{}
	}
	bars := Bars{Mean: floor + dim, Peak: floor + min(max(bright, 2*(noise-floor)), 2*bright)}
	rows, columns := bars.axis(b.rows, width, floor), bars.axis(b.columns, height, floor)
	if rows.length() <= 0 || columns.length() <= 0 {
		return Area{}, bars
	}
	top, bottom := rows.bars(columns.length())
	left, right := columns.bars(rows.length())
	// The chunks allow a little more than the samples, so that noise alone does not have them start again.
	x, y := max(0, min(left, columns.dark[0])-ringing), max(0, min(top, rows.dark[0])-ringing)
	bars.Lit = Area{width - x - max(0, min(right, columns.dark[1])-ringing), height - y - max(0, min(bottom, rows.dark[1])-ringing), x, y}
	bars.Mean, bars.Peak = bars.Mean+1, bars.Peak+8
	return Area{width - left - right, height - top - bottom, left, top}, bars
}

// Filled reports whether the picture has reached every edge.
func (b *Brightness) Filled() bool {
	lit := func(lines []line, pixels int) bool {
		return min(lines[0].sum, lines[len(lines)-1].sum)/pixels > b.black+greyest
	}
	return lit(b.rows, len(b.columns)) && lit(b.columns, len(b.rows))
}

// ringing is how many lines an encoder may smear a picture into its bar.
const ringing = 4

// axis is the rows or the columns.
type axis struct {
	lines []line
	// dark is how many at each end never held picture, and empty the sum of such a line.
	dark  [2]int
	empty int
}

func (b Bars) axis(lines []line, pixels, floor int) axis {
	a := axis{lines: lines, dark: [2]int{len(lines), len(lines)}, empty: floor * pixels}
	for i, l := range lines {
		if l.sum/pixels > b.Mean || l.peak > b.Peak {
			a.dark = [2]int{min(a.dark[0], i), len(lines) - 1 - i}
		}
	}
	return a
}

func (a axis) length() int { return len(a.lines) - a.dark[0] - a.dark[1] }

// bars is how many lines to cut off at each end of a picture of some breadth. A bar ends in a straight edge. Black that ends in
// text or stars may be a part of the scene, and goes only as far as a bar on the other side.
func (a axis) bars(breadth int) (before, after int) {
	// A film for the cinema fills 23% of a phone's upright frame.
	if 5*a.length() < len(a.lines) || a.length() < 4*ringing {
		return 0, 0
	}
	backward := slices.Clone(a.lines)
	slices.Reverse(backward)
	var cut [2]int
	var straight [2]bool
	for end, lines := range [][]line{a.lines, backward} {
		inside := lines[a.dark[end]+ringing]
		cut[end], straight[end] = a.dark[end], 2*inside.lit >= breadth
		for straight[end] && cut[end] > 0 && cut[end] < a.dark[end]+ringing && 4*(lines[cut[end]].sum-a.empty) < inside.sum-a.empty {
			cut[end]++
		}
	}
	switch {
	case straight[0] && straight[1]:
		return cut[0], cut[1]
	case straight[0]:
		return cut[0], min(cut[0], cut[1])
	case straight[1]:
		return min(cut[0], cut[1]), cut[1]
	}
	return 0, 0
}
