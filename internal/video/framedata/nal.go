package framedata

import (
	"bytes"
	"slices"
)

// nals is the syntax of HEVC if true, and else of H.264.
type nals bool

const (
	registeredSEI = 4
	// rpuHeader is that of a unit of type 62, and the byte that comes before an RPU.
	rpuHeader = "\x7c\x01\x19"
	// stop ends the contents of a unit.
	stop = 0x80
)

var startCode = []byte{0, 0, 1}

// splitNALs leaves out the zeros between units.
func splitNALs(stream []byte) (units [][]byte) {
	for unit := range bytes.SplitSeq(stream, startCode) {
		if unit = bytes.TrimRight(unit, "\x00"); len(unit) > 0 {
			units = append(units, unit)
		}
	}
	return units
}

func joinNALs(units [][]byte) (stream []byte) {
	for _, unit := range units {
		stream = append(append(stream, 0, 0, 0, 1), unit...)
	}
	return stream
}

func (hevc nals) isSlice(unit []byte) bool {
	if hevc {
		return unit[0]>>1 < 32 && len(unit) > 1
	}
	return unit[0]&31 >= 1 && unit[0]&31 <= 5
}

// seiHeader is the length of a unit's header if the unit holds messages, and else 0.
func (hevc nals) seiHeader(unit []byte) int {
	switch {
	case bool(hevc) && unit[0]>>1 == 39 && len(unit) > 2:
		return 2
	case !bool(hevc) && unit[0]&31 == 6:
		return 1
	}
	return 0
}

func (hevc nals) sift(frame []byte) (d Data, _ []byte) {
	var kept [][]byte
	for _, unit := range splitNALs(frame) {
		if header := hevc.seiHeader(unit); header > 0 {
			if others := d.takeMessages(Unescape(unit[header:])); len(others) > 0 {
				kept = append(kept, slices.Concat(unit[:header], Escape(append(others, stop))))
			}
		} else if rpu, found := bytes.CutPrefix(unit, []byte(rpuHeader)); found && bool(hevc) {
			d.RPU = Unescape(rpu)
		} else {
			kept = append(kept, unit)
		}
	}
	return d, joinNALs(kept)
}

// takeMessages gives those of an SEI unit that it leaves.
func (d *Data) takeMessages(sei []byte) (others []byte) {
	next := func() (n int) {
		for more := true; more && len(sei) > 0; sei = sei[1:] {
			n, more = n+int(sei[0]), sei[0] == 255
		}
		return n
	}
	for len(sei) > 2 {
		kind, size := next(), next()
		if size > len(sei) {
			break
		} else if kind != registeredSEI || !d.take(sei[:size]) {
			others = appendMessage(others, kind, sei[:size])
		}
		sei = sei[size:]
	}
	return others
}

func appendMessage(sei []byte, kind int, payload []byte) []byte {
	for _, n := range []int{kind, len(payload)} {
		sei = append(append(sei, bytes.Repeat([]byte{255}, n/255)...), byte(n%255))
	}
	return append(sei, payload...)
}

// add puts the messages before the first slice, and the RPU last.
func (hevc nals) add(frame []byte, d Data) []byte {
	units := splitNALs(frame)
	at := slices.IndexFunc(units, hevc.isSlice)
	if at < 0 {
		return frame
	}
	header := []byte{6}
	if hevc {
		header = []byte{39 << 1, units[at][1]} // in the slice's temporal layer
	}
	for i, message := range d.messages() {
		units = slices.Insert(units, at+i, slices.Concat(header, Escape(append(appendMessage(nil, registeredSEI, message), stop))))
	}
	if d.RPU != nil {
		units = append(units, append([]byte(rpuHeader), Escape(d.RPU)...))
	}
	return joinNALs(units)
}

// Unescape undoes Escape.
func Unescape(data []byte) []byte { return bytes.ReplaceAll(data, []byte{0, 0, 3}, []byte{0, 0}) }

// Escape keeps data from holding a start code.
func Escape(data []byte) (escaped []byte) {
	for _, b := range data {
		if b <= 3 && bytes.HasSuffix(escaped, []byte{0, 0}) {
			escaped = append(escaped, 3)
		}
		escaped = append(escaped, b)
	}
	return escaped
}
