package transcode

import (
	"sync"
	"time"
)

// Progress follows a run. Its zero value is ready, and Status may be called from any goroutine.
type Progress struct {
	// OnNote, if set, hears what a user should know of a source. OnResult hears when one has ended.
	OnNote   func(source, note string)
	OnResult func(Result)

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
	active                 map[*meter]bool
	encoded                int
	// earned is the part of the bytes that this run's encoding stands for, as against reuse.
	earned float64
	// most is the highest Done so far.
	most float64
}

// Status is a run's progress at one moment.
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
}

// Status is the progress so far.
func (p *Progress) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := Status{Files: p.files, Ended: p.ended, Encoded: p.encoded}
	if p.totalBytes == 0 {
		return s
	}
	done := float64(p.endedBytes)
	for m := range p.active {
		done += m.frameBytes * (m.to*float64(m.frames) - (m.to-m.from)*float64(m.missing))
	}
	s.Done = min(1, done/float64(p.totalBytes))
	if elapsed, earned := time.Since(p.first.at), p.earned-p.first.earned; elapsed > time.Second && earned > 0 {
		s.FPS = float64(p.encoded-p.first.encoded) / elapsed.Seconds()
		s.Left = time.Duration(float64(elapsed) * (1 - s.Done) * float64(p.totalBytes) / earned)
	}
	p.most = max(p.most, s.Done)
	s.Done, s.Again = p.most, s.Done < p.most-1e-9
	return s
}

// meter is one job's part of a Progress.
type meter struct {
	progress        *Progress
	frameBytes      float64
	frames, missing int
	// from and to bound the part of the job's work that one pass over its frames is.
	from, to float64
}

func (p *Progress) begin(bytes int64, files int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.totalBytes, p.files, p.active = bytes, files, map[*meter]bool{}
}

// add makes a meter for a job, in place of the one it had, if any.
func (p *Progress) add(old *meter, bytes int64, frames int) *meter {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := &meter{progress: p, frameBytes: float64(bytes) / float64(frames), frames: frames, missing: frames, to: 1}
	delete(p.active, old)
	p.active[m] = true
	return m
}

// stage starts a pass over the frames.
func (m *meter) stage(from, to float64) {
	m.progress.mu.Lock()
	defer m.progress.mu.Unlock()
	m.from, m.to, m.missing = from, to, m.frames
}

func (m *meter) expect(frames int) {
	m.progress.mu.Lock()
	defer m.progress.mu.Unlock()
	m.missing = frames
}

// skip counts frames that another machine has encoded.
func (m *meter) skip(frames int) {
	m.progress.mu.Lock()
	defer m.progress.mu.Unlock()
	m.missing -= frames
}

// advance does nothing on a nil meter.
func (m *meter) advance(frames int) {
	if m == nil {
		return
	}
	p := m.progress
	p.mu.Lock()
	defer p.mu.Unlock()
	m.missing -= frames
	if m.to == 1 { // an estimate's frames are not the output's
		p.encoded += frames
	}
	p.earned += m.frameBytes * float64(frames) * (m.to - m.from)
	if p.first.earned == 0 {
		p.first.at, p.first.encoded, p.first.earned = time.Now(), p.encoded, p.earned
	}
}

func (p *Progress) note(source, note string) {
	if p.OnNote != nil {
		p.OnNote(source, note)
	}
}

func (p *Progress) end(m *meter, bytes int64, result Result) {
	p.mu.Lock()
	delete(p.active, m)
	p.endedBytes += bytes
	p.ended++
	p.mu.Unlock()
	p.tell(result)
}

func (p *Progress) tell(result Result) {
	if p.OnResult != nil {
		p.OnResult(result)
	}
}
