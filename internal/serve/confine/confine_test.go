package confine

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// site is a root with the data directory in it, a second root, and a folder outside both.
type site struct {
	*Bounds
	t                                *testing.T
	top, root, second, data, outside string
}

const token = "the-token-itself"

func newSite(t *testing.T, hosts ...string) site {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := site{t: t, top: top, root: filepath.Join(top, "root"), second: filepath.Join(top, "second"), outside: filepath.Join(top, "root-outside")}
	s.data = filepath.Join(s.root, "state")
	for _, name := range []string{"root/a.mp4", "second/b.mp4", "root-outside/secret.mp4", "root/state/token", "root/tls.key"} {
		s.write(name, token)
	}
	s.Bounds, err = New(Options{Roots: []string{s.root, s.second}, Data: s.data, Private: []string{s.in("tls.key")}, AllowHosts: hosts})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s site) in(name string) string { return filepath.Join(s.root, name) }

func (s site) must(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

// write and link take names from the folder above the roots.
func (s site) write(name, text string) {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(filepath.Join(s.top, name)), 0o777))
	s.must(os.WriteFile(filepath.Join(s.top, name), []byte(text), 0o666))
}

func (s site) link(name, to string) {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(filepath.Join(s.top, name)), 0o777))
	s.must(os.Symlink(to, filepath.Join(s.top, name)))
}

func (s site) request(text string) (r resource.Request) {
	s.t.Helper()
	s.must(json.Unmarshal([]byte(text), &r))
	return r
}

func codeOf(err error) diag.Code {
	if err == nil {
		return ""
	}
	return diag.Of(err).Code
}

func TestBadOptionsAreNamed(t *testing.T) {
	s := newSite(t)
	cases := map[string]Options{
		"no `root`":          {},
		"no such file":       {Roots: []string{s.in("absent")}},
		"it is a file":       {Roots: []string{s.in("a.mp4")}},
		"holds a root":       {Roots: []string{s.root}, Data: s.top},
		"`data` " + s.second: {Roots: []string{s.root, s.second}, Data: s.second},
	}
	for _, host := range []string{"", "*", "*.", "a.*.test", "https://a.test", "a.test/path", "a.test:", "a.test:0", "a.test:http", "10.0.0.0/8", "s3://", "s3://a/../b", "s3://a/*"} {
		cases["`allowHost` \""+host+`"`] = Options{Roots: []string{s.root}, AllowHosts: []string{host}}
	}
	for want, options := range cases {
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", options, err, want)
		}
	}
}
