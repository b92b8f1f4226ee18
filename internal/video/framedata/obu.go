package framedata

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const (
	frameHeaderOBU, metadataOBU, frameOBU = 3, 5, 6
	// extended and sized are flags of an OBU's header.
	extended, sized = 4, 2
	t35Metadata     = 4
)

type obu struct {
	kind            byte
	whole, contents []byte
}

func splitOBUs(data []byte) (units []obu) {
	for len(data) > 0 {
		start, end := min(len(data), 1+int(data[0]&extended/extended)), len(data)
		if size, width := binary.Uvarint(data[start:]); data[0]&sized != 0 && width > 0 && size <= uint64(end-start-width) {
			start, end = start+width, start+width+int(size)
		}
		units, data = append(units, obu{data[0] >> 3 & 15, data[:end], data[start:end]}), data[end:]
	}
	return units
}

func siftOBUs(frame []byte) (d Data, kept []byte) {
	for _, unit := range splitOBUs(frame) {
		message, registered := bytes.CutPrefix(unit.contents, []byte{t35Metadata})
		if unit.kind != metadataOBU || !registered || !d.take(bytes.TrimSuffix(bytes.TrimRight(message, "\x00"), []byte{stop})) {
			kept = append(kept, unit.whole...)
		}
	}
	return d, kept
}

// addOBUs puts the messages just before the frame that is shown, which is the last of a temporal unit.
func addOBUs(frame []byte, d Data) []byte {
	at, offset := len(frame), 0
	for _, unit := range splitOBUs(frame) {
		if unit.kind == frameOBU || unit.kind == frameHeaderOBU {
			at = offset
		}
		offset += len(unit.whole)
	}
	messages := d.messages()
	if d.RPU != nil {
		messages = append(messages, wrapRPU(d.RPU))
	}
	var added []byte
	for _, message := range messages {
		added = binary.AppendUvarint(append(added, metadataOBU<<3|sized), uint64(len(message)+2))
		added = append(append(append(added, t35Metadata), message...), stop)
	}
	return slices.Concat(frame[:at], added, frame[at:])
}

// wrapRPU is the message of T.35 that AV1 has an RPU in: one payload of an EMDF container, whose other fields never vary.
func wrapRPU(rpu []byte) []byte {
	const header, footer = 0x1be6841, 0x400
	b := bitString{data: []byte(dolbyCode), at: 8 * len(dolbyCode)}
	if b.put(27, header); len(rpu) > 255 { // each byte of the size is followed by a flag for one more
		b.put(9, (len(rpu)>>8-1)<<1|1)
	}
	b.put(9, len(rpu)&255<<1)
	for _, octet := range rpu {
		b.put(8, int(octet))
	}
	b.put(17, footer)
	b.put(-b.at&7, 255)
	return b.data
}
