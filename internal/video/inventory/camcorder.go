package inventory

import (
	"fmt"
	"time"

	"headroom/internal/video/loss"
)

// Camcorders write the date and time into every frame, where ffmpeg does not look, in packs of an ID and four bytes.
const packBytes = 5

// camcorderData takes the packs of AVCHD, which follow their number. The rest of them are the exposure and the model.
func (b *bitstream) camcorderData(data []byte) {
	const date, clock, latitude = 0x18, 0x19, 0xb2
	var day []byte
	for data = data[min(1, len(data)):]; len(data) >= packBytes; data = data[packBytes:] {
		switch pack := data[1:packBytes]; {
		case data[0] == date:
			day = pack
		case data[0] == clock && day != nil:
			b.recorded(fmt.Sprintf("%x%x", day[1:], pack), avchdZone(day[0]))
		case data[0] == latitude:
			b.found(loss.Data, "GPS track in its frames")
		}
	}
}

func avchdZone(flags byte) *time.Location {
	const summer, west, half = 0x40, 0x20, 0x01
	offset := int(flags>>1&15)*3600 + int(flags&half)*1800
	if flags == 0xff {
		return time.UTC
	} else if flags&west != 0 {
		offset = -offset
	}
	return time.FixedZone("", offset+int(flags&summer)/summer*3600)
}

func splitDIFBlocks(data []byte, atEOF bool) (int, []byte, error) { return splitAt(data, atEOF, 0, 80) }

// dvUnit takes a block of DV, of which those of auxiliary video data hold packs.
func (b *bitstream) dvUnit(block []byte) {
	const auxiliary, date, clock, caption = 2, 0x62, 0x63, 0x65
	if len(block) < 3 || block[0]>>5 != auxiliary {
		return
	}
	for p := block[3:]; len(p) >= packBytes; p = p[packBytes:] {
		switch century := byte(0x20); {
		case p[0] == date:
			if p[4] >= 0x90 {
				century = 0x19
			}
			b.date = []byte{century, p[4], p[3] & 0x1f, p[2] & 0x3f}
		case p[0] == clock && b.date != nil:
			b.recorded(fmt.Sprintf("%x%x", b.date, []byte{p[4] & 0x3f, p[3] & 0x7f, p[2] & 0x7f}), time.UTC) // it states no zone
		case p[0] == caption && p[1] != 0xff && (p[1]|p[2])&0x7f != 0:
			b.found(loss.Captions, captions)
		}
	}
}

// Undated reports whether only the frames say when they were recorded.
func (s *Inventory) Undated() bool { return !s.Recorded.IsZero() && !s.hasFileTag("creation_time") }

// recorded takes a frame's date and time, in digits. The first becomes the output's tag, which says nothing of a tape's other days.
func (b *bitstream) recorded(digits string, zone *time.Location) {
	at, err := time.ParseInLocation("20060102150405", digits, zone)
	switch {
	case err != nil || at.Year() < 1990: // the clock was not set
	case b.Recorded.IsZero():
		b.Recorded = at
		b.add(Item{Kind: loss.Metadata, Stream: loss.WholeFile, Name: "time of recording", Route: Joined, Tag: "creation_time"})
	case at.Sub(b.Recorded).Abs() > 24*time.Hour:
		b.found(loss.Metadata, "date of each scene")
	}
}
