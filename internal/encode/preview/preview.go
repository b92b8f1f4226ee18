// Package preview makes the pictures that stand for an output: a poster, and sheets of thumbnails with their WebVTT.
// Each file holds the output's stamp and a checksum, by which a later run tells it from one of the user's.
package preview

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"

	"headroom/internal/encode/library"
	"headroom/internal/video/recipe"
)

// Kind is a set of files that go together.
type Kind string

// The kinds.
const (
	Poster  Kind = "poster"
	Sprites Kind = "sprites"
)

// Asked lists the kinds that a recipe asks for.
func Asked(r recipe.Recipe) (kinds []Kind) {
	if r.Poster {
		kinds = append(kinds, Poster)
	}
	if r.Sprites {
		kinds = append(kinds, Sprites)
	}
	return kinds
}

// Paths are all that a kind may take beside an output: the poster, or the WebVTT and then each sheet.
// The hyphen is where media servers look for a poster, and keeps players from taking the WebVTT for subtitles.
func (k Kind) Paths(output string) []string {
	stem := library.Stem(output) + "-" + string(k)
	if k == Poster {
		return []string{stem + ".jpg"}
	}
	paths := []string{stem + ".vtt"}
	for sheet := range mostSheets {
		paths = append(paths, fmt.Sprintf("%s-%d.jpg", stem, sheet+1))
	}
	return paths
}

// MostBytes is over the size of any file.
const MostBytes = 256 << 20

const unsummed = " crc32=00000000"

var mark = regexp.MustCompile(`(Headroom \d+ [0-9a-f]+) crc32=([0-9a-f]{8})`)

func findMark(file []byte) []int { return mark.FindSubmatchIndex(file[:min(len(file), 256)]) }

// summed is a file whose mark has the checksum of all of it, with zeros in that place.
func summed(file []byte) []byte {
	file = slices.Clone(file)
	digits := file[findMark(file)[4]:][:8]
	copy(digits, "00000000")
	copy(digits, fmt.Sprintf("%08x", crc32.ChecksumIEEE(file)))
	return file
}

// Stamp is that of the output which a file was made for. It is empty unless the file is as Headroom made it.
func Stamp(file []byte) string {
	if at := findMark(file); at != nil && bytes.Equal(file, summed(file)) {
		return string(file[at[2]:at[3]])
	}
	return ""
}

// Made reports whether a file is as Headroom made it.
func Made(file []byte) bool { return Stamp(file) != "" }

// markJPEG adds a comment, after the JFIF header that has to come first where there is one.
func markJPEG(jpeg []byte, stamp string) []byte {
	at, text := 2, stamp+unsummed
	if bytes.HasPrefix(jpeg[at:], []byte{0xff, 0xe0}) {
		at += 2 + int(binary.BigEndian.Uint16(jpeg[at+2:]))
	}
	return summed(slices.Concat(jpeg[:at], []byte{0xff, 0xfe, 0, byte(2 + len(text))}, []byte(text), jpeg[at:]))
}
