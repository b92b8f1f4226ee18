// Package spelling finds the known word that someone meant to type.
package spelling

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var marks = strings.NewReplacer("-", "", "_", "", " ", "")

// Plain is a word without its letter case, dashes, underscores and spaces.
func Plain(word string) string { return marks.Replace(strings.ToLower(word)) }

// Slip is the known word that a word is a slip or two from, or "". A short one allows for only one, or for its letters out of order.
func Slip(word string, known []string) string {
	if near, slip := nearest(word, known); slip {
		return near
	}
	return ""
}

// Hint ends an error about a word that is not known. It names the nearest, however far that is.
func Hint(word string, known []string) string {
	const mostListed = 20
	switch near, slip := nearest(word, known); {
	case slip:
		return fmt.Sprintf("did you mean %q?", near)
	case len(known) > mostListed:
		return fmt.Sprintf("the nearest is %q", near)
	default:
		return fmt.Sprintf("the nearest is %q, of %s", near, strings.Join(known, ", "))
	}
}

func nearest(word string, known []string) (near string, slip bool) {
	const long, longest = 6, 100
	letters := func(s string) string { return string(slices.Sorted(slices.Values([]rune(s)))) }
	word = Plain(word[:min(len(word), longest)])
	least := 0
	for i, candidate := range known {
		plain := Plain(candidate)
		edits, others := levenshtein.ComputeDistance(word, plain), levenshtein.ComputeDistance(letters(word), letters(plain))
		slipped := word != "" && (edits < 2 || edits == 2 && (len(plain) >= long || others == 0))
		// Two swapped letters are two edits, so among words that are as far, the one with the same letters wins.
		if distance := 2*edits + others; i == 0 || slipped && !slip || slipped == slip && distance < least {
			near, slip, least = candidate, slipped, distance
		}
	}
	return near, slip
}
