// Package retry says which failures another try may cure, on this machine or on another.
package retry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/pool"
	"headroom/internal/text/diag"
)

// tries is how often a process is started that crashes or hangs.
const tries = 3

// Exhausted is a failure that trying again did not cure, or would not.
type Exhausted struct{ error }

func (e Exhausted) Unwrap() error { return e.error }

// InVain marks a failure as one that is not worth another try.
func InVain(err error) error { return Exhausted{err} }

// Do does something until it ends in a way that another try would not change. The worker is nil for what does not run on the pool.
func Do(ctx context.Context, w *pool.Worker, notify diag.Notify, what string, do func() error) error {
	for try := 1; ; try++ {
		err := do()
		var failure *ffmpeg.Error
		switch {
		case !errors.As(err, &failure) || ctx.Err() != nil || failure.Cause == ffmpeg.Declined || failure.Cause == ffmpeg.DiskFull:
			return err
		case failure.Cause == ffmpeg.OutOfMemory && w != nil && !w.Alone():
			notify.Printf(diag.Retried, "%s: %v, probably for lack of memory; trying again with fewer workers", what, err)
			return pool.ErrCrowded
		case try < tries:
			notify.Printf(diag.Retried, "%s: %v; trying again", what, err)
		case failure.Cause == ffmpeg.OutOfMemory:
			return Exhausted{diag.Errorf(diag.OutOfMemory, "%w, %d times and with no other encoder running; "+
				"give it more memory, or pass a smaller `recipe.video.height` or a faster `recipe.video.preset`", err, tries)}
		default:
			return Exhausted{fmt.Errorf("%w, %d times; try another `recipe.video.preset`, or another `ffmpeg`", err, tries)}
		}
	}
}

// Permanent reports whether another machine would fail in the same way.
func Permanent(err error) bool {
	failure, errno := new(ffmpeg.Error), syscall.Errno(0)
	switch {
	case errors.As(err, new(Exhausted)):
		return true
	case err == nil, slices.Contains([]diag.Code{diag.StorageUnavailable, diag.Cancelled, diag.DiskFull}, diag.Of(err).Code):
		return false
	case errors.As(err, &failure):
		return failure.Cause == ffmpeg.Declined && !strings.Contains(failure.Words, "Input/output error")
	case errors.As(err, &errno): // of a volume that may come back, unless it is about a name or a right
		return slices.Contains([]syscall.Errno{syscall.ENOENT, syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.ENOTDIR, syscall.EISDIR, syscall.ENAMETOOLONG}, errno)
	}
	return true
}
