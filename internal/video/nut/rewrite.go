package nut

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"headroom/internal/video/crc"
)

// Rewrite copies a file, with the data that change gives for each frame. The copy has no index, and is for reading from its start.
func Rewrite(to io.Writer, from io.Reader, change func(Frame) []byte) error {
	r, err := NewReader(from)
	if err != nil {
		return err
	}
	// One code leaves all to the frame's own header.
	code := slices.IndexFunc(r.codes, func(c frameCode) bool { return c.flags == flagCoded && c.sizeStep == 1 && c.size == 0 && c.header == 0 })
	if code < 0 {
		return ErrMalformed
	}
	w := bufio.NewWriterSize(to, 64<<10)
	_, _ = w.Write(r.head) // Flush has the error
	for {
		frame, err := r.Next()
		if errors.Is(err, io.EOF) {
			return w.Flush()
		} else if err != nil {
			return err
		}
		data, s, flags := change(frame), r.streams[frame.Stream], int64(flagStream|flagPTS|flagSize|flagChecksum)
		if frame.Key {
			flags |= flagKey
		}
		// With a syncpoint before each, no frame can lie too far from one.
		_, _ = w.Write(appendPacket(nil, syncCode, appendNumbers(nil, frame.PTS*int64(len(r.bases))+s.base, 0)))
		_, _ = w.Write(withChecksum(appendNumbers([]byte{byte(code)}, flags, int64(frame.Stream), frame.PTS+1<<s.shift, int64(len(data)))))
		_, _ = w.Write(data)
	}
}

func appendPacket(to []byte, code uint64, contents []byte) []byte {
	size := int64(len(contents) + 4)
	header := appendNumbers(binary.BigEndian.AppendUint64(nil, code), size)
	if size > shortPacket {
		header = withChecksum(header)
	}
	return slices.Concat(to, header, withChecksum(contents))
}

func withChecksum(data []byte) []byte { return binary.BigEndian.AppendUint32(data, crc.Sum(0, data)) }

func appendNumbers(to []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		for shift := 56; shift > 0; shift -= 7 {
			if n>>shift != 0 {
				to = append(to, byte(n>>shift)|0x80)
			}
		}
		to = append(to, byte(n&0x7f))
	}
	return to
}
