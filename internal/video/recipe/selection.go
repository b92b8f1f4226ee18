package recipe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
)

// Selection picks tracks of one kind: a list, with commas, of stream numbers and languages.
// An empty one picks all.
type Selection string

// NoTracks picks none.
const NoTracks Selection = "none"

func (s *Selection) normalize(flag string) error {
	terms := words(string(*s))
	switch *s = Selection(strings.Join(terms, ",")); *s {
	case "all":
		*s = ""
	case NoTracks:
	default:
		for _, term := range terms {
			if _, err := strconv.ParseUint(term, 10, 16); err != nil && BaseLanguage(term) == "" {
				return fmt.Errorf("%s: %q is no stream number and no language; give a list such as eng,fra or 1,3, or all or none", flag, term)
			}
		}
	}
	return nil
}

// BaseLanguage is one name for a language's several codes, such as de, ger, deu and de-AT. It is empty for any other text.
func BaseLanguage(code string) string {
	tag, err := language.All.Parse(code)
	if err != nil {
		return ""
	}
	base, _, _ := tag.Raw()
	return base.String()
}

// Picks reports whether s picks a track. One that states no language is "und".
func (s Selection) Picks(number int, code string) bool {
	spoken := BaseLanguage(cmp.Or(code, "und"))
	return s == "" || slices.Contains(s.Numbers(), number) || s != NoTracks && spoken != "" &&
		slices.ContainsFunc(strings.Split(string(s), ","), func(term string) bool { return BaseLanguage(term) == spoken })
}

// Numbers lists the streams that s names by number.
func (s Selection) Numbers() []int {
	var numbers []int
	for term := range strings.SplitSeq(string(s), ",") {
		if n, err := strconv.Atoi(term); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
