package edge_test

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/edge"
	"headroom/test/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		parse      func(string) (string, error)
		text, want string
	}{
		{edge.ParseSite, "HTTPS://WWW.Example.com:443/", "https://www.example.com"},
		{edge.ParseSite, "http://[::1]:8080", "http://[::1]:8080"},
		{edge.ParseSite, "example.com", ""},
		{edge.ParseSite, "https://example.com/player", ""},
		{edge.ParseSite, "https://*.example.com", ""},
		{edge.ParsePurger, "::ffff:10.0.0.1", "10.0.0.1"},
		{edge.ParsePurger, "FD00::/8", "fd00::/8"},
		{edge.ParsePurger, "10.0.0.1/8", ""},
		{edge.ParsePurger, "localhost", ""},
		{edge.ParsePurger, `fe80::1%"`, ""},
	} {
		if got, err := c.parse(c.text); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%s gives %q, %v; want %q", c.text, got, err, c.want)
		}
	}
}

// Whatever the parsers let through must change only what is between the VCL's quotes.
func TestUsersTextStaysText(t *testing.T) {
	quoted := regexp.MustCompile(`"[^"\n]*"`)
	shape := func(origin, site, purger string) string {
		s, err := edge.Defaults(), error(nil)
		if s.Origin, err = edge.ParseOrigin(origin); err != nil {
			s.Origin = must(edge.ParseOrigin("http://a"))
		}
		if site, err = edge.ParseSite(site); err != nil || site == "*" {
			site = "http://a"
		}
		purger, _ = edge.ParsePurger(purger)
		s.CORSOrigins, s.PurgeFrom = []string{site}, []string{purger}
		return strings.ReplaceAll(quoted.ReplaceAllString(must(s.VCL()), `""`), "\n    set bereq.url = \"\" + bereq.url;", "")
	}
	want := shape("http://a", "http://a", "::1")
	testenv.Check(t, func(t *rapid.T) {
		tail := rapid.StringMatching(`[a1/:%"\n{}; \\]{0,4}`).Draw(t, "tail")
		if got := shape("http://a"+tail, "https://a"+tail, "fe80::1"+tail); got != want {
			t.Fatalf("the VCL became:\n%s", got)
		}
	})
}

func TestSizesFit(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		cpus, memory := rapid.IntRange(1, 1024).Draw(t, "cpus"), rapid.Int64Range(edge.MinMemory, 1<<42).Draw(t, "memory")
		// Varnish refuses pools of under five threads, and advises ten.
		if s := edge.Size(cpus, memory); s.Pools > cpus || s.Threads/s.Pools/4 < 10 || s.Storage < memory/6 || s.Storage+int64(s.Threads)<<18+96<<20 > memory {
			t.Fatalf("got %+v", s)
		}
	})
}
