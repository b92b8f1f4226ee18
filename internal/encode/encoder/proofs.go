package encoder

import (
	"encoding/json"
	"maps"
	"sync"
	"time"
)

// proofLife bounds how long a device that has gone is taken to work.
const proofLife = 10 * time.Minute

// Proofs are the trials of devices that have gone well. Each takes about a second, so the jobs of an engine share them.
// One that has failed is made again, since a device may only have been busy. The zero value is ready.
type Proofs struct {
	mu     sync.Mutex
	passed map[string]time.Time
}

// once makes a trial, unless one on the same terms has passed of late.
func (p *Proofs) once(try func() error, terms ...any) error {
	key, _ := json.Marshal(terms) // plain data
	p.mu.Lock()
	maps.DeleteFunc(p.passed, func(_ string, at time.Time) bool { return time.Since(at) > proofLife })
	_, passed := p.passed[string(key)]
	p.mu.Unlock()
	if passed {
		return nil
	} else if err := try(); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.passed == nil {
		p.passed = map[string]time.Time{}
	}
	p.passed[string(key)] = time.Now()
	return nil
}
