package framedata

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"headroom/internal/video/crc"
	"headroom/internal/video/media"
)

// ErrRPU means that an RPU is damaged, refers to an earlier one, or is of another profile than 8.
var ErrRPU = errors.New("its Dolby Vision metadata is damaged, or does not stand alone in each frame")

// MoveBars gives an RPU whose active area, in its block of level 5, lies between other black bars.
func MoveBars(rpu []byte, move func(media.Margins) media.Margins) ([]byte, error) {
	const trailer = 5 // the checksum, and the byte that ends it
	if len(rpu) <= trailer || crc.Sum(1<<32-1, rpu[:len(rpu)-1]) != 0 {
		return nil, ErrRPU
	}
	b := &bitString{data: bytes.Clone(rpu[:len(rpu)-trailer])}
	hasLevels, known := b.skipMapping()
	if !known || b.ended() {
		return nil, ErrRPU
	} else if !hasLevels {
		return rpu, nil
	}
	const colours, activeArea, side = 9*16 + 3*32 + 9*16 + 3*16 + 32 + 5 + 3*2 + 2*12 + 10, 5, 13
	b.skipGolombs(3) // two identifiers, and the flag of a new scene
	b.at += colours
	blocks := b.golomb()
	for b.at += -b.at & 7; blocks > 0 && !b.ended(); blocks-- {
		size, level := b.golomb(), b.get(8)
		start := b.at
		if level == activeArea && start+4*side <= 8*len(b.data) {
			bars := move(media.Margins{Left: b.get(side), Right: b.get(side), Top: b.get(side), Bottom: b.get(side)})
			b.at = start
			for _, width := range []int{bars.Left, bars.Right, bars.Top, bars.Bottom} {
				b.put(side, min(width, 1<<side-1))
			}
		}
		b.at = start + 8*size
	}
	if b.ended() {
		return nil, ErrRPU
	}
	return seal(b.data), nil
}

func seal(rpu []byte) []byte {
	return append(binary.BigEndian.AppendUint32(rpu, crc.Sum(1<<32-1, rpu)), stop)
}

// StandsAlone reports whether a unit of HEVC holds an RPU that MoveBars takes.
func StandsAlone(unit []byte) bool {
	rpu, found := bytes.CutPrefix(bytes.TrimRight(unit, "\x00"), []byte(rpuHeader))
	_, err := MoveBars(Unescape(rpu), func(same media.Margins) media.Margins { return same })
	return found && err == nil
}

func (b *bitString) skipGolombs(n int) {
	for range n {
		b.golomb()
	}
}

// skipMapping passes the header and the curves, and reports whether the levels for displays follow them.
func (b *bitString) skipMapping() (hasLevels, known bool) {
	kind, format, _, hasSequence := b.get(6), b.get(11), b.get(8), b.get(1)
	if kind != 2 || format&0x700 != 0 || hasSequence == 0 {
		return false, false
	}
	_, floats, fraction := b.get(1), b.get(2), 32
	if floats == 0 {
		fraction = b.golomb()
	}
	b.at += 3
	depth := b.golomb() + 8
	b.skipGolombs(2)
	_, compressed, _, oneLayer, levels, refers := b.get(1), b.get(3), b.get(1), b.get(1), b.get(1), b.get(1)
	if compressed != 0 || oneLayer == 0 || refers == 1 {
		return false, false
	}
	b.skipGolombs(3)
	pieces := 0
	for range 3 {
		n := b.golomb() + 1
		pieces, b.at = pieces+n, b.at+(n+1)*depth
	}
	for b.skipGolombs(2); pieces > 0 && !b.ended(); pieces-- {
		var coefficients int
		if polynomial := b.golomb() == 0; !polynomial {
			coefficients = 1 + 7*(b.get(2)+1)
		} else if coefficients = b.golomb() + 2; coefficients > 3 || coefficients == 2 && b.get(1) == 1 {
			return false, false
		}
		for range coefficients {
			b.skipGolombs(1 - min(floats, 1)) // its whole part
			b.at += fraction
		}
	}
	return levels == 1, true
}

// DolbyRecord is the configuration record, which tells a player that the frames of hevc or av1 have RPUs.
// Base says what the pictures are without them.
func DolbyRecord(codec string, base int, size media.Size, fps float64) []byte {
	profile := 8
	if codec == "av1" {
		profile = 10
	}
	// Levels from 11 on are for widths over 3840.
	const hd, full, uhd = 1280 * 720, 1920 * 1080, 3840 * 2160
	rates := []float64{24 * hd, 30 * hd, 24 * full, 30 * full, 60 * full, 24 * uhd, 30 * uhd, 48 * uhd, 60 * uhd, 120 * uhd, 120 * uhd, 240 * uhd}
	level, _ := slices.BinarySearch(rates, float64(size.Width*size.Height)*fps)
	for i, widest := range []int{1280, 1280, 1920, 2560, 3840, 3840, 3840, 3840, 3840, 3840} {
		if size.Width > widest {
			level = max(level, i+1)
		}
	}
	const version, rpuAndBase = 1, 0b101
	record := binary.BigEndian.AppendUint16([]byte{version, 0}, uint16(profile<<9|(level+1)<<3|rpuAndBase))
	return append(append(record, byte(base<<4)), make([]byte, 19)...)
}
