package media

import (
	"regexp"
	"slices"
	"strings"
)

// Layout gives the speaker of each channel of a track, by ffmpeg's names.
type Layout []string

// Unplaced is the speaker of a channel that has none.
const Unplaced = "?"

// speakers are in ffmpeg's order. The first waveSpeakers have a bit in the channel mask of WAVE, which FLAC uses too.
var speakers = strings.Fields(`FL FR FC LFE BL BR FLC FRC BC SL SR TC TFL TFC TFR TBL TBC TBR
	DL DR WL WR SDL SDR LFE2 TSL TSR BFC BFL BFR SSL SSR TTL TTR BIL BIR`)

const waveSpeakers = 18

// layouts are those that ffmpeg has a name for.
var layouts = map[string]string{
	"mono": "FC", "stereo": "FL FR", "downmix": "FL FR", "binaural": "FL FR",
	"2.1": "FL FR LFE", "3.0": "FL FR FC", "3.0(back)": "FL FR BC",
	"4.0": "FL FR FC BC", "quad": "FL FR BL BR", "quad(side)": "FL FR SL SR", "3.1": "FL FR FC LFE",
	"5.0": "FL FR FC BL BR", "5.0(side)": "FL FR FC SL SR", "4.1": "FL FR FC LFE BC",
	"5.1": "FL FR FC LFE BL BR", "5.1(side)": "FL FR FC LFE SL SR", "6.0": "FL FR FC BC SL SR",
	"6.0(front)": "FL FR FLC FRC SL SR", "hexagonal": "FL FR FC BL BR BC", "3.1.2": "FL FR FC LFE TFL TFR",
	"6.1": "FL FR FC LFE BC SL SR", "6.1(back)": "FL FR FC LFE BL BR BC", "6.1(front)": "FL FR LFE FLC FRC SL SR",
	"7.0": "FL FR FC BL BR SL SR", "7.0(front)": "FL FR FC FLC FRC SL SR",
	"7.1": "FL FR FC LFE BL BR SL SR", "7.1(wide)": "FL FR FC LFE BL BR FLC FRC", "7.1(wide-side)": "FL FR FC LFE FLC FRC SL SR",
	"octagonal": "FL FR FC BL BR BC SL SR", "cube": "FL FR BL BR TFL TFR TBL TBR",
	"5.1.2": "FL FR FC LFE SL SR TFL TFR", "5.1.2(back)": "FL FR FC LFE BL BR TFL TFR", "5.1.4": "FL FR FC LFE SL SR TFL TFR TBL TBR",
	"7.1.2": "FL FR FC LFE BL BR SL SR TFL TFR", "7.1.4": "FL FR FC LFE BL BR SL SR TFL TFR TBL TBR",
	"7.2.3": "FL FR FC LFE BL BR SL SR TFL TFR TBC LFE2", "9.1.4": "FL FR FC LFE BL BR FLC FRC SL SR TFL TFR TBL TBR",
	"9.1.6":         "FL FR FC LFE BL BR FLC FRC SL SR TFL TFR TBL TBR TSL TSR",
	"hexadecagonal": "FL FR FC BL BR BC SL SR TFL TFC TFR TBL TBC TBR WL WR",
	"22.2":          "FL FR FC LFE BL BR FLC FRC BC SL SR TC TFL TFC TFR TBL TBC TBR LFE2 TSL TSR BFC BFL BFR",
}

// NamedLayout is the layout of one of ffmpeg's names, or empty.
func NamedLayout(name string) Layout { return strings.Fields(layouts[name]) }

// UsualLayout is what players take a number of channels for, where nothing says more. Over eight have no speakers.
func UsualLayout(channels int) Layout {
	if names := []string{"mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1", "7.1"}; 0 < channels && channels <= len(names) {
		return NamedLayout(names[channels-1])
	}
	return slices.Repeat(Layout{Unplaced}, max(0, channels))
}

// spelledOut is how ffprobe gives a layout that has no name.
var spelledOut = regexp.MustCompile(`^\d+ channels \((.+)\)$`)

// Speakers is the track's layout. If it states none, that is the usual one.
func (t Track) Speakers() (_ Layout, stated bool) {
	l := NamedLayout(t.Layout)
	if match := spelledOut.FindStringSubmatch(t.Layout); match != nil {
		for name := range strings.SplitSeq(match[1], "+") {
			if !slices.Contains(speakers, name) || l.has(name) {
				name = Unplaced
			}
			l = append(l, name)
		}
	}
	switch {
	case t.Channels == 1: // whatever speaker a master meant it for, a player takes it for mono
		return UsualLayout(1), true
	case strings.HasPrefix(t.Layout, "ambisonic") && t.Channels > 1: // whose first channel hears all around
		return append(Layout{"FC"}, slices.Repeat(Layout{Unplaced}, t.Channels-1)...), true
	case len(l) != t.Channels || !slices.ContainsFunc(l, func(s string) bool { return s != Unplaced }):
		return UsualLayout(t.Channels), false
	}
	return l, true
}

func (l Layout) has(speaker string) bool { return slices.Contains(l, speaker) }

// Placed reports whether every channel has a speaker.
func (l Layout) Placed() bool { return !l.has(Unplaced) }

// Sorted is the same speakers in ffmpeg's order.
func (l Layout) Sorted() Layout {
	return slices.SortedFunc(slices.Values(l), func(a, b string) int { return slices.Index(speakers, a) - slices.Index(speakers, b) })
}

// FitsWave reports whether a channel mask of WAVE can name its speakers.
func (l Layout) FitsWave() bool {
	return !slices.ContainsFunc(l, func(s string) bool { return !slices.Contains(speakers[:waveSpeakers], s) })
}

// String is a name that ffmpeg reads, if the layout is Placed.
func (l Layout) String() string {
	for name, own := range layouts {
		// The layouts with height speakers are newer than ffmpeg 5.1, and their names have changed meaning since.
		if own == strings.Join(l, " ") && !slices.Contains([]string{"downmix", "binaural", "cube"}, name) && strings.Count(name, ".") < 2 {
			return name
		}
	}
	return strings.Join(l, "+")
}
