package input

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// decoded is a file's text in UTF-8, without a byte order mark.
func decoded(data []byte) []byte {
	// The library looks at one kilobyte, less its last character, so it is shown the one where the ASCII ends.
	sample := slices.Concat(bytes.TrimLeftFunc(data, func(r rune) bool { return r < utf8.RuneSelf }), []byte("\n"))
	encoding, _, _ := charset.DetermineEncoding(sample, "")
	text, _ := encoding.NewDecoder().Bytes(data) // what is invalid is replaced
	return bytes.TrimPrefix(text, []byte("\ufeff"))
}
