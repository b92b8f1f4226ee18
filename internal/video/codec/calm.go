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
	args = slices.Clone(args)
	at := slices.IndexFunc(args, func(arg string) bool { return arg == "-x264-params" || arg == "-x265-params" })
	if at < 0 || calm == "" {
		return args
	}
	pairs := strings.Split(args[at+1], ":")
	for pair := range strings.SplitSeq(calm, ":") {
		key, _, _ := strings.Cut(pair, "=")
		if own := slices.IndexFunc(pairs, func(p string) bool { return strings.HasPrefix(p, key+"=") }); own >= 0 {
			pairs[own] = pair
		} else {
			pairs = slices.Insert(pairs, 0, pair)
		}
	}
	args[at+1] = strings.Join(pairs, ":")
	return args
}
