package mp4

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// CaptionData is the cc_data of ATSC A/53 in the SEI messages of an H.264 or HEVC Stream: three bytes at a time, in the order shown.
func (s *Stream) CaptionData() (data []byte, _ error) {
	hevc := strings.HasPrefix(s.Codec, "hvc1")
	if !hevc && !strings.HasPrefix(s.Codec, "avc1") {
		return nil, nil
	}
	for _, sample := range slices.SortedFunc(slices.Values(s.Samples), func(a, b Sample) int { return cmp.Compare(a.Shown, b.Shown) }) {
		// Each unit follows its length, and the messages come before the first slice.
		for rest := (box{"mdat", sample.offset, int64(sample.size)}); rest.size > 0; {
			header, err := s.source.read(rest, 5)
			if err != nil {
				return nil, err
			}
			kind := header.number(4, 1)
			slice, message := kind&0x1f <= 5, kind&0x1f == 6
			if hevc {
				slice, message = kind>>1 < 32, kind>>1 == 39
			}
			if slice {
				break
			} else if message {
				unit, err := s.source.read(rest.from(4), header.u32(0))
				if err != nil {
					return nil, err
				}
				data = appendCaptions(data, unit)
			}
			rest = rest.from(4 + header.u32(0))
		}
	}
	return data, nil
}

func appendCaptions(data, unit []byte) []byte {
	const registered = "\xb5\x00\x31GA94\x03"
	for _, message := range bytes.Split(bytes.ReplaceAll(unit, []byte{0, 0, 3}, []byte{0, 0}), []byte(registered))[1:] {
		if len(message) > 2 {
			count := min(int(message[0]&0x1f), (len(message)-2)/3)
			data = append(data, message[2:2+3*count]...)
		}
	}
	return data
}
