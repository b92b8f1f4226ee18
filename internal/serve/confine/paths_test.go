package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"headroom/internal/serve/datadir"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
	"headroom/test/testenv"
)

func TestPathsStayBelowTheRoots(t *testing.T) {
	s := newSite(t)
	for name, to := range map[string]string{
		"root/same.mp4": "a.mp4", "root/other": s.second, "root/round.mp4": "../root/a.mp4", "root/soon": "later/on",
		"root/out": s.outside, "root/out.mp4": "../root-outside/secret.mp4", "root/dangling": "../root-outside/absent", "root/chain": "dangling",
		"root/up": "..", "root/loop": "loop", "root/to-data": "state", "root/token.mp4": "state/token", "root/key.srt": "tls.key",
		"root/via": "out/../a.mp4", "root-outside/back.mp4": s.in("a.mp4"),
	} {
		s.link(name, to)
	}
	s.must(os.Link(s.in("tls.key"), s.in("hard.key")))
	for name, want := range map[string]string{
		"a.mp4": s.in("a.mp4"), s.root: s.root, ".": s.root, "new/deep/b.mkv": s.in("new/deep/b.mkv"), "same.mp4": s.in("same.mp4"),
		"other/b.mp4": s.in("other/b.mp4"), "../second/b.mp4": filepath.Join(s.second, "b.mp4"), "round.mp4": s.in("round.mp4"), "soon/x": s.in("soon/x"),
		"out/../a.mp4": s.in("a.mp4"), "..a": s.in("..a"), "state2": s.in("state2"), "-y": s.in("-y"), "concat:a.mp4|b": s.in("concat:a.mp4|b"),
	} {
		if got, err := s.Path("source", name); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %s", name, got, err, want)
		}
	}
	for _, name := range []string{
		"..", "../root-outside/secret.mp4", "../root-outside/absent.mp4", s.outside, s.top, "out", "out/secret.mp4", "out/absent/new.mp4", "out.mp4",
		"dangling", "dangling/new.mp4", "chain", "up", "up/root/a.mp4", "loop", "via", "out/back.mp4", filepath.Join(s.outside, "back.mp4"),
		"state", "state/token", "state/absent", "to-data/token", "token.mp4", "tls.key", "key.srt", "hard.key", ".headroom-0123/plan.json",
	} {
		// The answer is the same whatever is there.
		_, err := s.Path("source", name)
		if want := fmt.Sprintf("`source` %s: %v", name, errOutside); err == nil || diag.Of(err) != diag.Text(diag.OutsideRoots, want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if s.Check(s.in("out")+"/../a.mp4") == nil || s.Check("a.mp4") == nil {
		t.Error("Check takes a path that means something else to the system")
	}
}

func TestARootMayBeALinkOrLieInAnother(t *testing.T) {
	s := newSite(t)
	s.link("videos", "root")
	s.link("root/disk", s.second)
	b, err := New(Options{Roots: []string{filepath.Join(s.top, "videos"), s.in("disk")}, Data: filepath.Join(s.top, "videos", "state")})
	s.must(err)
	for name, allowed := range map[string]bool{"videos/a.mp4": true, "root/a.mp4": true, "videos/disk/b.mp4": true, "second/b.mp4": true, "root/state/token": false} {
		if _, err := b.Path("source", filepath.Join(s.top, name)); (err == nil) != allowed {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestHeadroomsOwnFoldersAreOutOfReach(t *testing.T) {
	s := newSite(t)
	t.Setenv("HOME", s.root)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("XDG_STATE_HOME", "")
	b, err := New(Options{Roots: []string{s.root}})
	s.must(err)
	settings, _ := os.UserConfigDir()
	if _, err := b.Path("output", filepath.Join(settings, "headroom", "encoders")); codeOf(err) != diag.OutsideRoots {
		t.Errorf("a mirror could add an encoder: %v", err)
	}
	data, _ := datadir.Default()
	if _, err := b.Path("output", data); codeOf(err) != diag.OutsideRoots {
		t.Errorf("a mirror could change another server's token: %v", err)
	}
}

// The system is the judge: whatever links there are, a file that is made at an allowed path lies in the root.
func TestAnAllowedPathIsInsideForTheSystemToo(t *testing.T) {
	allowed := 0
	path := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"x", "y", "z", "sub", "..", "..", "root", "state", "root-outside"}), 1, 3),
		func(names []string) string { return strings.Join(names, "/") })
	s := newSite(t)
	s.write("root/sub/file", "")
	testenv.Check(t, func(t *rapid.T) {
		for _, name := range []string{"x", "y", "sub/x"} {
			s.must(os.Symlink(path.Draw(t, name), s.in(name)))
			defer os.Remove(s.in(name))
		}
		for _, start := range []string{"x", "y", "sub"} {
			whole, err := s.Path("output", start+"/"+path.Draw(t, "path")+"/new")
			if err != nil || os.WriteFile(whole, nil, 0o666) != nil {
				continue
			}
			resolved, _ := filepath.EvalSymlinks(whole)
			allowed++
			if s.must(os.Remove(resolved)); !strings.HasPrefix(resolved, s.root+separator) || strings.HasPrefix(resolved, s.data) {
				t.Fatalf("%s is %s", whole, resolved)
			}
		}
	})
	if allowed == 0 {
		t.Error("no path was allowed")
	}
}

func TestEscapedNamesComeBack(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "/", "é", "E9", "\xe9", "\xff", "\xc3", "2F"})).Draw(t, "name"), "")
		if text := resource.EscapePath(name); !utf8.ValidString(text) || resource.UnescapePath(text) != name || resource.UnescapePath(name) != name {
			t.Fatalf("%q is written %q", name, text)
		}
	})
}

func TestAFileThatHasARenewedKeysNumberIsInReach(t *testing.T) {
	s := newSite(t)
	s.must(os.Rename(s.in("tls.key"), s.in("new.mp4")))
	s.write("root/tls.key", token)
	if errVideo, errKey := s.Check(s.in("new.mp4")), s.Check(s.in("tls.key")); errVideo != nil || errKey == nil {
		t.Errorf("the video: %v; the key: %v", errVideo, errKey)
	}
}
