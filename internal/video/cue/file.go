package cue

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// FileText is the text of a subtitle file, which a byte order mark may say is UTF-16. It reports whether it had to guess at Windows-1252.
func FileText(file []byte) (text string, guessed bool) {
	file, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), file) // what is not UTF-16 after all is replaced
	text, guessed = decode(file)
	return lineEnds.Replace(text), guessed
}
