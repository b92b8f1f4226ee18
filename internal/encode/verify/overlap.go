package verify

import "time"

// overlapSlack is less than a packet of any common codec, and more than containers round by.
const overlapSlack = 15 * time.Millisecond

// overlap measures how much more audio a track's packets hold than their timestamps leave room for.
// A player that plays every sample falls behind by that much, and one that obeys the timestamps clicks.
type overlap struct {
	packets int
	// played is when such a player comes to the end of the packets so far.
	played time.Duration
	// worst is the most that it was behind, first at the time at.
	worst, at time.Duration
}

func (o *overlap) add(at, length time.Duration) {
	// The times of the first packets depend on how the container states the encoder's delay.
	const priming = 3
	if o.packets++; o.packets <= priming {
		o.played = at
	}
	if behind := o.played - at; behind > o.worst+time.Millisecond {
		o.worst, o.at = behind, at
	}
	o.played = max(o.played, at) + length
}
