package media

import (
	"maps"
	"slices"
	"time"
)

// The least steps that count as a jump of the clock. They are those at which ffmpeg, as a player, skips.
const (
	jumpBack    = 100 * time.Millisecond
	jumpForward = 10 * time.Second
)

// Clock follows the timestamps of a broadcast or a recording, whose clock may jump where it was spliced
// or restarted. All its streams have one time base. Add every packet in file order, then call Retiming.
type Clock struct {
	Base Rational
	// Video is the stream whose jumps count.
	Video int
	// SkipsGaps says that a step forward is a jump too, and not a pause.
	SkipsGaps bool

	streams map[int]*timeline
}

// timeline is one stream, cut into runs of packets with no jump between them.
type timeline struct {
	kind    Kind
	packets int
	runs    []run
}

type run struct {
	// first is the number of its first packet in the stream.
	first int
	// start and last are the decoding times of its first and last packet, and step the last gap between two.
	start, last, step int64
	// shownFrom and shownTo span its presentation times.
	shownFrom, shownTo int64
	key                bool
	// era is the run of the video that it belongs to. Until Retiming decides, it is the one that was being
	// read when this run began, and videoAt is how far the video had got.
	era     int
	videoAt int64
}

func (r run) end() int64 { return r.last + r.step }

// Add records the next packet of the file.
func (c *Clock) Add(stream int, kind Kind, p Packet) {
	if c.streams == nil {
		c.streams = map[int]*timeline{c.Video: {}}
	}
	t := c.streams[stream]
	if t == nil {
		t = &timeline{kind: kind}
		c.streams[stream] = t
	}
	t.packets++
	if p.DTS == NoTimestamp {
		return
	}
	if c.breaks(t, p.DTS) {
		next := run{first: t.packets - 1, start: p.DTS, last: p.DTS, shownFrom: c.shown(p), shownTo: p.DTS, key: p.Key, videoAt: p.DTS}
		if eras := c.streams[c.Video].runs; len(eras) > 0 {
			next.era, next.videoAt = len(eras)-1, eras[len(eras)-1].last
		}
		t.runs = append(t.runs, next)
	}
	r := &t.runs[len(t.runs)-1]
	if p.Duration > 0 {
		r.step = p.Duration
	} else if p.DTS > r.last {
		r.step = p.DTS - r.last
	}
	r.last, r.shownFrom, r.shownTo = p.DTS, min(r.shownFrom, c.shown(p)), max(r.shownTo, c.shown(p))
}

// LongestDelay is the most that a packet is shown after it is decoded. A presentation time further off
// was made up from a packet beyond a jump.
const LongestDelay = 5 * time.Second

func (c *Clock) shown(p Packet) int64 {
	if p.PTS == NoTimestamp || p.PTS < p.DTS || p.PTS-p.DTS > c.Base.Ticks(LongestDelay) {
		return p.DTS
	}
	return p.PTS
}

func (c *Clock) breaks(t *timeline, dts int64) bool {
	// Subtitles are too sparse to show a jump, so each is placed by itself.
	if len(t.runs) == 0 || t.kind == Subtitle {
		return true
	}
	step := c.Base.Duration(dts - t.runs[len(t.runs)-1].last)
	return step < -jumpBack || c.SkipsGaps && step > jumpForward
}

// Retiming says how to give a source one steady clock, with every stream as it was against the picture.
type Retiming struct {
	// Jumps counts the jumps. First is when the first comes, counted from the start.
	Jumps int           `json:"jumps"`
	First time.Duration `json:"first_ns"`
	// Shifts lists, for each stream, where the amount to add to its times changes.
	Shifts map[int][]Shift `json:"shifts"`
}

// Shift is what to add to the times of a stream's packets, from the one of this number on.
type Shift struct {
	From int           `json:"from"`
	By   time.Duration `json:"by_ns"`
}

// Retiming returns nil where the clock never jumps.
func (c *Clock) Retiming() *Retiming {
	if c.streams == nil || len(c.streams[c.Video].runs) < 2 {
		return nil
	}
	eras := c.streams[c.Video].runs
	// The video alone gives offsets that are near enough to tell which era the other runs belong to.
	rough := c.offsets(false)
	for stream, t := range c.streams {
		for i := range t.runs {
			if stream == c.Video {
				t.runs[i].era = i
			} else {
				t.place(i, rough)
			}
		}
	}
	offsets, m := c.offsets(true), &Retiming{Shifts: map[int][]Shift{}}
	for era := len(eras) - 1; era > 0; era-- {
		if offsets[era] != offsets[era-1] {
			m.Jumps, m.First = m.Jumps+1, c.Base.Duration(eras[era-1].end()-eras[0].start)
		}
	}
	if m.Jumps == 0 {
		return nil
	}
	var earliest int64
	for _, t := range c.streams {
		for _, r := range t.runs {
			earliest = min(earliest, r.start+offsets[r.era])
		}
	}
	for stream, t := range c.streams {
		for _, r := range t.runs {
			by, shifts := c.Base.Duration(offsets[r.era]-earliest), m.Shifts[stream]
			if len(shifts) == 0 || shifts[len(shifts)-1].By != by {
				m.Shifts[stream] = append(shifts, Shift{r.first, by})
			}
		}
	}
	return m
}

// place puts a run in the era, of the three around it, that brings it nearest to the picture beside it in the file.
func (t *timeline) place(i int, offsets []int64) {
	r, least := &t.runs[i], 0
	if i > 0 && t.kind == Audio {
		if least = t.runs[i-1].era; r.start < t.runs[i-1].last {
			least++
		}
	}
	beside := r.era
	distance := func(era int) int64 {
		off := r.start + offsets[era] - r.videoAt - offsets[beside]
		return max(off, -off)
	}
	for era := max(0, beside-1); era <= min(beside+1, len(offsets)-1); era++ {
		if era >= least && (r.era < least || distance(era) < distance(r.era)) {
			r.era = era
		}
	}
}

// offsets starts each era as early as it can without any stream overlapping itself.
func (c *Clock) offsets(withAudio bool) []int64 {
	eras := c.streams[c.Video].runs
	sounds := slices.DeleteFunc(slices.Collect(maps.Values(c.streams)), func(t *timeline) bool { return t.kind != Audio })
	offsets := make([]int64, len(eras))
	for era := 1; era < len(eras); era++ {
		before, after := eras[era-1], eras[era]
		offset := offsets[era-1] + before.end() - after.start
		if after.key {
			offset = max(offset, offsets[era-1]+before.shownTo+before.step-after.shownFrom)
		}
		paused := false
		for _, t := range sounds {
			for i, r := range t.runs {
				// Audio that plays on through a gap in the picture shows that the clock did not jump.
				middle := (before.last + after.start) / 2
				paused = paused || after.start > before.last && r.era < era && r.start < middle && middle < r.last &&
					(i+1 == len(t.runs) || t.runs[i+1].era >= era)
				if withAudio && i > 0 && r.era == era && t.runs[i-1].era < era {
					offset = max(offset, offsets[t.runs[i-1].era]+t.runs[i-1].end()-r.start)
				}
			}
		}
		if offsets[era] = offset; paused {
			offsets[era] = offsets[era-1]
		}
	}
	return offsets
}
