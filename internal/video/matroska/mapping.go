// Package matroska adds to the header of a Matroska file of ffmpeg's what ffmpeg cannot be told to write.
package matroska

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
)

// The IDs of elements.
const (
	segment, seekHead, seek, seekPosition = "\x18\x53\x80\x67", "\x11\x4d\x9b\x74", "\x4d\xbb", "\x53\xac"
	tracks, trackEntry                    = "\x16\x54\xae\x6b", "\xae"
	mapping, mappingType, mappingData     = "\x41\xe4", "\x41\xe7", "\x41\xed"
	void, checksum                        = "\xec", "\xbf"
)

var errLayout = errors.New("its header is not laid out as ffmpeg does, or has no room")

// longestHeader is more than the tracks of any file take, with the styles of their subtitles.
const longestHeader = 16 << 20

// AddMapping gives the first track a BlockAdditionMapping. It takes the room from the padding that ffmpeg leaves after the
// SeekHead, so nothing that follows the tracks moves. An interruption leaves the file broken, so it must be a draft.
func AddMapping(file interface {
	io.ReaderAt
	io.WriterAt
}, kind string, record []byte) error {
	head, err := io.ReadAll(io.NewSectionReader(file, 0, longestHeader))
	if err != nil {
		return err
	}
	top := parse(head)
	if len(top) < 2 || top[1].id != segment {
		return errLayout
	}
	parts := parse(top[1].contents)
	last := slices.IndexFunc(parts, func(e element) bool { return e.id == tracks })
	if last < 2 || parts[0].id != seekHead || parts[1].id != void {
		return errLayout
	}
	entries := parse(parts[last].contents)
	first := slices.IndexFunc(entries, func(e element) bool { return e.id == trackEntry })
	if first < 0 {
		return errLayout
	}
	added := encode(mapping, slices.Concat(encode(mappingType, []byte(kind)), encode(mappingData, record)))
	entries[first].whole = encode(trackEntry, slices.Concat(entries[first].contents, added))
	grown := encode(tracks, join(entries))
	shift := len(grown) - len(parts[last].whole)
	const voidHeader = 2
	padding := len(parts[1].whole) - shift - voidHeader
	if padding < 0 || padding > 126 {
		return errLayout
	}
	movePositions(parts[0].contents, uint64(len(join(parts[:last]))), shift)
	parts[1].whole, parts[last].whole = encode(void, make([]byte, padding)), grown
	_, err = file.WriteAt(join(parts[:last+1]), int64(len(top[0].whole)+len(top[1].whole)-len(top[1].contents)))
	return err
}

// movePositions lowers, in place, those of a SeekHead that are no further than one.
func movePositions(head []byte, furthest uint64, by int) {
	seeks := parse(head)
	for _, s := range seeks {
		for _, field := range parse(s.contents) {
			if at := number(field.contents); s.id == seek && field.id == seekPosition && at <= furthest && len(field.contents) <= 8 {
				copy(field.contents, binary.BigEndian.AppendUint64(nil, at-uint64(by))[8-len(field.contents):])
			}
		}
	}
	copy(head, join(seeks))
}

// element lies in the bytes that it was parsed from.
type element struct {
	id              string
	whole, contents []byte
}

// parse lists the elements in some bytes, of which the last may be cut short.
func parse(data []byte) (list []element) {
	width := func(at int) int {
		if at >= len(data) {
			return 1
		}
		return bits.LeadingZeros8(data[at]) + 1
	}
	for {
		id := width(0)
		start := id + width(id)
		if start > len(data) || start-id > 8 {
			return list
		}
		end := start + int(min(number(data[id:start])&^(1<<(7*(start-id))), uint64(len(data)-start)))
		list, data = append(list, element{string(data[:id]), data[:end], data[start:end]}), data[end:]
	}
}

func number(data []byte) (n uint64) {
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	return n
}

// encode states the size in as few bytes as it can. All ones would mean none.
func encode(id string, contents []byte) []byte {
	size := uint64(len(contents))
	width := (bits.Len64(size+1) + 6) / 7
	return slices.Concat([]byte(id), binary.BigEndian.AppendUint64(nil, size|1<<(7*width))[8-width:], contents)
}

// join is the contents of a parent, with the checksum renewed if it has one.
func join(children []element) []byte {
	var whole bytes.Buffer
	for _, child := range children {
		whole.Write(child.whole)
	}
	data := whole.Bytes()
	if first := children[0]; first.id == checksum && len(first.contents) == 4 {
		binary.LittleEndian.PutUint32(data[len(first.whole)-4:], crc32.ChecksumIEEE(data[len(first.whole):]))
	}
	return data
}
