// Package progress adds up how far a job's sources are, and estimates the time left.
package progress

import (
	"sync"
	"time"
)

// Tracker follows a job. Its zero value is ready, and any goroutine may use it and its meters.
type Tracker struct {
	mu sync.Mutex
	// Speed is measured from the first frames out: the wait for those says little of the rest.
	first struct {
		at      time.Time
		encoded int
		earned  float64
	}
	// Sources count by their size, because their frames are known only once they are planned.
	totalBytes, endedBytes int64
	files, ended           int
	active                 map[*Meter]bool
	encoded                int
	// earned is the part of the bytes that this run's encoding stands for, as against reuse.
	earned float64
	// most is the highest Done so far.
	most float64
	// passes counts those that have started, and heldAt is when the job was last seen to wait, if it does.
	passes int
	heldAt time.Time
}

// Status is a job's progress at one moment.
type Status struct {
	// Done runs from 0 to 1, and never falls. Again says that it stands still while chunks are encoded a second time.
	Done         float64
	Again        bool
	Files, Ended int
	// Encoded counts this run's frames.
	Encoded int
	// FPS and Left are 0 until they can be estimated.
	FPS  float64
	Left time.Duration
	// Chunks has a character for each of one Source's: . waits, 0 to 9 are the tenths of one that is being encoded, and # is stored.
	Source, Chunks string
	// Checked is how far the full check of that source is, from 0 to 1.
	Checked float64
	// Held says that other jobs have the CPUs.
	Held bool
}

// Status is the progress so far.
func (t *Tracker) Status() Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := Status{Files: t.files, Ended: t.ended, Encoded: t.encoded, Held: !t.heldAt.IsZero()}
	if s.Source, s.Chunks, s.Checked = t.shown(); t.totalBytes == 0 {
		return s
	}
	done := float64(t.endedBytes)
	for m := range t.active {
		done += float64(m.bytes) * (m.to - (m.to-m.from)*float64(m.missing)/float64(m.frames))
	}
	s.Done = min(1, done/float64(t.totalBytes))
	if elapsed, earned := time.Since(t.first.at), t.earned-t.first.earned; elapsed > time.Second && earned > 0 {
		s.FPS = float64(t.encoded-t.first.encoded) / elapsed.Seconds()
		s.Left = time.Duration(float64(elapsed) * (1 - s.Done) * float64(t.totalBytes) / earned)
	}
	t.most = max(t.most, s.Done)
	s.Done, s.Again = t.most, s.Done < t.most-1e-9
	return s
}

// Meter is one source's part of a Tracker.
type Meter struct {
	// Source is its name, to be set before the first Pass.
	Source string

	tracker         *Tracker
	bytes           int64
	frames, missing int
	// from and to bound the part of the source's work that one pass over its frames is.
	from, to float64
	// chunks are those of a Status, and turn orders the sources by their first passes.
	chunks []byte
	turn   int
	// compared counts the frames of the full check.
	compared int
}

// Add counts a source of a size, which is 0 if it needs no work.
func (t *Tracker) Add(bytes int64) *Meter {
	m := &Meter{tracker: t, bytes: bytes}
	m.change(func() { t.totalBytes, t.files = t.totalBytes+bytes, t.files+1 })
	return m
}

func (m *Meter) change(do func()) {
	m.tracker.mu.Lock()
	defer m.tracker.mu.Unlock()
	do()
}

// Pass starts one over so many frames, which is the part of the source's work from one fraction to another.
func (m *Meter) Pass(frames int, from, to float64) {
	m.change(func() {
		if m.tracker.active == nil {
			m.tracker.active = map[*Meter]bool{}
		}
		if m.tracker.passes++; !m.tracker.active[m] {
			m.tracker.active[m], m.turn = true, m.tracker.passes
		}
		m.frames, m.missing, m.from, m.to = frames, frames, from, to
	})
}

// Expect says how many of the pass's frames are still to be encoded.
func (m *Meter) Expect(frames int) { m.change(func() { m.missing = frames }) }

// Skip counts frames that another machine has encoded.
func (m *Meter) Skip(frames int) { m.change(func() { m.missing -= frames }) }

// Advance counts frames that were encoded here, or takes them back.
func (m *Meter) Advance(frames int) {
	m.change(func() {
		t := m.tracker
		if m.missing -= frames; m.to == 1 { // an estimate's frames are not the output's
			t.encoded += frames
		}
		t.earned += float64(m.bytes) * float64(frames) / float64(m.frames) * (m.to - m.from)
		if t.first.earned == 0 {
			t.first.at, t.first.encoded, t.first.earned = time.Now(), t.encoded, t.earned
		}
	})
}

// End counts the whole source as done.
func (m *Meter) End() {
	m.change(func() {
		delete(m.tracker.active, m)
		m.chunks = nil
		m.tracker.endedBytes += m.bytes
		m.tracker.ended++
	})
}

// Tick calls tell four times a second, which suits a progress bar, until stop is called.
func Tick(tell func()) (stop func()) { return Every(250*time.Millisecond, tell) }

// Every calls tell at an interval until stop is called.
func Every(interval time.Duration, tell func()) (stop func()) {
	ticker, stopping := time.NewTicker(interval), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				tell()
			case <-stopping:
				return
			}
		}
	}()
	return func() { stopping <- struct{}{} }
}
