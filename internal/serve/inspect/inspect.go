// Package inspect answers what a user asks before a job: what a source holds, what the job would come to, and what it would look like.
package inspect

import (
	"headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/serve/confine"
)

// Options say what samples run on, and where they are written.
type Options struct {
	// Resources are those of the server's jobs, and Prepare is runner.Local's.
	Resources job.Resources
	Prepare   func(*job.Spec)
	// Scratch is a directory that is the Inspector's alone. New empties it.
	Scratch string
}

// Inspector may be used by any goroutine.
type Inspector struct {
	options Options
	engine  *encode.Engine
	bounds  *confine.Bounds
}

// New makes one.
func New(engine *encode.Engine, bounds *confine.Bounds, options Options) *Inspector {
	return &Inspector{options: options, engine: engine, bounds: bounds}
}
