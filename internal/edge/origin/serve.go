package origin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"time"

	"headroom/internal/storage/bucket"
)

// Open gives the files of a directory, or of s3://BUCKET/PREFIX, once it has seen that they can be reached.
func Open(ctx context.Context, place string) (Files, error) {
	if !bucket.IsURL(place) {
		if info, err := os.Stat(place); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s is not a directory; give the one that holds the videos, or s3://BUCKET/PREFIX", place)
		}
		return Dir(place), nil
	}
	client, err := bucket.Connect(bucket.Config{})
	if err != nil {
		return nil, err
	}
	// Wrong keys are better told now than by every viewer. Only an answer to a GET names a missing bucket.
	if _, err := client.Get(ctx, bucket.Join(place, ".headroom-absent")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return Bucket(client, place), nil
}

// Serve answers until the context ends, and then lets the transfers that are under way finish, for a while.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = server.Shutdown(grace)
	return nil
}
