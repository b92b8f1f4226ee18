package diag

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

func TestTheCodeNearestToTheCauseHolds(t *testing.T) {
	full := Errorf(DiskFull, "no room (%w); choose another `workDir`, or `output`", fs.ErrPermission)
	for name, c := range map[string]struct {
		err   error
		code  Code
		field string
	}{
		"wrapped":     {Wrap(JoinFailed, fmt.Errorf("joining: %w", full)), DiskFull, "workDir"},
		"by default":  {Wrap(JoinFailed, errors.New("it broke")), JoinFailed, ""},
		"with none":   {errors.New("it broke"), Failed, ""},
		"interrupted": {Wrap(JoinFailed, context.Canceled), Cancelled, ""},
	} {
		want := Notice{c.code, c.field, c.err.Error()}
		if got := Of(c.err); got != want || Of(got.Err()) != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	if !errors.Is(full, fs.ErrPermission) || Wrap(Failed, nil) != nil {
		t.Error("a code hides an error's cause, or makes one of none")
	}
}

func TestRewordingLeavesAFilesNameAlone(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom([]string{"`", "overwrite", "`overwrite`", "a", " "})).Draw(t, "parts")
		name := strings.Join(parts, "") + ".mp4"
		got := Reword(name+" exists; pass `overwrite`, or `other`", map[string]string{"overwrite": "-y"}, name)
		if want := name + " exists; pass -y, or `other`"; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestANoteOfVersion1Opens(t *testing.T) {
	var got []Notice
	err := json.Unmarshal([]byte(`["it is old", {"code": "retried", "message": "again"}]`), &got)
	if err != nil || len(got) != 2 || got[0] != Text(Unclassified, "it is old") || got[1] != Text(Retried, "again") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCodesAreDistinctWords(t *testing.T) {
	seen := map[Code]bool{}
	for _, m := range Meanings {
		if seen[m.Code] || !regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`).MatchString(string(m.Code)) {
			t.Errorf("%q is there twice, or is no word", m.Code)
		}
		seen[m.Code] = true
	}
}
