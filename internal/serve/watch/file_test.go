package watch

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
	"headroom/test/testenv"
)

func TestAFileWaitsExactlyWhenItHasBeenLeftAloneForTheSettleTime(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		settle := time.Duration(rapid.IntRange(0, 30).Draw(t, "settle")) * time.Second
		now, seen := time.Unix(1e9, 0), file{name: "a.mp4", size: 1, modified: 1}
		var row file
		changed := now
		for range 20 {
			if field := rapid.SampledFrom([]*int64{nil, nil, nil, &seen.size, &seen.modified, &seen.mark, &seen.terms}).Draw(t, "change"); field != nil {
				*field, changed = *field+1, now
			}
			row = row.after(seen, now, settle)
			if want := now.Sub(changed) >= settle; (row.state == resource.FileWaiting) != want {
				t.Fatalf("%v after its last change it is %s", now.Sub(changed), row.state)
			}
			now = now.Add(time.Duration(rapid.IntRange(0, 20).Draw(t, "seconds")) * time.Second)
		}
	})
}

func TestOnlyAFailureThatMayPassIsTriedAgainAndNotForEver(t *testing.T) {
	for code, want := range map[diag.Code][]time.Duration{
		diag.DiskFull: {10 * time.Minute, time.Hour, 24 * time.Hour}, diag.SourceDamaged: nil, diag.VerifyFailed: nil, diag.Cancelled: nil,
	} {
		now, seen := time.Unix(1e9, 0), file{name: "a.mp4", size: 1, modified: 1}
		var waits []time.Duration
		for row := (file{}).after(seen, now, 0); row.state == resource.FileWaiting && len(waits) < 10; row = row.after(seen, now, 0) {
			if row = row.ended(outcome{failure: diag.Notice{Code: code}}).retried(now); row.due > 0 {
				waits, now = append(waits, time.UnixMilli(row.due).Sub(now)), time.UnixMilli(row.due)
			}
		}
		if !slices.Equal(waits, want) {
			t.Errorf("%s is tried again after %v, want %v", code, waits, want)
		}
	}
}

func TestAVideoIsMarkedByItsNamesakesAndItsSubtitles(t *testing.T) {
	mark := func(subtitles bool, others ...entry) int64 {
		entries := append([]entry{{name: "film.avi", video: true}}, others...)
		relate(entries, subtitles)
		return entries[0].mark
	}
	for other, want := range map[entry][2]bool{
		{name: "Film.mp4", video: true}: {true, true}, {name: "film 2.mp4", video: true}: {}, {name: "FILM.en.srt"}: {false, true}, {name: "films.srt"}: {},
	} {
		if got := [2]bool{mark(false, other) != mark(false), mark(true, other) != mark(true)}; got != want {
			t.Errorf("%s changes it without and with subtitles: %v, want %v", other.name, got, want)
		}
	}
}
