package inventory

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/test/testenv"
)

func inventoryOf(format, codec string) *Inventory {
	return &Inventory{Format: format, Streams: []Stream{{Track: media.Track{Kind: media.OtherVideo, Codec: codec}, ID: 1, PixelFormat: "yuv420p"}}}
}

func kinds(losses []loss.Loss) string {
	var all loss.Accepted
	for _, l := range losses {
		all = append(all, l.Kind)
	}
	return all.String()
}

func sei(kind byte, payload string) string {
	return string([]byte{kind, byte(len(payload))}) + payload + "\x80"
}

// units has, for each codec, some units of its bitstream and the kind of loss that each is.
var units = map[string]map[string]string{
	"h264": {
		"\x65picture": "", "\x0e\x80": "", "\x14view": "video", "\x13plane": "alpha", "\x1fnew": "unknown",
		"\x06" + sei(5, "\xdc\x45\xe9\xbd............x264"): "", "\x06" + sei(5, "0123456789abcdefAn encoder 1.0"): "",
		"\x06" + sei(5, "0123456789abcdefhello"): "unknown", "\x06" + sei(200, "?"): "unknown", "\x06" + sei(45, "\x81"): "projection",
		"\x06" + sei(4, "\xb5\x00\x31GA94\x03\x41\xff\xfcHI"): "captions", "\x06" + sei(4, "\xb5\x00\x31GA94\x03\x41\xff\xf8HI"): "",
		"\x06" + sei(4, "\xb5\x00\x31DTG1\x41\xf8"): "", "\x06\x01\x01\x10" + sei(4, "\xb4\x00\x50layer"): "unknown",
	},
	"hevc": {
		"\x26\x01picture": "", "\x26\x09view": "video", "\x7c\x01rpu": "hdr", "\x4e\x01" + sei(165, "a"): "alpha",
		"\x4e\x01" + sei(4, "\xb5\x00\x3c\x00\x01\x04"): "hdr", "\x50\x01" + sei(132, "hash"): "",
	},
	"mpeg2video": {"\xb3header": "", "\xb2CC\x01\xf8\x81\xffHI": "captions", "\xb2encoded by someone": "", "\xb2\x07\x08\x09": "unknown"},
}

func TestEachUnitOfABitstreamIsFoundHoweverItArrives(t *testing.T) {
	for codec, known := range units {
		for unit, want := range known {
			picture := "\x00\x00\x01\x02" + strings.Repeat("\x01", 300<<10)
			stream := picture + "\x00\x00\x00\x01" + unit + picture
			for _, r := range []io.Reader{strings.NewReader(stream), iotest.HalfReader(strings.NewReader(stream)),
				iotest.OneByteReader(strings.NewReader("\x00\x00\x01" + unit))} {
				source := inventoryOf("mpegts", codec)
				err := source.ReadBitstream(r)
				if got := kinds(Compare(source, inventoryOf("matroska", "av1"), Intent{})); err != nil || got != want {
					t.Errorf("%s %q is the loss %q (%v), want %q", codec, unit, got, err, want)
				}
			}
		}
	}
}

func TestAV1Metadata(t *testing.T) {
	for obu, want := range map[string]string{
		"\x2a\x05\x01\x03\xe8\x01\x90": "", "\x2a\x04\x04\xb5\x00\x3c": "hdr", "\x2a\x02\x09?": "unknown", "\x36\x08\x01f": "video",
	} {
		source := inventoryOf("ivf", "av1")
		err := source.ReadBitstream(iotest.OneByteReader(strings.NewReader("\x12\x00" + obu + "\x32\x01f")))
		if got := kinds(Compare(source, inventoryOf("matroska", "av1"), Intent{})); err != nil || got != want {
			t.Errorf("%q is the loss %q (%v), want %q", obu, got, err, want)
		}
	}
}

func TestAContainerThatIsNotUnderstoodIsALoss(t *testing.T) {
	source := inventoryOf("rm", "rv40")
	if _, err := source.Read(strings.NewReader(".RMF"), 4, Whole); err != nil || kinds(Foresee(source, Intent{})) != "unknown" {
		t.Errorf("its items are %v (%v)", source.Items, err)
	}
}

// Whatever a source holds, an output that holds the same has lost nothing, and one that lacks any one thing has lost that.
func TestWhateverIsMissingIsALoss(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]media.Kind{media.Audio, media.Subtitle, media.Data, media.Attachment})
		source := inventoryOf("matroska", "h264")
		for i, k := range rapid.SliceOfN(kind, 0, 4).Draw(t, "streams") {
			source.Streams = append(source.Streams, Stream{Track: media.Track{Stream: i + 1, Kind: k}})
		}
		word, stream := rapid.StringMatching(`x[a-z]{4}`), rapid.IntRange(loss.WholeFile, len(source.Streams)-1)
		for _, name := range rapid.SliceOfNDistinct(word, 1, 4, rapid.ID).Draw(t, "names") {
			source.add(Item{Kind: loss.Unknown, Stream: stream.Draw(t, "item's"), Name: name, Route: Route(rapid.IntRange(0, 3).Draw(t, "route"))})
			source.Tags = append(source.Tags, Tag{Stream: stream.Draw(t, "tag's"), Name: name, Value: "of " + name})
		}
		output := *source
		if lost := Compare(source, &output, Guess(source)); len(lost) > 0 {
			t.Fatalf("a copy has lost %v", lost)
		}
		at, want := rapid.IntRange(0, len(source.Items)-1).Draw(t, "which"), loss.Unknown
		switch last := len(source.Streams) - 1; rapid.IntRange(0, min(2, last+1)).Draw(t, "what") {
		case 0:
			output.Items = slices.Delete(slices.Clone(source.Items), at, at+1)
		case 1:
			output.Tags, want = slices.Delete(slices.Clone(source.Tags), at, at+1), loss.Metadata
		case 2:
			output.Streams, want = source.Streams[:last], loss.OfTrack(source.Streams[last].Kind)
		}
		if lost := Compare(source, &output, Guess(source)); len(lost) != 1 || lost[0].Kind != want {
			t.Fatalf("the losses are %v, want one of the kind %s", lost, want)
		}
		if lost := Compare(source, &output, Intent{Made: Guess(source).Made, Asked: loss.Accepted{want}}); len(lost) > 0 {
			t.Fatalf("%v was asked for", lost)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x18moov\x00\x00\x00\x10udta\x00\x00\x00\x08CAME"))
	f.Add([]byte("\x18\x53\x80\x67\xff\x16\x54\xae\x6b\xff\xae\x89\xd7\x81\x01\x83\x81\x01\x86\x81V\x1f\x43\xb6\x75\xff\xa3\x88\x81\x00\x00\x00\x00\x00\x01\x14"))
	f.Add([]byte("RIFF\x10\x00\x00\x00AVI strd\x00\x00\x00\x00"))
	f.Add([]byte("\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x04\x01\x01\x02\x04\x00\x83\x00\x00\x01?"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, format := range []string{"mov", "matroska", "avi", "asf", "mxf", "mpegts"} {
			for codec := range syntaxes {
				s := inventoryOf(format, codec)
				_, err := s.Read(bytes.NewReader(data), int64(len(data)), Reach(len(data)%3))
				if err == nil {
					err = s.ReadBitstream(bytes.NewReader(data))
				}
				for _, l := range Foresee(s, Guess(s)) {
					if err != nil || strings.ContainsFunc(l.Message, func(r rune) bool { return r < ' ' }) {
						t.Fatalf("%s with %s: %q, %v", format, codec, l.Message, err)
					}
				}
			}
		}
	})
}
