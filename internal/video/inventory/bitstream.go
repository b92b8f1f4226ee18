package inventory

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"headroom/internal/video/loss"
)

// syntax is how a codec's bitstream is cut into units, and what each holds.
type syntax struct {
	// muxer is ffmpeg's name for the bare stream.
	muxer string
	split bufio.SplitFunc
	unit  func(*bitstream, []byte)
	// lengthAt is the place in the codec's set-up of the size of a NAL unit's length, or 0.
	lengthAt int
}

// syntaxes has the codecs whose frames can hold more than a picture.
var syntaxes = map[string]syntax{
	"h264":       {"h264", splitStartCodes, (*bitstream).h264Unit, 4},
	"hevc":       {"hevc", splitStartCodes, (*bitstream).hevcUnit, 21},
	"mpeg2video": {"mpeg2video", splitStartCodes, (*bitstream).mpeg2Unit, 0},
	"av1":        {"obu", splitOBUs, (*bitstream).av1Unit, 0},
	"dvvideo":    {"rawvideo", splitDIFBlocks, (*bitstream).dvUnit, 0},
}

// MayCaption reports whether a codec's frames can hold closed captions.
func MayCaption(codec string) bool {
	return slices.Contains([]string{"h264", "hevc", "mpeg2video", "av1"}, codec)
}

// bitstream lists the video's frames. A nil one takes none.
type bitstream struct {
	*Inventory
	syntax syntax
	reach  Reach
	// read counts the samples, and buffer has the last.
	read   int
	buffer []byte
	// date is the last that a DV frame gave.
	date []byte
}

func (s *Inventory) newBitstream(reach Reach) *bitstream {
	if s.video().Codec == "vvc" {
		s.has(loss.Unknown, s.Video, "data that VVC can hold beside its pictures, which Headroom cannot list,")
	}
	if syntax, known := syntaxes[s.video().Codec]; known && reach != Headers {
		return &bitstream{Inventory: s, syntax: syntax, reach: reach}
	}
	return nil
}

// maxUnit is more than any frame of a codec with a syntax.
const maxUnit = 256 << 20

// ReadBitstream lists the video as the muxer that Read named writes it.
func (s *Inventory) ReadBitstream(r io.Reader) error {
	b, units := s.newBitstream(Whole), bufio.NewScanner(r)
	units.Buffer(make([]byte, 1<<20), maxUnit)
	for units.Split(b.syntax.split); units.Scan(); {
		b.syntax.unit(b, units.Bytes())
	}
	return units.Err()
}

// configure takes the set-up of a container that puts a length before each NAL unit.
func (b *bitstream) configure(setup []byte) {
	if b != nil && b.read == 0 && b.syntax.lengthAt > 0 && len(setup) > b.syntax.lengthAt && setup[0]|setup[1] != 0 {
		b.syntax.split = splitLengths(int(setup[b.syntax.lengthAt]&3) + 1)
	}
}

func (b *bitstream) sample(file io.ReaderAt, at, size int64) error {
	if b == nil || b.reach == Start && b.read >= StartFrames || size > maxUnit {
		return nil
	}
	b.read, b.buffer = b.read+1, slices.Grow(b.buffer[:0], int(size))[:size]
	n, err := file.ReadAt(b.buffer, at)
	if err != nil && err != io.EOF {
		return err
	}
	for rest := b.buffer[:n]; len(rest) > 0; {
		advance, unit, _ := b.syntax.split(rest, true) // none of them fails
		if rest = rest[advance:]; unit != nil {
			b.syntax.unit(b, unit)
		}
	}
	return nil
}

// found adds an item that no encoder passes on, and passed one that some do.
func (b *bitstream) found(kind loss.Kind, name string) {
	b.add(Item{Kind: kind, Stream: b.Video, Name: name, Form: inFrames})
}

func (b *bitstream) passed(kind loss.Kind, name string, count int) {
	b.add(Item{Kind: kind, Stream: b.Video, Name: name, Form: inFrames, Route: Frames, Count: count})
}

func (b *bitstream) unknown(format string, args ...any) {
	b.found(loss.Unknown, fmt.Sprintf(format, args...))
}

var startCode = []byte{0, 0, 1}

// splitStartCodes gives only the start of a long unit, which is a picture.
func splitStartCodes(data []byte, atEOF bool) (int, []byte, error) {
	const long = 256 << 10
	start := bytes.Index(data, startCode)
	switch {
	case start < 0 && atEOF:
		return len(data), nil, nil
	case start < 0:
		return max(0, len(data)-2), nil, nil
	}
	unit := data[start+len(startCode):]
	switch end := bytes.Index(unit, startCode); {
	case end >= 0:
		return start + len(startCode) + end, unit[:end], nil
	case atEOF:
		return len(data), unit, nil
	case len(unit) > long:
		return len(data) - 2, unit, nil
	}
	return start, nil, nil
}

// splitAt gives the unit from one offset to another, once that has come. One that is cut short is given as it is.
func splitAt(data []byte, atEOF bool, from int, to uint64) (int, []byte, error) {
	if to > uint64(len(data)) && !atEOF || len(data) == 0 {
		return 0, nil, nil
	}
	end := int(min(to, uint64(len(data))))
	return end, data[min(from, end):end], nil
}

func splitLengths(width int) bufio.SplitFunc {
	return func(data []byte, atEOF bool) (int, []byte, error) {
		return splitAt(data, atEOF, width, uint64(width)+number(data[:min(width, len(data))]))
	}
}

func splitOBUs(data []byte, atEOF bool) (int, []byte, error) {
	header, size := obuHeader(data)
	return splitAt(data, atEOF, 0, uint64(header)+size)
}

// obuHeader gives the lengths of an OBU's header and of its contents. Those of one that is not all there are too long.
func obuHeader(data []byte) (header int, size uint64) {
	const extended, sized = 4, 2
	if header = 1; len(data) > 0 && data[0]&extended != 0 {
		header = 2
	}
	if len(data) > header && data[0]&sized != 0 {
		if size, width := binary.Uvarint(data[header:]); width > 0 {
			return header + width, min(size, maxUnit)
		}
	}
	return header, maxUnit
}

func (b *bitstream) av1Unit(obu []byte) {
	const metadata, light, display, scalability, t35, timecode = 5, 1, 2, 3, 4, 5
	header, _ := obuHeader(obu)
	if len(obu) <= header {
		return
	}
	if obu[0]&4 != 0 && obu[1]>>3&3 != 0 {
		b.found(loss.Video, secondView)
	}
	switch kind, contents := obu[0]>>3&15, obu[header:]; {
	case kind == metadata && contents[0] == t35:
		b.registeredData(contents[1:])
	case kind == metadata && !slices.Contains([]byte{light, display, scalability, timecode}, contents[0]):
		b.unknown("AV1 metadata of type %d", contents[0])
	case kind == 0 || kind > 8 && kind < 15:
		b.unknown("AV1 unit of type %d", kind)
	}
}

func (b *bitstream) mpeg2Unit(unit []byte) {
	const userData = 0xb2
	if len(unit) == 0 || unit[0] != userData {
		return
	}
	switch data := bytes.TrimRight(unit[1:], "\x00"); {
	case bytes.HasPrefix(data, []byte("CC\x01\xf8")): // a DVD's
		b.captionData(data[min(5, len(data)):], func(byte) bool { return true })
	case bytes.HasPrefix(data, []byte("JP3D")):
		b.passed(loss.Projection, stereo, 0)
	case len(data) > 4 && data[0] == 3 && data[1]&0x7f == 1: // SCTE 20, whose characters do not lie on whole bytes
		b.Captioned = true
		b.passed(loss.Captions, captions, 0)
	case !b.atscData(data) && !isBanner(data) && len(data) > 0:
		b.unknown("MPEG-2 user data %s", quoted(string(data[:min(4, len(data))])))
	}
}
