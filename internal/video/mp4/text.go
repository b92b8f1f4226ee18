package mp4

import (
	"slices"
	"time"

	"headroom/internal/video/cue"
)

// TextFile is an MP4 of one track of timed text, for ffmpeg to copy from.
func TextFile(samples []cue.Sample) []byte {
	// ffmpeg holds this track's ticks against those of every other, unscaled, and puts in an empty sample of no length
	// wherever another's are ahead. So these are finer than those of audio and video. A sample's must fit 31 bits.
	const timescale, longest = 200_000, time.Hour
	var times, sizes, data []byte
	var length, count int64
	for _, s := range samples {
		for rest := s.Duration; rest > 0; rest -= longest {
			ticks := min(rest, longest).Milliseconds() * timescale / 1000
			length, count, times = length+ticks, count+1, append(times, numbers(1, ticks)...)
			sizes, data = append(sizes, numbers(int64(len(s.Data)))...), append(data, s.Data...)
		}
	}
	head := pack("ftyp", []byte("isom"), numbers(0), []byte("isom"))
	tables := pack("stbl",
		pack("stsd", numbers(0, 1), pack("tx3g", numbers(0, 1), cue.TimedTextDescription())),
		pack("stts", numbers(0, count), times),
		pack("stsc", numbers(0, 1, 1, count, 1)),
		pack("stsz", numbers(0, 0, count), sizes),
		pack("stco", numbers(0, 1, int64(len(head)+8))))
	track := trackBoxes{timescale: timescale, length: length, handler: "sbtl", header: pack("nmhd", numbers(0)), shown: numbers(0, 0)}
	return slices.Concat(head, pack("mdat", data), pack("moov", track.movie(tables)))
}

// TextFlags are a subtitle track's.
type TextFlags struct{ Default, Forced, HearingImpaired, Commentary bool }

// FlagText gives the first tracks of timed text their flags, in order. Left to itself, ffmpeg switches the first on
// where none is, writes no other flag in QuickTime, and does not say in the sample description that a track is forced.
func (m *Movie) FlagText(flags []TextFlags) {
	const (
		enabled = 1
		// The display flags follow the common fields of a description, and start with "all" and "some samples are forced".
		displayFlags, forced = 8, 0xc0
	)
	for _, trak := range m.Moov.All("trak") {
		header := trak.Find("tkhd")
		if len(flags) == 0 || len(header.fields()) < 4 || !slices.Contains([]string{"sbtl", "text", "subp"}, trak.Handler()) {
			continue
		}
		f := flags[0]
		flags = flags[1:]
		if header.Data[3] &^= enabled; f.Default {
			header.Data[3] |= enabled
		}
		for _, entry := range trak.Entries() {
			if f.Forced && entry.Name == "tx3g" && len(entry.Data) > displayFlags {
				entry.Data[displayFlags] |= forced
			}
		}
		if trak.Find("udta", "kind") != nil {
			continue
		}
		for i, so := range []bool{f.Forced, f.HearingImpaired, f.Commentary} {
			if role := []string{"forced-subtitle", "caption", "commentary"}[i]; so {
				notes := trak.Ensure("udta")
				notes.Children = append(notes.Children, &Box{Name: "kind", Data: []byte("\x00\x00\x00\x00urn:mpeg:dash:role:2011\x00" + role + "\x00")})
			}
		}
	}
}
