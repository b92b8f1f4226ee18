package fit

import (
	"fmt"
	"strings"
)

// SomeOf lists a few names, and counts the rest.
func SomeOf(all []string) string {
	if len(all) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(all[:2], ", "), len(all)-2)
	}
	return strings.Join(all, ", ")
}
