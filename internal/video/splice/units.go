package splice

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/framedata"
)

// syntax is that of the NAL units of H.264, or of HEVC.
type syntax struct{ hevc bool }

// The types of unit.
const (
	avcSEI, avcSPS, avcPPS             = 6, 7, 8
	firstIRAP, blaAlone, cra           = 16, 18, 21
	hevcVPS, hevcSPS, hevcPPS, hevcSEI = 32, 33, 34, 39
	dolbyRPU                           = 62
)

func (s syntax) kind(u []byte) int {
	if s.hevc {
		return int(u[0] >> 1 & 63)
	}
	return int(u[0] & 31)
}

func (s syntax) isSlice(u []byte) bool {
	return s.hevc && s.kind(u) < hevcVPS || !s.hevc && (s.kind(u) == 1 || s.kind(u) == 5)
}

func (s syntax) isSEI(u []byte) bool {
	return s.hevc && s.kind(u) == hevcSEI || !s.hevc && s.kind(u) == avcSEI
}

// breakLink makes a slice of an HEVC keyframe start a stream anew, as the standard provides for splices: a CRA becomes a BLA without
// leading pictures. It also has the decoder show the frames that it still holds.
func breakLink(u []byte) {
	const noOutputOfPriorPics = 0x40
	if kind := (syntax{true}).kind(u); firstIRAP <= kind && kind <= cra && len(u) > 2 {
		if u[2] &^= noOutputOfPriorPics; kind == cra {
			u[0] = u[0]&0x81 | blaAlone<<1
		}
	}
}

// setKind is a kind of parameter set.
type setKind int

const (
	noSet setKind = iota
	vps
	sps
	pps
)

// id names a parameter set, and ids has one of each kind.
type (
	id struct {
		kind   setKind
		number int
	}
	ids [pps + 1]int
)

// freeIDs takes one of each kind. Those of a PPS have codes of 9 bits, a byte more than the encoders' 0 has, so the data of a slice
// stays aligned as it is.
func (s syntax) freeIDs(taken map[id]bool) (free ids, _ error) {
	for kind, span := range map[setKind][2]int{vps: {0, 15}, sps: {0, 15}, pps: {15, 30}} {
		for free[kind] = span[1]; taken[id{kind, free[kind]}]; free[kind]-- {
			if free[kind] == span[0] {
				return free, errors.New("its parameter sets leave no ID for new frames; leave out `recipe.video.codec` copy")
			}
		}
		taken[id{kind, free[kind]}] = true
	}
	return free, nil
}

// field is the place of an ID among a unit's bits.
type field struct {
	id
	from, to int
	fixed    bool
}

// fields finds the IDs in a unit: first its own, if it is a parameter set, and then that of the set that it refers to.
func (s syntax) fields(u []byte, bits string) (found []field) {
	at := 8
	read := func(n int) int {
		value, _ := strconv.ParseInt(bits[min(at, len(bits)):min(at+n, len(bits))], 2, 64)
		at += n
		return int(value)
	}
	golomb := func() int {
		zeros := max(0, strings.IndexByte(bits[min(at, len(bits)):], '1'))
		at += zeros
		return read(zeros+1) - 1
	}
	add := func(kind setKind, fixed bool) {
		f := field{id: id{kind: kind}, from: at, fixed: fixed}
		if fixed {
			f.number = read(4)
		} else {
			f.number = golomb()
		}
		f.to = at
		found = append(found, f)
	}
	if s.hevc {
		at = 16
	}
	switch kind := s.kind(u); {
	case s.isSlice(u):
		if !s.hevc {
			golomb() // the first macroblock
			golomb() // the type
		} else if at++; kind >= firstIRAP {
			at++
		}
		add(pps, false)
	case s.hevc && kind == hevcPPS, !s.hevc && kind == avcPPS:
		add(pps, false)
		add(sps, false)
	case !s.hevc && kind == avcSPS:
		at += 24
		add(sps, false)
	case s.hevc && kind == hevcVPS:
		add(vps, true)
	case s.hevc && kind == hevcSPS:
		add(vps, true)
		// The profile and level of the whole, and then those of the temporal layers that state their own.
		layers, more := read(3), 0
		at += 1 + 96
		for range layers {
			more += 88*read(1) + 8*read(1)
		}
		if layers > 0 {
			at += 2*(8-layers) + more
		}
		add(sps, false)
		slices.Reverse(found)
	}
	return found
}

// idOf is that of a parameter set, and zero for any other unit.
func (s syntax) idOf(u []byte) id {
	if s.isSlice(u) {
		return id{}
	}
	for _, f := range s.fields(u, spell(u[:min(len(u), idBytes)])) {
		return f.id
	}
	return id{}
}

// renumber gives a parameter set or a slice, as x264 or x265 wrote it, other IDs.
func (s syntax) renumber(u []byte, to ids) []byte {
	// Only the start of a slice changes. After a byte over 3, no escape depends on what came before.
	end := len(u)
	if s.isSlice(u) {
		for end = min(len(u), 12); end < len(u) && u[end-1] <= 3; {
			end++
		}
	}
	bits := spell(u[:end])
	fields := s.fields(u, bits)
	slices.SortFunc(fields, func(a, b field) int { return b.from - a.from })
	for _, f := range fields {
		code := strconv.FormatInt(int64(to[f.kind]+1), 2)
		if code = strings.Repeat("0", len(code)-1) + code; f.fixed {
			code = fmt.Sprintf("%04b", to[f.kind])
		}
		bits = bits[:f.from] + code + bits[f.to:]
	}
	if !s.isSlice(u) { // a set ends in a 1, and as many zeros as fill the byte
		bits = strings.TrimRight(bits, "0")
		bits += strings.Repeat("0", -len(bits)&7)
	}
	var start []byte
	for ; bits != ""; bits = bits[8:] {
		b, _ := strconv.ParseUint(bits[:8], 2, 8)
		start = append(start, byte(b))
	}
	return append(framedata.Escape(start), u[end:]...)
}

// spell gives the bits of some bytes of a unit as 0s and 1s.
func spell(escaped []byte) string {
	var bits strings.Builder
	for _, b := range framedata.Unescape(escaped) {
		fmt.Fprintf(&bits, "%08b", b)
	}
	return bits.String()
}

// The types of SEI message that hold captions and HDR10+, and an encoder's own notes.
const registeredData, unregisteredData = 4, 5

// aboutTheFrame are the types that stay true in another encoding of a frame. Beside registered data they are the 3D layout,
// the transfer that HLG prefers, and the light of the room.
var aboutTheFrame = []int{registeredData, 45, 147, 148}

// messages gives a unit for each of the messages in one of SEI whose type passes a test.
func (s syntax) messages(u []byte, keep func(kind int) bool) (units [][]byte) {
	header := u[:1]
	if s.hevc {
		header = u[:2]
	}
	data, at := bytes.TrimRight(framedata.Unescape(u[len(header):]), "\x00"), 0
	number := func() (n int) {
		for more := true; more && at < len(data); at++ {
			n, more = n+int(data[at]), data[at] == 255
		}
		return n
	}
	for from := 0; from < len(data)-2; from = at {
		kind, size := number(), number()
		if at += size; at <= len(data) && keep(kind) {
			units = append(units, framedata.Escape(slices.Concat(header, data[from:at], []byte{0x80})))
		}
	}
	return units
}
