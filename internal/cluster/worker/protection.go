package worker

import (
	"context"
	"errors"
	"os"
	"time"

	"headroom/internal/machine/yield"
)

// errUnprotected ends a pod at no cost in retries. By then its node has stopped offering, so the next goes elsewhere.
var errUnprotected = errors.New("no agent has taken charge of this best-effort pod; see 'headroom top'")

// awaitProtection returns once the node's agent has put this process in the idle class, which is the last thing that it sets.
func awaitProtection(ctx context.Context) error {
	for patience := time.After(5 * time.Minute); !yield.Yields(os.Getpid()); {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-patience:
			return errUnprotected
		case <-time.After(100 * time.Millisecond):
		}
	}
	return yield.Self()
}
