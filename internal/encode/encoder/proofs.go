package encoder

import (
	"encoding/json"
	"maps"
	"sync"
	"time"

	"headroom/internal/encode/ffmpeg"
)

// proofLife bounds how long a device that has gone is taken to work, and an encoder that is upgraded to be the old one.
const proofLife = time.Minute

// Proofs are the trials that have gone well. That of an encoder takes a tenth of a second, and that of a device about one,
// so the jobs of an engine share them. One that has failed is made again, since a device may only have been busy. The zero value is ready.
type Proofs struct {
	mu     sync.Mutex
	passed map[string]proof
}

type proof struct {
	at    time.Time
	build ffmpeg.Build
}

// once makes a trial, unless one on the same terms has passed of late.
func (p *Proofs) once(try func() (ffmpeg.Build, error), terms ...any) (ffmpeg.Build, error) {
	key, _ := json.Marshal(terms) // plain data
	p.mu.Lock()
	maps.DeleteFunc(p.passed, func(_ string, old proof) bool { return time.Since(old.at) > proofLife })
	earlier, passed := p.passed[string(key)]
	p.mu.Unlock()
	if passed {
		return earlier.build, nil
	}
	build, err := try()
	if err != nil {
		return build, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.passed == nil {
		p.passed = map[string]proof{}
	}
	p.passed[string(key)] = proof{time.Now(), build}
	return build, nil
}
