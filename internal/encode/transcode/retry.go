package transcode

import (
	"context"
	"errors"
	"fmt"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/pool"
)

// tries is how often a process is started that crashes or hangs.
const tries = 3

// persistent is a failure that trying again did not cure.
type persistent struct{ error }

func (p persistent) Unwrap() error { return p.error }

// persist does something until it ends in a way that another try would not change.
// The worker is nil for what does not run on the pool.
func (j *job) persist(ctx context.Context, w *pool.Worker, what string, do func() error) error {
	for try := 1; ; try++ {
		err := do()
		var failure *ffmpeg.Error
		switch {
		case !errors.As(err, &failure) || ctx.Err() != nil || failure.Cause == ffmpeg.Declined || failure.Cause == ffmpeg.DiskFull:
			return err
		case failure.Cause == ffmpeg.OutOfMemory && w != nil && !w.Alone():
			j.note("%s: %v, probably for lack of memory; trying again with fewer workers", what, err)
			return pool.ErrCrowded
		case try < tries:
			j.note("%s: %v; trying again", what, err)
		case failure.Cause == ffmpeg.OutOfMemory:
			return persistent{fmt.Errorf("%w, %d times and with no other encoder running; "+
				"give it more memory, or pass a smaller `recipe.video.height` or a faster `recipe.video.preset`", err, tries)}
		default:
			return persistent{fmt.Errorf("%w, %d times; try another `recipe.video.preset`, or another `ffmpeg`", err, tries)}
		}
	}
}
