package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Mark is the line by which Headroom knows a manifest of its own. It is a stored format, whose version is the stamp's.
type Mark struct {
	// Stamp tells the source and the recipe.
	Stamp string
	// Directory lies beside the manifest, and holds all else.
	Directory string
	// Bytes is the size of that.
	Bytes int64
}

// MarkWithin is the number of a manifest's first bytes that hold its Mark.
const MarkWithin = 512

func (m Mark) text() string { return fmt.Sprintf("%s; %d bytes in %s/", m.Stamp, m.Bytes, m.Directory) }

var markText = regexp.MustCompile(`(?m)^(?:#EXT-X-SESSION-DATA:DATA-ID="dev.headroom.mark",VALUE="|<!-- )(Headroom \d+ \w+); (\d{1,18}) bytes in (\w[\w-]*-[0-9a-f]{16})/`)

// ReadMark finds the Mark near the start of a manifest. It is zero for anybody else's.
func ReadMark(head []byte) Mark {
	match := markText.FindSubmatch(head)
	if match == nil {
		return Mark{}
	}
	bytes, _ := strconv.ParseInt(string(match[2]), 10, 64)
	return Mark{string(match[1]), string(match[3]), bytes}
}

var notPlain = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// Slug is a manifest's name, without its extension, in letters that need no escaping in a URL, a playlist or XML.
func Slug(stem string) string {
	return cmp.Or(strings.Trim(fmt.Sprintf("%.48s", notPlain.ReplaceAllString(stem, "-")), "-"), "stream")
}

// Directory names the one for a manifest from a hash of all that it holds, so that a cache may keep its files for ever.
func Directory(stem string, hash []byte) string { return fmt.Sprintf("%s-%.8x", Slug(stem), hash) }
