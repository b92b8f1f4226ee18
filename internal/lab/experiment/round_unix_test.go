//go:build unix

package experiment

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"headroom/internal/encode/ffmpeg"
)

func shell(script string, args ...string) Arm {
	return func(ctx context.Context, turn *Turn) error {
		return ffmpeg.Command{Program: "sh", Args: append([]string{"-c", script}, args...)}.Run(ctx, turn.On(ffmpeg.Anywhere), nil)
	}
}

func TestArmsTakeTurns(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	// Each writes its name until it has seen the other's three times, with its own in between.
	const script = `until tr -s ab <"$1" | grep -q -e ababab -e bababa; do printf "$0" >>"$1"; sleep 0.005; done`
	if err := os.WriteFile(log, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	seconds, err := Round(t.Context(), 1, shell(script, "a", log), shell(script, "b", log))
	if err != nil || slices.Min(seconds) < 2*quantum.Seconds() {
		t.Errorf("six changes of turn took %v: %v", seconds, err)
	}
	if data, _ := os.ReadFile(log); !strings.HasPrefix(string(data), "b") {
		t.Errorf("round 1 went %s", data)
	}
}

func TestFailedArmEndsTheRound(t *testing.T) {
	_, err := Round(t.Context(), 0, shell("exec sleep 1000"), shell("echo broken >&2; exit 1"))
	if failure := new(ffmpeg.Error); !errors.As(err, &failure) || failure.Words != "broken" {
		t.Errorf("got %v", err)
	}
}
