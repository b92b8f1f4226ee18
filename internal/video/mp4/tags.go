package mp4

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// AddTags writes tags that have no box of their own as QuickTime's keyed metadata, where phones keep theirs.
// ffmpeg can write that only in place of the boxes that players look in, and of cover art.
func (m *Movie) AddTags(tags map[string]string) {
	keys, items := &Box{Name: "keys"}, &Box{Name: "ilst"}
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		text, key := tags[name], name
		// Matroska has names in capitals, and Apple's software knows its own in one spelling.
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "com.apple.") || strings.HasPrefix(lower, "com.android.") {
			key = strings.Replace(lower, ".iso6709", ".ISO6709", 1)
		} else if lower == "location" && len(text) <= math.MaxUint16 {
			m.setLocation(text)
			continue
		}
		const utf8 = "\x00\x00\x00\x01\x00\x00\x00\x00" // and for any country and language
		keys.Children = append(keys.Children, &Box{Name: "mdta", Data: []byte(key)})
		value := &Box{Name: "data", Data: []byte(utf8 + text)}
		number := appendNumber(nil, int64(len(keys.Children)), 4)
		items.Children = append(items.Children, &Box{Name: string(number), Children: []*Box{value}})
	}
	if keys.Data = appendNumber(make([]byte, 4), int64(len(keys.Children)), 4); len(keys.Children) == 0 {
		return
	}
	handler := &Box{Name: "hdlr", Data: slices.Concat(make([]byte, 8), []byte("mdta"), make([]byte, 14))}
	m.Moov.Children = append(m.Moov.Children, &Box{Name: "meta", Children: []*Box{handler, keys, items}})
}

// setLocation writes the box that galleries read. In MP4, ffmpeg writes only 3GPP's, which rounds.
func (m *Movie) setLocation(text string) {
	const name, english = "\xa9xyz", 0x15c7
	udta := m.Moov.Ensure("udta")
	udta.Remove(func(b *Box) bool { return b.Name == name })
	data := appendNumber(appendNumber(nil, int64(len(text)), 2), english, 2)
	udta.Children = append(udta.Children, &Box{Name: name, Data: append(data, text...)})
}
