package test

import (
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"headroom/internal/storage/bucket"
)

// A slow machine only makes the reads take longer, so this cannot fail by chance.
func (s storage) downloadsShareACap(t *testing.T) {
	const size, rate, readers = 1 << 20, 4 << 20, 4
	if err := s.client.Put(t.Context(), "s3://videos/capped", make([]byte, size)); err != nil {
		t.Fatal(err)
	}
	capped, err := bucket.Connect(bucket.Config{
		Endpoint: s.server.Endpoint, Region: s.server.Region, AccessKey: s.server.AccessKey, SecretKey: s.server.SecretKey, DownloadRate: rate,
	})
	if err != nil {
		t.Fatal(err)
	}
	var reads errgroup.Group
	began := time.Now()
	for range readers {
		reads.Go(func() error {
			_, err := capped.Get(t.Context(), "s3://videos/capped")
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		t.Fatal(err)
	}
	// One object's worth is allowed for the first burst.
	if took, least := time.Since(began), time.Second*(readers-1)*size/rate; took < least {
		t.Errorf("%d reads of %d bytes took %v, but the cap needs %v", readers, size, took, least)
	}
}
