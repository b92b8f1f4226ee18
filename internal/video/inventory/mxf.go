package inventory

import (
	"encoding/hex"
	"io"
	"regexp"
	"strings"

	"headroom/internal/video/loss"
)

// mxfKeys are the last eight bytes of the keys of SMPTE ST 377's own parts: partitions, the primer and the indexes, the structural
// metadata, the essence with its system items, and fill. Descriptive metadata, text documents and makers' own sets are not among them.
var mxfKeys = regexp.MustCompile(`^(0d01020101|0d0101010101|0d010301|0301021001)`)

func (s *Inventory) readMXF(file *io.SectionReader, reach Reach) error {
	const keyBytes, smpte = 16, "\x06\x0e\x2b\x34"
	for at, read := int64(0), 0; at < file.Size() && (reach == Whole || read < 200); read++ {
		head, err := readAt(file, at, keyBytes+9)
		if err != nil {
			return err
		} else if len(head) <= keyBytes || !strings.HasPrefix(string(head), smpte) {
			return s.readTrailer(file, at)
		}
		size, width := uint64(head[keyBytes]), 1
		if size >= 0x80 {
			width += int(min(size&0x7f, uint64(len(head)-keyBytes-1)))
			size = number(head[keyBytes+1 : keyBytes+width])
		}
		if key := hex.EncodeToString(head[8:keyBytes]); !mxfKeys.MatchString(key) {
			s.has(loss.Unknown, loss.WholeFile, "MXF set "+key)
		}
		at += int64(keyBytes+width) + int64(min(size, uint64(file.Size())))
	}
	return nil
}
