package retry

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"testing"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/storage/bucket"
	"headroom/internal/text/diag"
)

func TestWhatIsTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		err       error
		tries     int
		permanent bool
	}{
		"a refusal":        {&ffmpeg.Error{Cause: ffmpeg.Declined}, 1, true},
		"a failing disk":   {&ffmpeg.Error{Cause: ffmpeg.Declined, Words: "Input/output error"}, 1, false},
		"a hang":           {&ffmpeg.Error{Cause: ffmpeg.Hung}, 3, true},
		"a kill":           {&ffmpeg.Error{Cause: ffmpeg.OutOfMemory}, 3, true},
		"a full disk":      {diag.Errorf(diag.DiskFull, "full"), 1, false},
		"a disk too small": {InVain(diag.Errorf(diag.DiskFull, "small")), 1, true},
		"an outage":        {fmt.Errorf("reading: %w", bucket.ErrUnavailable), 1, false},
		"a stale mount":    {syscall.ESTALE, 1, false},
		"a missing right":  {syscall.EACCES, 1, true},
		"a cancellation":   {context.Canceled, 1, false},
		"a success":        {nil, 1, false},
	} {
		tries, notes := 0, 0
		err := Do(t.Context(), nil, func(diag.Notice) { notes++ }, "it", func() error { tries++; return c.err })
		if tries != c.tries || notes != tries-1 || Permanent(err) != c.permanent || !errors.Is(err, c.err) {
			t.Errorf("%s: %d tries and %d notes came to %v, which is permanent: %t", name, tries, notes, err, Permanent(err))
		}
	}
}
