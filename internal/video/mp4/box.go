package mp4

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
)

// Limits on what a damaged file can cost. A day of video at 120 frames a second is within them.
const (
	maxChildren   = 1024
	maxTableBytes = 128 << 20
	maxPackets    = 1 << 24
)

// box is a name, and where the bytes after its header lie.
type box struct {
	name        string
	start, size int64
}

// from is the rest of a box after n bytes.
func (b box) from(n int64) box {
	n = min(n, b.size)
	return box{b.name, b.start + n, b.size - n}
}

// fields are big-endian numbers. Those past the end read as 0.
type fields []byte

func (f fields) u16(at int) int64 { return f.number(at, 2) }
func (f fields) u32(at int) int64 { return f.number(at, 4) }
func (f fields) i32(at int) int64 { return int64(int32(f.number(at, 4))) }
func (f fields) i64(at int) int64 { return f.number(at, 8) }
func (f fields) version() int64   { return f.number(0, 1) }

func (f fields) number(at, width int) int64 {
	if at+width > len(f) {
		return 0
	}
	if width == 4 {
		return int64(binary.BigEndian.Uint32(f[at:]))
	}
	var n int64
	for _, b := range f[at : at+width] {
		n = n<<8 | int64(b)
	}
	return n
}

func (f fields) name(at int) string { return string(f[min(at, len(f)):min(at+4, len(f))]) }

type source struct {
	io.ReaderAt
	size int64
}

// read gives the first n bytes of a box, or all of a shorter one.
func (s source) read(b box, n int64) (fields, error) {
	data := make(fields, min(n, b.size))
	got, err := s.ReadAt(data, b.start)
	switch {
	case got == len(data):
		return data, nil
	case errors.Is(err, io.EOF):
		return nil, unsupported("it ends within %q", b.name)
	}
	return nil, err
}

// children lists the boxes within a box. Fewer bytes than a header are padding, as QuickTime leaves.
func (s source) children(parent box) iter.Seq2[box, error] {
	return func(yield func(box, error) bool) {
		for n, rest := 0, parent; rest.size >= 8; n++ {
			b, err := s.first(rest)
			if n == maxChildren {
				err = unsupported("it has over %d boxes in a row", maxChildren)
			}
			if !yield(b, err) || err != nil {
				return
			}
			rest = rest.from(b.start + b.size - rest.start)
		}
	}
}

// first is the box at the start of another's contents.
func (s source) first(within box) (box, error) {
	header, err := s.read(within, 16)
	if err != nil {
		return box{}, err
	}
	size, length := header.u32(0), int64(8)
	switch size {
	case 0:
		size = within.size
	case 1:
		size, length = header.i64(8), 16
	}
	if size < length || size > within.size {
		return box{}, unsupported("the box %q at byte %d does not fit", header.name(4), within.start)
	}
	return box{header.name(4), within.start + length, size - length}, nil
}

// afterDates is the number that follows the two dates of an mvhd, mdhd or tkhd box.
func (s source) afterDates(b box) (int64, error) {
	header, err := s.read(b, 24)
	if header.version() == 1 {
		return header.i32(20), err
	}
	return header.i32(12), err
}

// table is the rows of a box that gives their number and then lists them.
type table struct {
	data        fields
	rows, width int
}

// at is a 32-bit column of a row.
func (t table) at(row, column int) int64 { return t.data.u32(row*t.width + column*4) }

// table reads the rows whose number stands at an offset in a box. An absent box has none.
func (s source) table(b box, offset int64, width int) (table, error) {
	if b.name == "" {
		return table{}, nil
	}
	count, err := s.read(b.from(offset), 4)
	if err != nil {
		return table{}, err
	}
	rows, size := b.from(offset+4), count.u32(0)*int64(width)
	if len(count) < 4 || size > min(rows.size, maxTableBytes) {
		return table{}, unsupported("its %s table is damaged or too long", b.name)
	}
	data, err := s.read(rows, size)
	return table{data, len(data) / width, width}, err
}
