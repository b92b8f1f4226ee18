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
	"testing/synctest"
	"time"

	"headroom/internal/encode/ffmpeg"
)

func shell(script string, args ...string) Arm {
	return func(ctx context.Context, turn *Turn) error {
		return ffmpeg.Command{Program: "sh", Args: append([]string{"-c", script}, args...)}.Run(ctx, turn.On(ffmpeg.Anywhere), nil)
	}
}

func TestArmsTakeTurns(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	// Each writes its name unless the other's process is running, until the log shows three turns of each.
	const script = `echo $$ >"$1.$0"
until tr -s ab <"$1" | grep -q -e ababab -e bababa; do
	if [ ! -s "$1.$2" ] || ps -o stat= -p "$(cat "$1.$2")" | grep -q T; then printf "$0" >>"$1"; fi
	sleep 0.005
done`
	if err := os.WriteFile(log, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute) // only ends a test that is already failing
	defer cancel()
	_, err := Round(ctx, 1, shell(script, "a", log, "b"), shell(script, "b", log, "a"))
	if data, _ := os.ReadFile(log); err != nil || !strings.HasPrefix(string(data), "b") {
		t.Errorf("round 1 went %.200s: %v", data, err)
	}
}

func TestAnArmIsChargedOnlyForItsOwnTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lasting := func(d time.Duration) Arm {
			return func(context.Context, *Turn) error { time.Sleep(d); return nil }
		}
		// The first has a turn, the second has one, the first ends halfway through its next, and the second a quarter through.
		seconds, err := Round(t.Context(), 0, lasting(quantum*5/2), lasting(quantum*7/4))
		if want := []float64{1.5 * quantum.Seconds(), 1.25 * quantum.Seconds()}; err != nil || !slices.Equal(seconds, want) {
			t.Errorf("got %v, %v; want %v", seconds, err, want)
		}
	})
}

func TestFailedArmEndsTheRound(t *testing.T) {
	_, err := Round(t.Context(), 0, shell("exec sleep 1000"), shell("echo broken >&2; exit 1"))
	if failure := new(ffmpeg.Error); !errors.As(err, &failure) || failure.Words != "broken" {
		t.Errorf("got %v", err)
	}
}
