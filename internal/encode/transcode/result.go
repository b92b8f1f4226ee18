package transcode

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/verify"
	"headroom/internal/machine/placement"
	"headroom/internal/storage/bucket"
	"headroom/internal/video/manifest"
	"headroom/internal/video/plan"
)

// Report is how a run went.
type Report struct {
	// Results are in the order of the request's sources.
	Results []Result
	// Sidecars counts the other files of a library that were copied.
	Sidecars int
	Shape    placement.Shape
	Slots    []placement.Slot
}

// Result is how one source went.
type Result struct {
	Source, Output string
	// Err is why there is no output, and Skipped why none was needed. The fields below are set as far as the job got.
	Err            error
	Skipped        string
	Codec          string
	Duration       time.Duration
	Frames, Chunks int
	// Reused counts the chunks that an earlier run left.
	Reused             int
	SourceBytes, Bytes int64
	Notes              []string
	// WorkerMemory is a high estimate of the bytes that one worker, of so many threads, needs.
	WorkerMemory int64
	Threads      int
	// SlowPath says why the source's packets were not enough to plan by, if so.
	SlowPath string
	// Scores are set by a full check.
	Scores *verify.Scores
	// Stream is set for a ladder, Quality where there was one to meet, and Hardware where a device encoded.
	Stream   *Stream
	Quality  *Quality
	Hardware string
	// Replaced says that the source is gone.
	Replaced bool
	// Forecast is set by a run that samples.
	Forecast *Forecast
	// Plan and Commands, in the order they would run, are kept by a dry run.
	// It has no plan for a source whose clock must be mended first.
	Plan     *plan.Plan
	Commands []ffmpeg.Command
}

// Finished is why a source is skipped whose output is there.
const Finished = "it is finished"

// Stream is a ladder as it was published.
type Stream struct {
	// Manifests are the paths of the output and of any other kind beside it.
	Manifests []string
	// Directory is the path of the one that holds the rest.
	Directory  string
	Renditions []Rendition
}

// Rendition is a rung, an audio track or subtitles.
type Rendition struct {
	manifest.Track
	Kind string
	// Peak is in bits a second.
	Peak int64
}

// Refusal is an error found before any work was done: the request, a source or the set-up is at fault.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

func refuse(err error) error {
	if err == nil {
		return nil
	}
	return Refusal{err}
}

// Permanent reports whether another machine would fail in the same way.
func Permanent(err error) bool {
	failure, errno := new(ffmpeg.Error), syscall.Errno(0)
	switch {
	case err == nil, errors.Is(err, bucket.ErrUnavailable), errors.Is(err, context.Canceled), errors.Is(err, errDiskFull):
		return false
	case errors.As(err, new(persistent)):
		return true
	case errors.As(err, &failure):
		return failure.Cause == ffmpeg.Declined && !strings.Contains(failure.Words, "Input/output error")
	case errors.As(err, &errno): // of a volume that may come back, unless it is about a name or a right
		return slices.Contains([]syscall.Errno{syscall.ENOENT, syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.ENOTDIR, syscall.EISDIR, syscall.ENAMETOOLONG}, errno)
	}
	return true
}
