package manifest

import (
	"fmt"
	"slices"
	"strings"
)

// programme is one choice in a player's audio menu: the renditions of the same audio, from the fewest channels up.
type programme []Track

// programmes puts each rendition with the latest before it that differs in nothing but the number of channels.
func (p Presentation) programmes() (all []programme) {
	key := func(t Track) string {
		flags := slices.DeleteFunc(slices.Clone(t.Labels.Dispositions), func(flag string) bool { return flag == "default" })
		return fmt.Sprintf("%q %q %q", t.Language(), strings.TrimSuffix(t.Labels.Title, mixedDown), flags)
	}
	for _, t := range p.Audio {
		at := len(all) - 1
		for at >= 0 && (key(all[at][0]) != key(t) || !t.complements(all[at])) {
			at--
		}
		if at < 0 {
			all = append(all, programme{t})
		} else {
			all[at] = append(all[at], t)
			slices.SortFunc(all[at], func(a, b Track) int { return a.Channels - b.Channels })
		}
	}
	return all
}

// mixedDown ends the title of the stereo mix of a rendition that has one.
const mixedDown = " (stereo)"

// complements reports whether a track is the surround rendition that a programme lacks, or the reverse.
// Mono beside stereo is more often a commentary than another mix of the same.
func (t Track) complements(p programme) bool {
	return len(p) == 1 && t.surround() != p[0].surround()
}

func (t Track) surround() bool { return t.Channels > 2 }

// group is a group of HLS renditions. A player takes one for its speakers and its bandwidth, and the viewer one of its members.
type group struct {
	id      string
	members []Track
	names   []string
}

// audioGroups has one for stereo and one for surround, where any programme has both. RFC 8216 has every group hold
// the same members under the same names, so a programme that has only one rendition is in both.
func (p Presentation) audioGroups() []group {
	var narrow, wide []Track
	for _, renditions := range p.programmes() {
		first, last := renditions[0], renditions[len(renditions)-1]
		if last.is("default") {
			first.Labels = last.Labels
		}
		// The members must agree in all but their channels.
		first.Labels.Title = last.Labels.Title
		last.Labels = first.Labels
		narrow, wide = append(narrow, first), append(wide, last)
	}
	names := titles(narrow, "Sound")
	if len(narrow) == len(p.Audio) {
		return []group{{"audio", narrow, names}}
	}
	return []group{{"audio", narrow, names}, {"surround", wide, names}}
}
