package mp4

import (
	"cmp"
	"slices"
	"strings"
)

// coding is how ffmpeg treats the packets of a video format.
type coding int

const (
	// unknown formats may go through a parser that splits or joins packets.
	unknown coding = iota
	// intra formats have only keyframes, whatever the tables say.
	intra
	// inter formats get their keyframes from the tables.
	inter
	// parsed formats get them from the bitstream.
	parsed
	// h264 is parsed, and hevc is inter. Only these two keep a decoding time that is after the frame's own.
	h264
	hevc
)

var codings = map[coding][]string{
	h264:   {"avc1", "avc3", "dva1", "dvav"},
	hevc:   {"hvc1", "hev1", "dvh1", "dvhe"},
	parsed: {"av01", "vp09"},
	// MPEG-2 has a name for each size and rate of HDV and XDCAM.
	inter: {"m2v1", "hdv", "xdv", "xd5", "s263", "h263"},
	intra: {
		"apco", "apcs", "apcn", "apch", "ap4h", "ap4x", "AVdn", "AVdh", "CFHD", "jpeg", "mjpa", "png ",
		"dvc ", "dvcp", "dvpp", "dv5n", "dv5p", "v210", "2vuy",
	},
}

func codingOf(format string) coding {
	for c, names := range codings {
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(format, name) }) {
			return c
		}
	}
	return unknown
}

// readFormat finds the kind of a track from its handler and sample descriptions, of which entry is the first.
func (t *track) readFormat(s source, handler string, entry box) error {
	for b, err := range s.children(t.boxes["stsd"].from(8)) {
		if err != nil {
			return err
		}
		if b.name != entry.name {
			return unsupported("a track changes from %q to %q", entry.name, b.name)
		}
	}
	if strings.HasPrefix(entry.name, "enc") || strings.HasPrefix(entry.name, "drm") || entry.name == "aavd" {
		return unsupported("it is encrypted")
	}
	var err error
	if t.coding = codingOf(entry.name); entry.name == "mp4v" {
		t.coding, err = mpegCoding(s, entry)
	}
	switch {
	case err != nil:
		return err
	case handler == "vide" && t.coding != unknown:
		t.kind = video
	case handler == "vide" || handler == "pict" || handler == "auxv" || t.coding != unknown:
		return unsupported("a %q track holds %q", handler, entry.name)
	case handler == "soun":
		t.kind = audioTrack
	}
	return nil
}

// mpegCoding reads the object type of an mp4v description, which stands for several codecs.
func mpegCoding(s source, entry box) (coding, error) {
	const visualFields = 78
	for b, err := range s.children(entry.from(visualFields)) {
		if err != nil {
			return unknown, err
		}
		if b.name != "esds" {
			continue
		}
		data, err := s.read(b.from(4), 16)
		// The stream's descriptor has an id and flags for optional fields, then the decoder's descriptor.
		stream := descriptor(data, 3)
		if len(stream) < 3 || stream[2]&0xe0 != 0 {
			return unknown, err
		}
		switch object := descriptor(stream[3:], 4).number(0, 1); {
		case object == 0x20, object >= 0x60 && object <= 0x65: // MPEG-4 part 2, MPEG-2
			return inter, nil
		case object == 0x6c, object == 0x6d: // JPEG, PNG
			return intra, nil
		}
	}
	return unknown, nil
}

// descriptor is what follows a tag and a length, whose bytes but the last have their top bit set.
func descriptor(data fields, tag byte) fields {
	for at := 1; at < len(data) && data[0] == tag; at++ {
		if data[at] < 0x80 {
			return data[at+1:]
		}
	}
	return nil
}

// audioFrame says that so many samples of audio take so many bytes.
type audioFrame struct{ samples, bytes int64 }

// readAudioFrame finds the true size of a sample, which older QuickTime files give as 1 in their tables.
func readAudioFrame(s source, entry box, sampleSize int64) (*audioFrame, error) {
	data, err := s.read(entry, 64)
	if err != nil {
		return nil, err
	}
	version, channels, bits := data.u16(8), data.u16(16), data.u16(18)
	var frame audioFrame
	switch {
	case version == 2:
		frame = audioFrame{data.u32(60), data.u32(56)}
	case sampleSize > 1:
		frame = audioFrame{1, sampleSize}
	case entry.name == "ulaw" || entry.name == "alaw":
		frame = audioFrame{1, channels}
	case entry.name == "twos" || entry.name == "sowt" || entry.name == "raw ":
		frame = audioFrame{1, channels * (bits / 8)}
	case version == 1:
		frame = audioFrame{cmp.Or(data.u32(28), 1), data.u32(36)}
	}
	if frame.samples == 0 || frame.bytes == 0 || frame.bytes > maxSampleBytes {
		return nil, unsupported("the size of a %q sample is not stated", entry.name)
	}
	return &frame, nil
}

// checkVideo refuses video whose packets ffmpeg would not give as the tables have them.
func checkVideo(s source, c coding, t *tables) error {
	// With no list of keyframes every frame claims to be one, and some writers just leave the list out.
	const spotChecks = 32
	unlisted := t.keys.rows == 0
	if unlisted && (t.keysListed || c == parsed && t.samples > 1) {
		return unsupported("it does not list its keyframes")
	}
	for p := range t.all {
		switch {
		case p.size == 0:
			return unsupported("frame %d is empty", p.number)
		case p.duration == 0 && p.number < t.samples-1:
			return unsupported("frame %d takes no time", p.number)
		case c == intra && !p.key:
			return unsupported("frame %d should be a keyframe", p.number)
		case c != h264 && c != hevc && p.delay+t.shift < 0:
			return unsupported("frame %d is shown before it is decoded", p.number)
		case c == h264 && unlisted && p.number < spotChecks:
			if err := requireIDR(s, box{"mdat", p.end - p.size, p.size}); err != nil {
				return err
			}
		}
	}
	return nil
}

// requireIDR finds the first slice of an H.264 sample, whose units each follow a 32-bit length.
func requireIDR(s source, sample box) error {
	const slice, idrSlice, mostUnits = 1, 5, 16
	for range mostUnits {
		header, err := s.read(sample, 5)
		if err != nil {
			return err
		}
		unit := header.number(4, 1) & 0x1f
		if unit == idrSlice {
			return nil
		} else if unit == slice {
			break
		}
		sample = sample.from(4 + header.u32(0))
	}
	return unsupported("it does not list its keyframes")
}
