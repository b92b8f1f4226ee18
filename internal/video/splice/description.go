package splice

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"headroom/internal/video/mp4"
)

// description is an avcC or an hvcC box.
type description struct {
	syntax
	// head and tail are the fields around the units, which are parameter sets and SEI.
	head, tail []byte
	units      [][]byte
}

var errDescription = errors.New("its parameter sets cannot be read")

// describe reads the description of a movie's first track.
func describe(m *mp4.Movie) (box *mp4.Box, d description, _ error) {
	for _, entry := range m.Moov.Find("trak").Entries() {
		for _, box = range entry.All("avcC", "hvcC") {
			d.hevc = box.Name == "hvcC"
		}
	}
	if box == nil {
		return nil, d, errDescription
	}
	rest, short := box.Data, false
	take := func(n int) []byte {
		if n > len(rest) {
			short = true
			return make([]byte, n)
		}
		defer func() { rest = rest[n:] }()
		return rest[:n]
	}
	list := func(count int) {
		for range count {
			d.units = append(d.units, take(int(binary.BigEndian.Uint16(take(2)))))
		}
	}
	if d.hevc {
		d.head = take(22)
		for range take(1)[0] {
			list(int(binary.BigEndian.Uint16(take(3)[1:])))
		}
	} else {
		d.head = take(5)
		list(int(take(1)[0] & 31))
		list(int(take(1)[0]))
	}
	if d.tail = rest; short || slices.ContainsFunc(d.units, func(u []byte) bool { return len(u) < 2 }) {
		return nil, d, errDescription
	}
	return box, d, nil
}

// complete marks a list of HEVC's parameter sets as all that a decoder needs.
const complete = 0x80

// NameHEVC gives the HEVC of a movie's first track a name that calls for complete lists of parameter sets, such as hvc1.
func NameHEVC(m *mp4.Movie, name string) error {
	box, d, err := describe(m)
	if err == nil {
		box.Data, m.Moov.Find("trak").Entries()[0].Name = d.bytes(), name
	}
	return err
}

func (d description) bytes() []byte {
	data := slices.Clone(d.head)
	list := func(kind int) (count int, units []byte) {
		for _, u := range d.units {
			if d.kind(u) == kind {
				count, units = count+1, append(binary.BigEndian.AppendUint16(units, uint16(len(u))), u...)
			}
		}
		return count, units
	}
	if !d.hevc {
		count, units := list(avcSPS)
		data = append(append(data, 0xe0|byte(count)), units...)
		count, units = list(avcPPS)
		return slices.Concat(data, []byte{byte(count)}, units, d.tail)
	}
	data = append(data, 0)
	for kind := range 64 {
		if count, units := list(kind); count > 0 {
			if kind <= hevcPPS {
				kind |= complete
			}
			data = append(binary.BigEndian.AppendUint16(append(data, byte(kind)), uint16(count)), units...)
			data[len(d.head)]++
		}
	}
	return append(data, d.tail...)
}

// How much of each unit to read: enough for the ID of any parameter set, or all.
const idBytes, whole = 160, math.MaxInt64

// split gives the start of each NAL unit of a sample.
func (description) split(sample mp4.Frame, most int64) (units [][]byte, _ error) {
	for at, size := int64(0), sample.Data.Size(); at < size; {
		var length [4]byte
		if _, err := sample.Data.ReadAt(length[:], at); err != nil {
			return nil, errors.Join(errUnits, err)
		}
		n := int64(binary.BigEndian.Uint32(length[:]))
		if at += 4 + n; at > size {
			return nil, errUnits
		}
		u := make([]byte, min(n, most))
		if _, err := io.ReadFull(io.NewSectionReader(sample.Data, at-n, n), u); err != nil {
			return nil, err
		} else if n >= 2 {
			units = append(units, u)
		}
	}
	return units, nil
}

var errUnits = errors.New("a frame is damaged: its NAL units do not fill it")

func (description) join(units [][]byte) (sample []byte) {
	for _, u := range units {
		sample = append(binary.BigEndian.AppendUint32(sample, uint32(len(u))), u...)
	}
	return sample
}
