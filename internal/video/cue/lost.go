package cue

// feature is a set of things, other than words and times, that a format may lack.
type feature uint8

const (
	positions feature = 1 << iota
	colours
	fonts
	drawings
	otherMarkup
)

var featureNames = []string{"positions", "colours", "fonts", "drawings", "other markup"}

// Lost names what the track has, and will not have once it is written as subrip, webvtt or mov_text.
func (t Track) Lost(codec string) (names []string) {
	lost := t.unread
	note := func(f feature, so bool) {
		if so {
			lost |= f
		}
	}
	for _, c := range t.Cues {
		note(positions, c.Place != 0 && codec == "mov_text" || c.Settings != "" && codec != "webvtt")
		for _, s := range c.Spans {
			note(colours, s.Colour != "" && codec == "webvtt" && colourName(s.Colour) == "")
			note(otherMarkup, s.Tag != "" && codec != "webvtt")
		}
	}
	for i, name := range featureNames {
		if lost&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// namedColours are those that WebVTT has a class for. HTML knows them by the same names.
var namedColours = map[string]string{
	"white": "ffffff", "lime": "00ff00", "cyan": "00ffff", "red": "ff0000",
	"yellow": "ffff00", "magenta": "ff00ff", "blue": "0000ff", "black": "000000",
}

func colourName(colour string) string {
	for name, digits := range namedColours {
		if digits == colour {
			return name
		}
	}
	return ""
}

func (s *Style) setColour(digits string) {
	if s.Colour = digits; digits == namedColours["white"] {
		s.Colour = ""
	}
}
