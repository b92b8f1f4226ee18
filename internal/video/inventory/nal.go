package inventory

import (
	"bytes"
	"encoding/hex"
	"regexp"
	"slices"

	"headroom/internal/video/framedata"
	"headroom/internal/video/loss"
)

func (b *bitstream) h264Unit(nal []byte) {
	if len(nal) == 0 {
		return
	}
	// Type 14 comes before each frame of a stream that merely has temporal layers, as many phones' do.
	switch kind := nal[0] & 31; {
	case kind == 6:
		b.messages(nal[1:])
	case kind == 19:
		b.found(loss.Alpha, alpha)
	case kind == 20 || kind == 21:
		b.found(loss.Video, secondView)
	case kind == 28 || kind == 30:
		b.found(loss.HDR, dolbyVision)
	case kind > 15 && kind != 24: // which divides the views of a Blu-ray
		b.unknown("H.264 unit of type %d", kind)
	}
}

func (b *bitstream) hevcUnit(nal []byte) {
	if len(nal) < 2 {
		return
	}
	switch kind, layer := nal[0]>>1&63, nal[0]&1<<5|nal[1]>>3; {
	case kind == 62 && framedata.StandsAlone(nal):
		b.passed(loss.HDR, dolbyVision, 0)
	case kind == 62 || kind == 63: // a second layer, or an RPU that is no good in another encoding
		b.add(Item{Kind: loss.HDR, Stream: b.Video, Name: dolbyVision, Form: inFrames + " only"})
	case layer > 0 && kind < 32:
		b.found(loss.Video, secondView)
	case kind == 39 || kind == 40:
		b.messages(nal[2:])
	case kind > 40:
		b.unknown("HEVC unit of type %d", kind)
	}
}

// The types of SEI message, which H.264 and HEVC share.
const seiRegistered, seiUnregistered, seiFramePacking = 4, 5, 45

// harmlessSEI reports whether a type of message is about the old encoding: its buffers, timing, entry points, layers and checksums.
// Or ffmpeg applies it, as it does grain (19), a rotation (47) and a transfer (147); or package verify checks it (137, 144);
// or it is a timecode (136), or a hint of the room's light (148).
func harmlessSEI(kind int) bool {
	return kind <= 22 || kind >= 24 && kind <= 44 || kind >= 128 && kind <= 139 ||
		slices.Contains([]int{46, 47, 56, 143, 144, 145, 147, 148}, kind)
}

// knownSEI are the types whose loss has a name.
var knownSEI = map[int]Item{
	23: toneCurve, 141: toneCurve, 142: toneCurve, 149: toneCurve,
	150: {Kind: loss.Projection, Name: spherical}, 151: {Kind: loss.Projection, Name: spherical},
	165: {Kind: loss.Alpha, Name: alpha}, 176: {Kind: loss.Projection, Name: stereo},
}

var toneCurve = Item{Kind: loss.HDR, Name: "tone mapping metadata"}

// messages takes the contents of an SEI unit.
func (b *bitstream) messages(data []byte) {
	data = bytes.TrimRight(bytes.ReplaceAll(data, []byte{0, 0, 3}, []byte{0, 0}), "\x00")
	next := func() (n int) {
		for more := true; more && len(data) > 0; data = data[1:] {
			n, more = n+int(data[0]), data[0] == 255
		}
		return n
	}
	for len(data) > 2 {
		kind, size := next(), next()
		if size > len(data) { // a decoder stops here too
			return
		}
		payload := data[:size]
		switch data = data[size:]; {
		case kind == seiRegistered:
			b.registeredData(payload)
		case kind == seiUnregistered:
			b.unregisteredData(payload)
		case kind == seiFramePacking:
			if len(payload) > 0 && payload[0]&0xc0 != 0xc0 { // unless it only cancels an arrangement
				b.passed(loss.Projection, stereo, 0)
			}
		case knownSEI[kind].Name != "":
			b.found(knownSEI[kind].Kind, knownSEI[kind].Name)
		case !harmlessSEI(kind):
			b.unknown("SEI message of type %d", kind)
		}
	}
}

// registeredData takes a message of ITU-T T.35, which starts with the codes of a country and of a provider.
func (b *bitstream) registeredData(data []byte) {
	code := hex.EncodeToString(data[:min(3, len(data))])
	switch {
	case code == "b50031" && b.atscData(data[3:]):
	case code == "b5003c":
		b.passed(loss.HDR, hdr10Plus, 0)
	case code == "b5003b":
		b.passed(loss.HDR, dolbyVision, 0)
	case code == "260004":
		b.passed(loss.HDR, hdrVivid, 0)
	default:
		b.unknown("registered user data %s", code)
	}
}

// atscData reports whether it knows some user data. The active format and the bars only say which part of the picture is black.
func (b *bitstream) atscData(data []byte) bool {
	const valid = 4
	switch head := string(data[:min(5, len(data))]); head {
	case "GA94\x03":
		b.captionData(data[min(7, len(data)):], func(flags byte) bool { return flags&valid != 0 })
	case "GA94\x08", "GA94\x09":
		b.found(loss.HDR, dolbyVision)
	default:
		return head == "GA94\x06" || bytes.HasPrefix(data, []byte("DTG1"))
	}
	return true
}

// captionData counts the pairs of bytes that are no padding, which many broadcasts have nothing but. Each follows a byte of flags.
func (b *bitstream) captionData(data []byte, valid func(flags byte) bool) {
	pairs := 0
	b.Captioned = true
	for ; len(data) >= 3; data = data[3:] {
		if valid(data[0]) && (data[1]|data[2])&0x7f != 0 {
			pairs++
		}
	}
	if pairs > 0 {
		b.passed(loss.Captions, captions, pairs)
	}
}

// encodersOwn are the first 32 bits of the UUIDs under which encoders keep their settings and statistics:
// x264, x265, Apple's two, ffmpeg's for VAAPI, and AVC-Intra's padding.
var encodersOwn = []string{"dc45e9bd", "2ca2de09", "47564adc", "0387f44e", "59948b28", "f7493eb3"}

// blurayUUID is that of Blu-ray and AVCHD.
const blurayUUID = "17ee8c60"

func (b *bitstream) unregisteredData(data []byte) {
	if len(data) <= 16 {
		return
	}
	switch uuid, contents := hex.EncodeToString(data[:4]), data[16:]; {
	case slices.Contains(encodersOwn, uuid) || isBanner(contents) || len(bytes.Trim(contents, "\x00\xff")) == 0:
	case uuid == blurayUUID && bytes.HasPrefix(contents, []byte("MDPM")):
		b.camcorderData(contents[4:])
	case uuid == blurayUUID && bytes.HasPrefix(contents, []byte("CLID")): // the extent of the colours
	case uuid != blurayUUID || !b.atscData(contents):
		b.unknown("user data %s in its frames", uuid)
	}
}

var banner = regexp.MustCompile(`(?i)encod|lavc|x26[45]|mainconcept|elemental|ateme|harmonic|tmpgenc|divx|xvid`)

// isBanner reports whether some user data is a line in which an encoder names itself.
func isBanner(data []byte) bool {
	return len(data) < 2<<10 && banner.Match(data) && !bytes.ContainsFunc(bytes.Trim(data, "\x00\r\n"), func(r rune) bool { return r < ' ' || r > '~' })
}
