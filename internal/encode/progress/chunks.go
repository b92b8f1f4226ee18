package progress

import (
	"bytes"
	"time"
)

const waiting, stored = '.', '#'

// Cut says how many chunks the source has. All of them wait.
func (m *Meter) Cut(chunks int) {
	m.change(func() { m.chunks = bytes.Repeat([]byte{waiting}, chunks) })
}

// Waits says that a chunk is yet to be encoded.
func (m *Meter) Waits(chunk int) { m.mark(chunk, waiting) }

// Encodes says that so many of a chunk's frames have come out.
func (m *Meter) Encodes(chunk, done, frames int) {
	m.mark(chunk, '0'+byte(min(max(10*done/max(1, frames), 0), 9)))
}

// Stored says that a chunk is finished.
func (m *Meter) Stored(chunk int) { m.mark(chunk, stored) }

func (m *Meter) mark(chunk int, state byte) {
	m.change(func() {
		if chunk < len(m.chunks) { // the source may have ended
			m.chunks[chunk] = state
		}
	})
}

// Compared says how many frames the full check has got through.
func (m *Meter) Compared(frames int) { m.change(func() { m.compared = frames }) }

// shown is the first of the sources that have chunks left to encode, or else of all that are under way.
func (t *Tracker) shown() (source, chunks string, checked float64) {
	var first *Meter
	encoding := func(m *Meter) bool { return len(bytes.Trim(m.chunks, string(stored))) > 0 }
	for m := range t.active {
		if first == nil || encoding(m) && !encoding(first) || encoding(m) == encoding(first) && m.turn < first.turn {
			first = m
		}
	}
	if first == nil {
		return "", "", 0
	}
	return first.Source, string(first.chunks), min(1, float64(first.compared)/float64(max(1, first.frames)))
}

// Hold says whether other jobs have the CPUs. Such time says nothing of this one's speed.
func (t *Tracker) Hold(held bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.heldAt.IsZero() && t.first.at.Before(t.heldAt) {
		t.first.at = t.first.at.Add(time.Since(t.heldAt))
	}
	if t.heldAt = (time.Time{}); held {
		t.heldAt = time.Now()
	}
}
