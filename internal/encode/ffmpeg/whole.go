package ffmpeg

import (
	"encoding/binary"
	"io"
	"math/bits"
)

// cutShort reports whether an MP4 or a Matroska file has fewer bytes than its outermost parts state.
func cutShort(file io.ReaderAt, size int64) bool {
	var head [16]byte
	_, _ = file.ReadAt(head[:], 0)
	matroska := binary.BigEndian.Uint32(head[:]) == 0x1a45dfa3
	for at := int64(0); at < size; {
		clear(head[:])
		if n, _ := file.ReadAt(head[:], at); n < 8 {
			return true
		}
		length := uint64(binary.BigEndian.Uint32(head[:]))
		if matroska {
			// The identifier has four bytes. The length's first one bit says how many it has itself.
			width := min(bits.LeadingZeros8(head[4]), 7) + 1
			length = 4 + uint64(width) + binary.BigEndian.Uint64(head[4:])>>(64-8*width)&(1<<(7*width)-1)
		} else if length == 1 {
			length = binary.BigEndian.Uint64(head[8:])
		}
		if length < 5 { // it runs to the end of the file
			return false
		} else if length > uint64(size-at) {
			return true
		}
		at += int64(length)
	}
	return false
}
