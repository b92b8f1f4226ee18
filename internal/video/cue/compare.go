package cue

import (
	"slices"
	"sort"
	"time"
)

// Missing lists the cues of want that have a line which got does not show from their start to their end, give or
// take the slack. It does not matter how got cuts a line's time into cues, or what it shows beside it.
func Missing(want, got []Cue, slack time.Duration) (missing []Cue) {
	type interval struct{ from, to time.Duration }
	shown := map[string][]interval{}
	for _, c := range got {
		for _, line := range c.Lines() {
			if times := shown[line]; len(times) > 0 && c.Start <= times[len(times)-1].to+slack {
				times[len(times)-1].to = max(times[len(times)-1].to, c.End)
			} else {
				shown[line] = append(times, interval{c.Start, c.End})
			}
		}
	}
	for _, c := range want {
		if slices.ContainsFunc(c.Lines(), func(line string) bool {
			times := shown[line]
			at := sort.Search(len(times), func(i int) bool { return times[i].to >= c.End-slack })
			return at == len(times) || times[at].from > c.Start+slack
		}) {
			missing = append(missing, c)
		}
	}
	return missing
}
