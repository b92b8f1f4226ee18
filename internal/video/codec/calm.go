package codec

import (
	"regexp"
	"slices"
	"strings"
)

// settingsText matches the parameter that has x265 list all others in the header, which every chunk must share.
var settingsText = regexp.MustCompile(`(?:^|:)(?:no[-_]?)?info=`)

// unlessNamed is the Calm of a Tuning without what the user's parameters set.
func unlessNamed(calm, users string) string {
	if settingsText.MatchString(users) {
		return ""
	}
	return params(slices.DeleteFunc(strings.Split(calm, ":"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		return strings.Contains(":"+users, ":"+key+"=")
	})...)
}

// WhenCalm is args, as Args made them, with the Calm of a Tuning. Each parameter takes the place of the tuning's own,
// or goes first, so that the user's still win under another spelling.
func WhenCalm(args []string, calm string) []string {
	return withParams(args, calm, func(pairs []string, pair string) []string {
		key, _, _ := strings.Cut(pair, "=")
		if own := slices.IndexFunc(pairs, func(p string) bool { return strings.HasPrefix(p, key+"=") }); own >= 0 {
			return slices.Replace(pairs, own, own+1, pair)
		}
		return slices.Insert(pairs, 0, pair)
	})
}
