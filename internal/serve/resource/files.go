package resource

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// Listing is one page of what a folder holds: its folders, and then its files, each by name.
type Listing struct {
	Path    string  `json:"path,omitempty" doc:"The folder. The list of the roots has none."`
	Root    string  `json:"root,omitempty" doc:"The root that it is below."`
	Parent  string  `json:"parent,omitempty" doc:"The folder above it. A root has none."`
	Entries []Entry `json:"entries" nullable:"false"`
	Total   int     `json:"total" doc:"The number of entries on all pages."`
	Next    string  `json:"next,omitempty" doc:"The cursor of the next page, if there is one."`
}

// Entry is a file or a folder.
type Entry struct {
	Name     string    `json:"name" doc:"A byte that is not UTF-8 is written as U+FFFD and two hexadecimal digits, which any request may repeat."`
	Path     string    `json:"path"`
	Folder   bool      `json:"folder,omitempty"`
	Video    bool      `json:"video,omitempty" doc:"Its extension is a video's."`
	Bytes    int64     `json:"bytes"`
	Modified time.Time `json:"modified,omitzero"`
}

// EscapePath is a path as JSON can carry it. A byte that is not UTF-8 becomes U+FFFD and its two hexadecimal digits.
func EscapePath(path string) string {
	if utf8.ValidString(path) {
		return path
	}
	var text strings.Builder
	for path != "" {
		r, size := utf8.DecodeRuneInString(path)
		if text.WriteRune(r); r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&text, "%X", path[0])
		}
		path = path[size:]
	}
	return text.String()
}

// No escape stands for a byte of ASCII, such as a slash or a dot.
var escapedByte = regexp.MustCompile("\uFFFD[89A-F][0-9A-F]")

// UnescapePath undoes EscapePath.
func UnescapePath(text string) string {
	return escapedByte.ReplaceAllStringFunc(text, func(escape string) string {
		raw, err := hex.DecodeString(strings.TrimPrefix(escape, "\uFFFD"))
		if err != nil { // the pattern's U+FFFD also matches a raw byte that is not UTF-8
			return escape
		}
		return string(raw)
	})
}
