package rule

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// Glob matches a file by its name, or by that of a directory above it, in any letter case.
// One with a slash inside may begin with the library's own name, and one that starts with a slash begins just below that.
type Glob struct {
	text string
	// pattern has no slash at either end, and no /** at its end.
	pattern        string
	anchored, bare bool
	// Place, if set, is the absolute path of one more file or directory that it names.
	Place string
}

// fold also makes one spelling of an accent, which macOS stores apart from its letter.
func fold(text string) string { return norm.NFC.String(strings.ToLower(text)) }

// ParseGlob reads *, ** for any number of directories, ?, [a-z] and {a,b}. A backslash makes the next character plain.
func ParseGlob(text string) (Glob, error) {
	whole := fold(text)
	if rest, dotted := strings.CutPrefix(whole, "./"); dotted {
		whole = "/" + rest
	}
	whole = strings.TrimSuffix(whole, "/")
	g := Glob{text: text, anchored: strings.HasPrefix(whole, "/"), bare: !strings.Contains(whole, "/")}
	g.pattern = strings.TrimSuffix(strings.TrimPrefix(whole, "/"), "/**")
	switch {
	case g.pattern == "":
		return g, errors.New("a pattern cannot be empty; write it like *.avi or extras/**")
	case !doublestar.ValidatePattern(g.pattern):
		return g, fmt.Errorf(`%s is not a pattern; close each [ and {, or put a \ before one that is a part of the name`, text)
	case slices.ContainsFunc(strings.Split(g.pattern, "/"), func(name string) bool { return name == "" || name == "." || name == ".." }):
		return g, fmt.Errorf("%s can match no path below a library; leave out //, . and .. as parts of it", text)
	}
	return g, nil
}

// Matches reports whether the file, or a directory that holds it, is one that g names.
func (g Glob) Matches(file File) bool {
	path, pattern := file.Path, g.pattern
	if !g.anchored {
		pattern = "**/" + pattern
	}
	if !g.anchored && !g.bare && file.Library != "" {
		path = file.Library + "/" + path
	}
	path = fold(path)
	matches := func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**/*", path)
	}
	return matches(pattern) || matches(plainBrackets.Replace(pattern)) || g.Place != "" && strings.HasPrefix(file.Place+"/", g.Place+"/")
}

// plainBrackets reads a pattern as whoever meant a name like Film [2001] {tmdb-194} did.
var plainBrackets = strings.NewReplacer(`\[`, `\[`, `\{`, `\{`, `\]`, `\]`, `\}`, `\}`, `[`, `\[`, `{`, `\{`, `]`, `\]`, `}`, `\}`)

// covers reports whether g matches all that another does. It may miss that, and never says so wrongly.
func (g Glob) covers(other Glob) bool {
	if g.pattern == "**" || g.pattern == "*" || g.pattern == other.pattern && g.anchored == other.anchored && g.bare == other.bare {
		return true
	} else if strings.Contains(g.pattern+other.pattern, "{") { // which may hold slashes
		return false
	}
	own, theirs := strings.Split(g.pattern, "/"), strings.Split(other.pattern, "/")
	for at := 0; at+len(own) <= len(theirs); at++ {
		mayBeLibrary := !other.anchored && !other.bare && !slices.ContainsFunc(theirs[:at], func(name string) bool { return name != "**" })
		placed := !g.anchored && (!g.bare || !mayBeLibrary) || other.anchored && at == 0
		if placed && slices.EqualFunc(own, theirs[at:at+len(own)], coversName) {
			return true
		}
	}
	return false
}

func coversName(own, theirs string) bool {
	if own == theirs || theirs == "**" || strings.ContainsAny(own+theirs, `?[\`) {
		return own == theirs && own != "**"
	}
	return doublestar.MatchUnvalidated(own, strings.ReplaceAll(theirs, "*", "\x00"))
}
