package watch

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestEventsThatOverflowAreKnownToBeLost(t *testing.T) {
	t.Parallel()
	limit, _ := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	queued, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	if err != nil {
		t.Fatal(err)
	}
	dir, woken := t.TempDir(), make(chan struct{}, 1000)
	e := listen(dir, "", func() { woken <- struct{}{} })
	defer e.close()
	e.watch(dir)
	e.mu.Lock() // which stops its reader
	for i := range queued + 5000 {
		// The kernel merges an event with the one before it, if that is the same.
		if name := filepath.Join(dir, strconv.Itoa(i%2)); os.Chmod(name, 0o600) != nil && os.WriteFile(name, nil, 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	e.mu.Unlock()
	for lost := false; !lost; lost = e.take().lost {
		<-woken
	}
}
