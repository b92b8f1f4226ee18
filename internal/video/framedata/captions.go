package framedata

import (
	"bytes"
	"math"
	"slices"
)

// mostTriplets is what the count of one message can tell.
const mostTriplets = 31

// CaptionsByFrame lists those of a stream of H.264 that has one slice a frame, and none reordered.
func CaptionsByFrame(stream []byte) (frames [][]byte) {
	const h264 = nals(false)
	var d Data
	for _, unit := range splitNALs(stream) {
		if header := h264.seiHeader(unit); header > 0 {
			d.takeMessages(Unescape(unit[header:]))
		} else if h264.isSlice(unit) {
			frames, d = append(frames, d.Captions), Data{}
		}
	}
	return frames
}

// Repack makes one frame's captions, for a new rate, of those of any number of frames. CEA-608's pairs come first, as A/53 asks,
// and CEA-708's follow, each in their order. Padding is dropped, and then added up to the 600 triplets of a second.
func Repack(captions []byte, fps float64) []byte {
	const valid, is708 = 4, 2
	var lines, packets []byte
	for triplet := range slices.Chunk(captions, 3) {
		switch flags := triplet[0]; {
		case flags&valid == 0:
		case flags&is708 != 0:
			packets = append(packets, triplet...)
		default:
			lines = append(lines, triplet...)
		}
	}
	missing := int(min(math.Round(600/fps), mostTriplets)) - (len(lines)+len(packets))/3
	return slices.Concat(lines, packets, bytes.Repeat([]byte{0xfa, 0, 0}, max(0, missing)))
}
