package web

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"headroom/internal/storage/bucket"
)

// passing is a failure that another try may not meet.
type passing struct {
	error
	// answered says that a server sent it, and after is how long that wants to be left alone.
	answered bool
	after    time.Duration
}

// refused is the status of a server that will not give the file, however often it is asked.
type refused string

func (e refused) Error() string {
	return fmt.Sprintf("the server refuses it (%s); check the URL, and that its signature or password is still good", string(e))
}

// unavailable is a failure that a later run may not meet. It matches bucket.ErrUnavailable.
type unavailable string

func (e unavailable) Error() string { return string(e) }
func (unavailable) Unwrap() error   { return bucket.ErrUnavailable }

func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if at, err := http.ParseTime(text); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.ParseUint(text, 10, 31)
	return time.Duration(seconds) * time.Second
}

// retry sends a request until it succeeds, is refused, or has failed for as long as an outage may last.
// A server that has given nothing yet is soon taken for a wrong address.
func (c *Client) retry(ctx context.Context, file *remote, request func() error) error {
	began := time.Now()
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		var (
			failure passing
			status  refused
		)
		patience := c.Outage
		switch err := request(); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.As(err, &status) && file.served.Load():
			return unavailable(fmt.Sprintf("the server no longer gives it (%s), as when a signature expires; run again with a fresh URL", string(status)))
		case !errors.As(err, &failure):
			return err
		case file.served.Load() || failure.after > 0:
		case failure.answered:
			patience /= 8
		default:
			patience /= 60
		}
		if time.Since(began)+failure.after > patience {
			return unavailable(fmt.Sprintf("%s does not give it (%v); check the URL and the network, and run again", file.address.Host, failure.error))
		}
		select {
		case <-time.After(max(failure.after, pause/2) + rand.N(pause)):
		case <-ctx.Done():
		}
	}
}
