// Package framedata takes closed captions, HDR10+ and Dolby Vision out of coded frames, and puts them into others.
//
// No version of ffmpeg passes all three on to x265 or SVT-AV1, and its filters garble captions at a new frame rate.
// None of them touches the pictures, so Headroom adds them to each chunk once that is encoded.
package framedata

import (
	"bytes"
	"slices"
)

// Data is what goes with one frame.
type Data struct {
	// Captions is the cc_data of ATSC A/53: a byte of flags before each two of text.
	Captions []byte
	// HDR10Plus is a whole message of ITU-T T.35.
	HDR10Plus []byte
	// RPU is Dolby Vision's, from its header to the byte that ends it.
	RPU []byte
}

// How the messages of ITU-T T.35 start.
const (
	captionsCode  = "\xb5\x00\x31GA94\x03"
	hdr10PlusCode = "\xb5\x00\x3c\x00\x01\x04"
	dolbyCode     = "\xb5\x00\x3b\x00\x00\x08\x00"
)

// Sift takes the data out of a frame of h264 or hevc with start codes, or of av1, and gives the frame without it.
// Of AV1 it drops the RPU.
func Sift(codec string, frame []byte) (Data, []byte) {
	if codec == "av1" {
		return siftOBUs(frame)
	}
	return nals(codec == "hevc").sift(frame)
}

// Add puts data into a frame of the kind that Sift takes.
func Add(codec string, frame []byte, d Data) []byte {
	if codec == "av1" {
		return addOBUs(frame, d)
	}
	return nals(codec == "hevc").add(frame, d)
}

// take reports whether a message of T.35 is of a kind that Data has.
func (d *Data) take(message []byte) bool {
	if rest, found := bytes.CutPrefix(message, []byte(captionsCode)); found && len(rest) >= 2 {
		// ffmpeg writes more than the count in the first byte can tell. A marker follows the last.
		d.Captions = append(d.Captions, rest[2:2+(len(rest)-2)/3*3]...)
		return true
	} else if bytes.HasPrefix(message, []byte(hdr10PlusCode)) {
		d.HDR10Plus = slices.Clone(message)
		return true
	}
	return bytes.HasPrefix(message, []byte(dolbyCode))
}

// messages are those of T.35 that all codecs have alike.
func (d Data) messages() (list [][]byte) {
	const process, marker = 0x40, 0xff
	for part := range slices.Chunk(d.Captions, 3*mostTriplets) {
		list = append(list, slices.Concat([]byte(captionsCode), []byte{process | byte(len(part)/3), marker}, part, []byte{marker}))
	}
	if d.HDR10Plus != nil {
		list = append(list, d.HDR10Plus)
	}
	return list
}
