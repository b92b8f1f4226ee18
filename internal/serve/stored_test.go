package serve_test

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"headroom/internal/serve"
	"headroom/internal/serve/database"
	"headroom/internal/serve/resource"
	"headroom/test/servetest"
)

// Each directory is from hack/make-stored-queue, and is named for the database's version. Where this fails, mend the code, not the sample.
func TestEveryStoredQueueOpensWhole(t *testing.T) {
	migrations, _ := filepath.Glob("database/migrations/*.sql")
	const firstReleased = 3
	for version := firstReleased; version <= max(firstReleased, len(migrations)); version++ {
		sample, data := fmt.Sprint("testdata/", version), t.TempDir()
		answers, err := os.ReadFile(sample + "/answers.txt")
		if err := errors.Join(err, unpack(sample+"/headroom.db.gz", filepath.Join(data, database.File))); err != nil {
			t.Fatal(err)
		}
		server := servetest.Start(t, func(o *serve.Options) { o.Data = data })
		for line := range strings.Lines(string(answers)) {
			route, answer, _ := strings.Cut(line, " ")
			var want, got any
			if err := json.Unmarshal([]byte(answer), &want); err != nil {
				t.Fatal(err)
			}
			server.Do(http.MethodGet, "/v1/"+route, nil, &got)
			holds(t, sample+": "+route, got, want)
		}
		again := server.Submit(`{"source": "films/a.mp4", "output": "later.mp4", "recipe": "web", "priority": "high", "paused": true, "idempotencyKey": "later"}`)
		if queued := server.List("state=queued"); len(queued) != 1 || again.ID != queued[0].ID || again.State != resource.Queued {
			t.Errorf("%s: its key gives %+v, and it has queued %+v", sample, again, queued)
		}
	}
}

func unpack(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(unpacked)
	return errors.Join(err, os.WriteFile(to, data, 0o600))
}

// holds lets an answer have gained fields. It leaves out what a running server knows of folders.
func holds(t *testing.T, at string, got, want any) {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for key := range want {
			if !slices.Contains([]string{"available", "watching", "scanning", "lastScan", "nextScan"}, key) {
				holds(t, at+"."+key, got[key], want[key])
			}
		}
	case []any:
		got, _ := got.([]any)
		if len(got) != len(want) {
			t.Fatalf("%s has %d items, and had %d", at, len(got), len(want))
		}
		for i := range want {
			holds(t, fmt.Sprint(at, "[", i, "]"), got[i], want[i])
		}
	default:
		if got != want {
			t.Errorf("%s is %v, and was %v", at, got, want)
		}
	}
}
