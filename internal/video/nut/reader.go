// Package nut reads and rewrites the NUT files that ffmpeg makes, in version 3 of that format.
package nut

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"headroom/internal/video/media"
)

const (
	magic = "nut/multimedia container\x00"

	mainCode   = 0x4e4d7a561f5f04ad
	streamCode = 0x4e5311405bf2f9db
	syncCode   = 0x4e4be4adeeca4569

	// A packet that is over shortPacket has a checksum of its header. A frame that is has no elided start.
	shortPacket = 4096
	// maxPacket is more than any frame, and maxCount more than any list of a header.
	maxPacket, maxCount = 1 << 30, 256
)

// The flags of a frame.
const (
	flagKey      = 1
	flagPTS      = 8
	flagStream   = 16
	flagSize     = 32
	flagChecksum = 64
	flagReserved = 128
	flagHeader   = 1024
	flagMatch    = 2048
	flagCoded    = 4096
	flagInvalid  = 8192
)

// ErrMalformed means that a file is not as ffmpeg writes it.
var ErrMalformed = errors.New("it is no NUT file of ffmpeg's")

// Frame is a packet of a stream.
type Frame struct {
	Stream int
	// PTS is in ticks of Base.
	PTS  int64
	Base media.Rational
	Key  bool
	Data []byte
}

// frameCode is what the first byte of a frame stands for.
type frameCode struct{ flags, stream, sizeStep, size, delta, reserved, header int64 }

type stream struct{ base, shift, last int64 }

// Reader gives a file's frames in the order stored.
type Reader struct {
	in      fields
	codes   []frameCode
	bases   []media.Rational
	elided  [][]byte
	streams []stream
	// head is all that comes before the first syncpoint.
	head []byte
}

// NewReader reads the headers.
func NewReader(file io.Reader) (*Reader, error) {
	r := &Reader{in: fields{Reader: bufio.NewReaderSize(file, 64<<10)}, elided: [][]byte{nil}}
	if r.head = r.in.bytes(int64(len(magic))); string(r.head) != magic {
		return nil, cmp.Or(r.in.err, ErrMalformed)
	}
	for r.in.err == nil {
		code, contents := r.packet()
		if code == syncCode {
			break
		}
		r.head = appendPacket(r.head, code, contents)
	}
	if r.in.err == nil && len(r.streams) == 0 {
		return nil, ErrMalformed
	}
	return r, r.in.err
}

// packet reads one that is no frame, and takes from it what frames depend on.
func (r *Reader) packet() (code uint64, contents []byte) {
	start, size := r.in.bytes(8), r.in.number()
	if size > shortPacket {
		r.in.bytes(4)
	}
	if contents = r.in.bytes(size - 4); r.in.bytes(4) == nil {
		return 0, nil
	}
	f := fields{Reader: bufio.NewReader(bytes.NewReader(contents))}
	switch code = binary.BigEndian.Uint64(start); {
	case code == mainCode && r.codes == nil:
		r.readMain(&f)
	case code == streamCode && f.number() == int64(len(r.streams)):
		_, _ = f.number(), f.bytes(f.number()) // the class and the codec
		s := stream{base: f.number(), shift: f.number()}
		if f.require(s.base < int64(len(r.bases)) && s.shift < 48) {
			r.streams = append(r.streams, s)
		}
	case code == syncCode && f.require(len(r.bases) > 0):
		time, bases := f.number(), int64(len(r.bases))
		for i, s := range r.streams {
			r.streams[i].last = r.bases[time%bases].Rescale(time/bases, r.bases[s.base])
		}
	}
	r.in.err = f.err
	return code, contents
}

func (r *Reader) readMain(f *fields) {
	f.require(f.number() == 3)
	_, _ = f.number(), f.number() // the count of streams, and the distance between syncpoints
	for range min(f.number(), maxCount) {
		base := media.Rational{Num: f.number(), Den: f.number()}
		f.require(base.Known())
		r.bases = append(r.bases, base)
	}
	// A run of codes states only the fields that come first, and takes some of the others from the run before.
	const delta, step, stream, size, reserved, count, header = 0, 1, 2, 3, 4, 5, 7
	run := [header + 1]int64{step: 1}
	for len(r.codes) < 256 && f.err == nil {
		flags, stated := f.number(), f.number()
		run[size], run[reserved] = 0, 0
		for i := range min(stated, maxCount) {
			if value := f.number(); i <= header {
				run[i] = value
			}
		}
		if stated <= count {
			run[count] = run[step] - run[size]
		}
		for i := int64(0); i < run[count] && len(r.codes) < 256; i++ {
			r.codes = append(r.codes, frameCode{flags, run[stream], run[step], run[size] + i, signed(run[delta]), run[reserved], run[header]})
			if len(r.codes) == 'N' { // which starts every other packet
				r.codes = append(r.codes, frameCode{flags: flagInvalid})
			}
		}
	}
	for range min(f.number(), maxCount) {
		r.elided = append(r.elided, f.bytes(f.number()))
	}
}

// Next gives io.EOF after the last frame.
func (r *Reader) Next() (Frame, error) {
	for r.in.err == nil {
		switch next, err := r.in.Peek(1); {
		case err != nil:
			return Frame{}, err
		case next[0] == 'N':
			r.packet()
		default:
			frame := r.frame(r.codes[r.in.bytes(1)[0]])
			return frame, r.in.err
		}
	}
	return Frame{}, r.in.err
}

func (r *Reader) frame(code frameCode) Frame {
	f := &r.in
	if code.flags&flagCoded != 0 {
		code.flags ^= f.number()
	}
	field := func(flag, otherwise int64) int64 {
		if code.flags&flag == 0 {
			return otherwise
		}
		return f.number()
	}
	number, time, size := field(flagStream, code.stream), field(flagPTS, -1), code.size+code.sizeStep*field(flagSize, 0)
	_, header := field(flagMatch, 0), field(flagHeader, code.header)
	for range min(field(flagReserved, code.reserved), maxCount) {
		f.number()
	}
	if code.flags&flagChecksum != 0 {
		f.bytes(4)
	}
	if size > shortPacket {
		header = 0
	}
	if !f.require(code.flags&flagInvalid == 0 && number < int64(len(r.streams)) && header < int64(len(r.elided))) {
		return Frame{}
	}
	s := &r.streams[number]
	switch span := int64(1) << s.shift; {
	case time < 0:
		s.last += code.delta
	case time < span: // its low bits, and the rest is whatever lies nearest
		low := s.last - (span-1)/2
		s.last = low + (time-low)&(span-1)
	default:
		s.last = time - span
	}
	data := f.bytes(size - int64(len(r.elided[header])))
	if header > 0 {
		data = append(bytes.Clone(r.elided[header]), data...)
	}
	return Frame{int(number), s.last, r.bases[s.base], code.flags&flagKey != 0, data}
}

// fields reads zeros once it has failed.
type fields struct {
	*bufio.Reader
	err error
}

func (f *fields) require(condition bool) bool {
	if !condition && f.err == nil {
		f.err = ErrMalformed
	}
	return f.err == nil
}

func (f *fields) bytes(n int64) []byte {
	if !f.require(n >= 0 && n <= maxPacket) {
		return nil
	}
	data := make([]byte, n)
	if _, f.err = io.ReadFull(f.Reader, data); errors.Is(f.err, io.EOF) {
		f.err = io.ErrUnexpectedEOF
	}
	if f.err != nil {
		return nil
	}
	return data
}

// number is seven bits a byte, the highest first. One of over 63 bits is cut down to those.
func (f *fields) number() (n int64) {
	for b := f.bytes(1); b != nil; b = f.bytes(1) {
		if n = (n<<7 | int64(b[0]&0x7f)) & (1<<63 - 1); b[0] < 0x80 {
			return n
		}
	}
	return 0
}

// signed counts 0, 1, -1, 2, -2.
func signed(n int64) int64 {
	if n%2 == 0 {
		return -n / 2
	}
	return (n + 1) / 2
}
