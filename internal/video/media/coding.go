package media

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Coding is how the samples of a video stand for colours, from one frame on.
type Coding struct {
	// At is the time of that frame, on the file's clock.
	At          time.Duration `json:"at_ns"`
	Colour      Colour        `json:"colour"`
	PixelFormat PixelFormat   `json:"pixel_format"`
}

// alikeTags are those that mean the same, or that broadcasters and players exchange without converting.
var (
	alikeMatrices  = strings.Fields("smpte170m bt470bg")
	alikePrimaries = strings.Fields("bt709 smpte170m bt470bg smpte240m")
	alikeTransfers = strings.Fields("bt709 smpte170m bt470m bt470bg smpte240m bt2020-10 bt2020-12 iec61966-2-1")
)

func differ(a, b string, alike []string) bool {
	return a != "" && b != "" && a != b && (!slices.Contains(alike, a) || !slices.Contains(alike, b))
}

// OtherLevels reports whether two sets of tags state another matrix or range.
func (c Colour) OtherLevels(o Colour) bool {
	return differ(c.Matrix, o.Matrix, alikeMatrices) || differ(c.Range, o.Range, nil)
}

// OtherLight reports whether two sets of tags state other primaries or another transfer function.
func (c Colour) OtherLight(o Colour) bool {
	return differ(c.Primaries, o.Primaries, alikePrimaries) || differ(c.Transfer, o.Transfer, alikeTransfers)
}

// shownAs fills in all that a player assumes of a picture that is coded at this size.
func (c Coding) shownAs(coded Size) Coding {
	if c.Colour = c.Colour.Assumed(coded); c.PixelFormat.RGB() {
		c.Colour.Matrix, c.Colour.Range = "", ""
	} else if strings.HasPrefix(string(c.PixelFormat), "yuvj") {
		c.Colour.Range = "pc"
	} else {
		c.Colour.Range = cmp.Or(c.Colour.Range, "tv")
	}
	return c
}

// Coding is the one that a player takes the video's header to state.
func (v Video) Coding() Coding {
	return Coding{Colour: v.Colour, PixelFormat: v.PixelFormat}.shownAs(v.Coded())
}

// Differs reports whether two codings state anything that would change the picture.
func (c Coding) Differs(o Coding) bool {
	a, b := c.PixelFormat, o.PixelFormat
	return c.Colour.OtherLevels(o.Colour) || c.Colour.OtherLight(o.Colour) ||
		a != "" && b != "" && (a.Depth() != b.Depth() || a.Chroma() != b.Chroma())
}

// applyCodings lists the parts that differ in more than their size.
func (s *Survey) applyCodings(v *Video) {
	v.Codings = nil
	if !slices.ContainsFunc(s.runs, func(r sizeRun) bool { return r.colour != s.runs[0].colour || r.format != s.runs[0].format }) {
		return
	}
	for _, r := range s.runs {
		coding := Coding{r.at, r.colour, r.format}.shownAs(r.Size)
		if len(v.Codings) == 0 || coding.Differs(v.Codings[len(v.Codings)-1]) {
			v.Codings = append(v.Codings, coding)
		}
	}
	if whole := v.Coding(); !slices.ContainsFunc(v.Codings, whole.Differs) {
		v.Codings = nil
	} else if !v.PixelFormat.RGB() {
		v.Colour = whole.Colour
	}
}
