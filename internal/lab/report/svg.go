package report

import (
	"fmt"
	"html"
	"html/template"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/text"
)

const (
	pageWidth = 920.0
	// charWidth is the width of one at the charts' type size, with room to spare, since the reader's font is not known.
	charWidth = 7.8
)

// palette is Okabe and Ito's, which the colour-blind can tell apart.
var palette = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"}

// drawing is an SVG in the making. Its look is in the page's style sheet, by class.
type drawing struct{ strings.Builder }

func widthOf(labels ...string) (width float64) {
	for _, label := range labels {
		width = max(width, charWidth*float64(text.StringWidth(label)))
	}
	return width
}

// text is the one way for words to enter a drawing.
func (d *drawing) text(class string, x, y float64, words string) {
	fmt.Fprintf(d, `<text class="%s" x="%.1f" y="%.1f">%s</text>`, class, x, y, html.EscapeString(words))
}

func (d *drawing) upright(x, y float64, words string) {
	fmt.Fprintf(d, `<g transform="translate(%.1f %.1f) rotate(-90)">`, x, y)
	d.text("axis middle", 0, 0, words)
	d.WriteString("</g>")
}

func (d *drawing) line(class string, x1, y1, x2, y2 float64) {
	fmt.Fprintf(d, `<line class="%s" x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f"/>`, class, x1, y1, x2, y2)
}

func (d *drawing) box(fill string, x, y, width, height float64) {
	fmt.Fprintf(d, `<rect fill="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f"/>`, fill, x, y, width, height)
}

func (d *drawing) dot(fill string, x, y float64) {
	fmt.Fprintf(d, `<circle fill="%s" cx="%.1f" cy="%.1f" r="3"/>`, fill, x, y)
}

func (d *drawing) path(class, colour string, points [][2]float64) {
	fmt.Fprintf(d, `<polyline class="%s" stroke="%s" points="`, class, colour)
	for _, p := range points {
		fmt.Fprintf(d, "%.1f,%.1f ", p[0], p[1])
	}
	d.WriteString(`"/>`)
}

func (d *drawing) svg(width, height float64) template.HTML {
	return template.HTML(fmt.Sprintf(`<svg role="img" width="%.0f" viewBox="0 0 %.0[1]f %.0f">%s</svg>`, width, height, d))
}

// scale maps values to places along an axis.
type scale struct {
	from, to float64
	ticks    []float64
	// through is the identity, or the logarithm.
	through func(float64) float64
}

// linear has round ticks that enclose the values.
func linear(low, high, from, to float64, ticks int) scale {
	if !(high > low) {
		low, high = low-max(math.Abs(low)/10, 0), high+max(math.Abs(high)/10, 1e-3)
	}
	rough := (high - low) / float64(ticks)
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{2, 2.5, 2} {
		if step < rough {
			step *= factor
		}
	}
	s := scale{from: from, to: to, through: func(v float64) float64 { return v }}
	for i := math.Floor(low / step); i <= math.Ceil(high/step); i++ {
		s.ticks = append(s.ticks, i*step)
	}
	return s
}

// logarithmic has ticks at 1, 2 and 5 times the powers of ten.
func logarithmic(low, high, from, to float64) scale {
	s, low := scale{from: from, to: to, through: math.Log}, max(low, 1e-4)
	for power := math.Pow(10, math.Floor(math.Log10(low))); ; power *= 10 {
		for _, tick := range []float64{power, 2 * power, 5 * power} {
			if tick <= low {
				s.ticks = s.ticks[:0]
			}
			if s.ticks = append(s.ticks, tick); tick >= high && len(s.ticks) > 1 {
				return s
			}
		}
	}
}

// at keeps a value that is off the scale at its end.
func (s scale) at(v float64) float64 {
	low, high := s.ticks[0], s.ticks[len(s.ticks)-1]
	return s.from + (s.to-s.from)*(s.through(min(max(v, low), high))-s.through(low))/(s.through(high)-s.through(low))
}

func tickText(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 10, 64), 64)
	return humanize.Commaf(rounded)
}

// across draws a level axis below a plot that spans two heights.
func (d *drawing) across(s scale, top, bottom float64, name string) {
	for _, tick := range s.ticks {
		d.line("grid", s.at(tick), top, s.at(tick), bottom+4)
		d.text("tick middle", s.at(tick), bottom+15, tickText(tick))
	}
	d.text("axis middle", (s.from+s.to)/2, bottom+36, name)
}

// up draws an upright axis to the left of a plot that spans two widths.
func (d *drawing) up(s scale, left, right float64, name string) {
	for _, tick := range s.ticks {
		d.line("grid", left-4, s.at(tick), right, s.at(tick))
		d.text("tick end", left-8, s.at(tick), tickText(tick))
	}
	d.upright(12, (s.from+s.to)/2, name)
}
