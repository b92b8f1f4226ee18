package rule

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

func glob(t interface{ Fatal(...any) }, text string) Glob {
	g, err := ParseGlob(text)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestAGlobMatchesAFileOrADirectoryAboveIt(t *testing.T) {
	file := File{Library: "Videos", Path: "Shows/Ame\u0301lie [2001]/Extras/clip.MOV"}
	for text, want := range map[string]bool{
		"*.mov": true, "extras": true, "extras/": true, "extras/**": true, "shows/**/*.mov": true, "/shows": true, "./shows": true,
		"videos/shows": true, "*.{avi,mov}": true, `Amélie \[2001\]`: true, "Amélie [2001]": true, "* [2001]/extras": true, "clip.mo?": true, "**": true,
		"videos": false, "/extras": false, "/videos/shows": false, "extra": false, "shows/*.mov": false, "Amélie [2002]": false, "clip.mov/*": false, ".*": false,
	} {
		if got := glob(t, text).Matches(file); got != want {
			t.Errorf("%s matches: %t", text, got)
		}
	}
	for _, text := range []string{"", "/", "[a", "{a,b", "a//b", "../a", `a\`} {
		if _, err := ParseGlob(text); err == nil {
			t.Errorf("%q is taken for a pattern", text)
		}
	}
}

func quantity(key string) *Quantity {
	return Quantities[slices.IndexFunc(Quantities, func(q *Quantity) bool { return q.Key == key })]
}

func TestAVerdictSaysWhy(t *testing.T) {
	file := File{Path: "a.mkv", Bytes: 80e6, Age: 10 * day}
	header := Header{Codec: "h264", Width: 1000, Height: 500, FrameRate: 30000.0 / 1001, Duration: 100 * time.Second, OtherBitrate: 400_000}
	rules := []Rule{
		{Name: "new", Line: 3, Match: Match{Ranges: map[*Quantity]Range{Age: {Under: float64(7 * day)}}}},
		{Line: 5, Match: Match{Codecs: []string{"h264"}, Ranges: map[*Quantity]Range{
			quantity("fps"): {Min: 29.97, Max: 29.97}, quantity("bitrate"): {Over: 5e6}, quantity("bitsPerPixel"): {Max: 0.5},
		}}},
	}
	read := func() (Header, error) { return header, nil }
	want := "its codec is h264, its frame rate is 29.97 (exactly 29.97), its video bitrate is 6 Mb/s (over 5 Mb/s), its number of bits per pixel is 0.4004 (at most 0.5)"
	if got, _ := First(rules, file, read); got.Index != 1 || got.Why() != want {
		t.Errorf("got rule %d: %s", got.Index, got.Why())
	}
	header.Duration = 0
	want = `the rule "new": its age is 10d (not under 7d); the rule in line 5: its video bitrate is not known`
	if got, _ := First(rules, file, read); got.Index != -1 || got.Why() != want {
		t.Errorf("got rule %d: %s", got.Index, got.Why())
	}
	if _, err := First(rules, file, func() (Header, error) { return Header{}, errors.ErrUnsupported }); err == nil {
		t.Error("a file that cannot be read falls through the rules")
	}
}

// The world of the property test is small, so that every kind of file in it can be tried.
var (
	patterns = []string{"a", "b", "a/**", "/a", "a/b", "*.mkv", "x.*", "*", "a/*.mkv", "lib/a", "**/b/*", "{a,b}", "a/**/x.mkv"}
	paths    = []string{"x.mkv", "y.avi", "a/x.mkv", "a/y.avi", "b/x.avi", "b/y.mkv", "a/b/x.mkv", "a/b/y.avi", "b/a/y.avi", "c/a/y.mkv", "c/a/b/z.ts"}
)

func some[T any](t *rapid.T, name string, from ...T) []T {
	if rapid.IntRange(0, 2).Draw(t, "has "+name) > 0 {
		return nil
	}
	return rapid.SliceOfN(rapid.SampledFrom(from), 1, 2).Draw(t, name)
}

func drawRule(t *rapid.T, withPaths bool) Rule {
	r := Rule{Line: 1, Match: Match{Codecs: some(t, "codecs", "h264", "hevc"), Languages: some(t, "languages", "en", "fr"), Ranges: map[*Quantity]Range{}}}
	for _, text := range some(t, "paths", patterns...) {
		if withPaths {
			r.Paths = append(r.Paths, glob(t, text))
		}
	}
	if hdr := some(t, "hdr", true, false); hdr != nil {
		r.HDR = &hdr[0]
	}
	for _, q := range []*Quantity{quantity("height"), Age} {
		for _, bound := range some(t, q.Key, Min, Max, Over, Under) {
			if r.Ranges[q] == nil {
				r.Ranges[q] = Range{}
			}
			r.Ranges[q][bound] = float64(rapid.IntRange(1, 2).Draw(t, "limit") * map[*Quantity]int{Age: 2, quantity("height"): 1}[q])
		}
	}
	return r
}

// holds is the meaning of a match, said plainly.
func holds(m Match, f File, h Header) bool {
	height, age := m.Ranges[quantity("height")], m.Ranges[Age]
	return (m.Paths == nil || slices.ContainsFunc(m.Paths, func(g Glob) bool { return g.Matches(f) })) &&
		(m.Codecs == nil || slices.Contains(m.Codecs, h.Codec)) && (m.HDR == nil || *m.HDR == h.HDR) &&
		(m.Languages == nil || slices.Contains(m.Languages, h.Languages[0])) &&
		height.Holds(float64(h.Height)) && (age == nil || f.Age >= 0 && age.Holds(float64(f.Age)))
}

func TestTheFirstMatchWinsAndOnlyARuleThatCannotWinIsRefused(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		withPaths, tried := rapid.Bool().Draw(t, "with paths"), paths[:1]
		if withPaths {
			tried = paths
		}
		var rules []Rule
		for range rapid.IntRange(1, 4).Draw(t, "rules") {
			rules = append(rules, drawRule(t, withPaths))
		}
		const kinds = 3 * 3 * 2 * 4 * 7
		asked, reached := rapid.IntRange(0, kinds-1).Draw(t, "file"), false
		for _, path := range tried {
			for i := range kinds {
				f := File{Library: "lib", Path: path, Age: time.Duration(i/72 - 1)}
				h := Header{Codec: []string{"h264", "hevc", "vp9"}[i%3], Languages: []string{"en", "fr", "de"}[i/3%3:][:1], HDR: i/9%2 == 0, Height: i / 18 % 4}
				want := slices.IndexFunc(rules, func(r Rule) bool { return holds(r.Match, f, h) })
				if reached = reached || want == len(rules)-1; i != asked {
					continue
				}
				reads := 0
				got, _ := First(rules, f, func() (Header, error) { reads++; return h, nil })
				needed := slices.ContainsFunc(rules[:min(uint(want), uint(len(rules)-1))+1], func(r Rule) bool { return r.readsHeader() && r.byListing(f).miss == "" })
				if got.Index != want || got.Why() == "" || reads > 1 || reads == 1 != needed {
					t.Fatalf("%+v %+v goes to %+v after %d reads, want rule %d", f, h, got, reads, want)
				}
			}
		}
		// Among patterns, not every shadow is seen.
		if err := Check(rules); reached && err != nil || !reached && err == nil && !withPaths {
			t.Fatalf("a file reaches the last rule: %t, and the check says: %v", reached, err)
		}
	})
}

func TestAPatternShadowsANarrowerOne(t *testing.T) {
	for pair, want := range map[string]bool{
		"a a": true, "a/** a/b/**": true, "*.mkv /films/*.mkv": true, "*.mkv x*.mkv": true, "** {a,b}": true, "/a /a/b": true, "a b/a": true,
		"a/b a": false, "/a a": false, "a/*/c a/**/c": false, "x*.mkv *.mkv": false, "a a/b": false, // a may be the library
	} {
		wide, narrow, _ := strings.Cut(pair, " ")
		if got := glob(t, wide).covers(glob(t, narrow)); got != want {
			t.Errorf("%s covers %s: %t", wide, narrow, got)
		}
	}
}

func TestAnAgeNeedsItsUnit(t *testing.T) {
	for text, want := range map[string]time.Duration{"30m": 30 * time.Minute, "7d": 7 * day, "2w": 14 * day, "1y": 365 * day, "7": 0, "0d": 0, "0w": 0, "-1h": 0, "": 0} {
		if got, err := ParseAge(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
}

// The search is made for each rule, and for 500 of them it took minutes.
func TestALongSearchForAShadowedRuleIsGivenUp(t *testing.T) {
	for count, refused := range map[int]bool{50: true, Most - 1: false} {
		var rules []Rule
		for least := count; least > 0; least-- {
			rules = append(rules, Rule{Match: Match{Ranges: map[*Quantity]Range{quantity("height"): {Min: float64(10 * least)}}}})
		}
		if err := Check(append(rules, rules[count-1])); (err != nil) != refused {
			t.Errorf("a repeat after %d rules gives %v", count, err)
		}
	}
}
