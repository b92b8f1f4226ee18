package verify

import (
	"cmp"
	"slices"
	"strings"

	"headroom/internal/video/loss"
	"headroom/internal/video/media"
)

// fullRate holds all that can be heard, and is the most that some codecs take.
const fullRate = 48000

// compareAudioFormat holds a track's sample rate and its speakers against those that are wanted.
func compareAudioFormat(ref *Reference, p pair) (r Report) {
	own, number := ref.own(p.want), ref.Source.Number(p.want.Stream)
	// Where a broadcast changes its format midway, two probes of the same packets may each see another.
	copied := ref.planned() && own.Codec == p.got.Codec && own.Packets == p.got.Packets
	switch want, got := p.want.SampleRate, p.got.SampleRate; {
	case got == 0 || got >= want || copied:
	// An encoder may move an unusual rate to the nearest that it has.
	case 5*got < 4*min(want, fullRate):
		r.Faults = append(r.Faults, fault(Audio, "the audio of stream %d is sampled at %d Hz, not %d", number, got, want).in(number))
	case !ref.planned():
		r.note("stream %d is sampled at %d Hz, not %d", number, got, want)
	}
	from, stated := own.Speakers()
	to, _ := p.got.Speakers()
	// Fewer channels are a downmix, which Quick judges.
	if !stated || len(from) == 1 || len(to) < len(from) || copied && len(to) > len(from) || ref.announced(loss.Channels, own.Stream) {
		return r
	}
	var lacks []string
	seats := from.Seats(to)
	for i, seat := range seats {
		// Two back speakers that have nothing else to play can stand for one in the middle.
		back := slices.Index(to, "BL")
		if seat < 0 && from[i] != media.Unplaced && (from[i] != "BC" || back < 0 || slices.Contains(seats, back)) {
			lacks = append(lacks, from[i])
		}
	}
	if len(lacks) > 0 {
		r.Faults = append(r.Faults, fault(Audio, "the channel layout of stream %d is %s, not %s, and has no %s",
			number, cmp.Or(p.got.Layout, "unknown"), own.Layout, strings.Join(lacks, " or ")).in(number))
	}
	return r
}
