package media

import (
	"math"
	"slices"
)

const minus3dB = math.Sqrt2 / 2

// Seats gives, for each channel, the channel of another layout that is the same speaker, or -1.
// A single pair of surrounds is the same at the sides and at the back, since formats differ only in what they call it.
func (l Layout) Seats(to Layout) []int {
	renamed := map[string]string{}
	switch sides, backs := l.has("SL") || l.has("SR"), l.has("BL") || l.has("BR"); {
	case sides && !backs && !to.has("SL"):
		renamed = map[string]string{"SL": "BL", "SR": "BR"}
	// This also clears the back for a back centre that has no speaker.
	case backs && !sides && to.has("SL") && (!to.has("BL") || l.has("BC") && !to.has("BC")):
		renamed = map[string]string{"BL": "SL", "BR": "SR"}
	}
	seats := make([]int, len(l))
	for i, speaker := range l {
		if other, ok := renamed[speaker]; ok {
			speaker = other
		}
		if seats[i] = slices.Index(to, speaker); speaker == Unplaced {
			seats[i] = -1
		}
	}
	return seats
}

// Fits reports whether each channel has its own speaker in another layout.
func (l Layout) Fits(to Layout) bool { return !slices.Contains(l.Seats(to), -1) }

// Nearest is the first of some layouts that leaves the fewest channels without their own speaker.
func (l Layout) Nearest(among []Layout) Layout {
	harm := func(to Layout) (sum int) {
		seats := l.Seats(to)
		for i, seat := range seats {
			switch left := slices.Index(to, "BL"); {
			case seat >= 0:
			case l[i] == "BC" && left >= 0 && !slices.Contains(seats, left): // it has two speakers to itself
				sum++
			default:
				sum += 2
			}
		}
		return sum
	}
	return slices.MinFunc(among, func(a, b Layout) int { return harm(a) - harm(b) })
}

// neighbours gives the speaker that stands in for an absent one, at the same level.
var neighbours = map[string]string{
	"FLC": "FL", "FRC": "FR", "WL": "FL", "WR": "FR", "SDL": "SL", "SDR": "SR", "SSL": "SL", "SSR": "SR", "LFE2": "LFE",
	"TC": "FC", "TFL": "FL", "TFC": "FC", "TFR": "FR", "TBL": "BL", "TBC": "BC", "TBR": "BR", "TSL": "SL", "TSR": "SR",
	"TTL": "SL", "TTR": "SR", "BFC": "FC", "BFL": "FL", "BFR": "FR",
}

// Gains gives, for each channel of another layout, the share that it takes of each of l's. The shares are those of
// ITU-R BS.775, which leaves the LFE out, all turned down alike so that no sum can pass full scale.
// Channels of which none has a speaker are taken in order.
func (l Layout) Gains(to Layout) [][]float64 {
	gains := make([][]float64, len(to))
	for i := range gains {
		gains[i] = make([]float64, len(l))
	}
	nameless := !slices.ContainsFunc(l, func(s string) bool { return s != Unplaced })
	for i, seat := range l.Seats(to) {
		switch {
		case nameless && i < len(to):
			gains[i][i] = 1
		case seat >= 0:
			gains[seat][i] = 1
		default:
			to.spread(l[i], 1, func(seat int, gain float64) { gains[seat][i] += gain })
		}
	}
	loudest := 1.0
	for _, row := range gains {
		sum := 0.0
		for _, gain := range row {
			sum += gain
		}
		loudest = max(loudest, sum)
	}
	for _, row := range gains {
		for i := range row {
			row[i] /= loudest
		}
	}
	return gains
}

// spread shares a channel among the speakers nearest to its own.
func (l Layout) spread(speaker string, gain float64, add func(seat int, gain float64)) {
	over := func(share float64, others ...string) {
		for _, other := range others {
			l.spread(other, gain*share, add)
		}
	}
	surround, side := slices.Contains([]string{"BL", "BR", "SL", "SR"}, speaker), speaker[len(speaker)-1:]
	switch {
	case l.has(speaker):
		add(slices.Index(l, speaker), gain)
	case neighbours[speaker] != "":
		over(1, neighbours[speaker])
	case surround && l.has("S"+side):
		over(minus3dB, "S"+side)
	case surround && l.has("B"+side):
		over(minus3dB, "B"+side)
	case surround && l.has("BC"):
		over(minus3dB, "BC")
	case surround:
		over(minus3dB, "F"+side)
	case speaker == "BC" && l.has("SL") && !l.has("BL"):
		over(minus3dB, "SL", "SR")
	case speaker == "BC":
		over(minus3dB, "BL", "BR")
	case speaker == "FC" && l.has("FL"):
		over(minus3dB, "FL", "FR")
	case (speaker == "FL" || speaker == "FR") && l.has("FC"):
		over(minus3dB, "FC")
	}
}
