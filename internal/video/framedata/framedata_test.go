package framedata

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/video/media"
	"headroom/test/testenv"
)

// frames each have a message of another kind, and a picture.
var frames = map[string]string{
	"h264": "\x00\x00\x00\x01\x06\x05\x01!\x80\x00\x00\x00\x01\x65picture",
	"hevc": "\x00\x00\x00\x01\x4e\x01\x05\x01!\x80\x00\x00\x00\x01\x02\x02picture",
	"av1":  "\x12\x00\x2a\x02\x01\x80\x32\x06hidden\x32\x05shown",
}

func TestSiftUndoesAdd(t *testing.T) {
	awkward := rapid.SampledFrom([]byte{0, 0, 0, 1, 3, 0x80, 0xff})
	testenv.Check(t, func(t *rapid.T) {
		codec := rapid.SampledFrom([]string{"h264", "hevc", "av1"}).Draw(t, "codec")
		triplets := rapid.IntRange(1, 100).Draw(t, "triplets")
		d := Data{
			Captions:  rapid.SliceOfN(awkward, 3*triplets, 3*triplets).Draw(t, "captions"),
			HDR10Plus: append([]byte(hdr10PlusCode), rapid.SliceOfN(awkward, 0, 600).Draw(t, "hdr")...),
		}
		if codec == "hevc" {
			d.RPU = append(rapid.SliceOf(awkward).Draw(t, "rpu"), stop)
		}
		if got, rest := Sift(codec, Add(codec, []byte(frames[codec]), d)); !reflect.DeepEqual(got, d) || string(rest) != frames[codec] {
			t.Fatalf("got %+v and %q", got, rest)
		}
	})
}

func TestRepackKeepsTheTextInOrder(t *testing.T) {
	const two = "\xfcAB\xf9\x80\x80\xff\x02\x21\xfa\x00\x00" + "\xfcCD\xfeEF"
	want := "\xfcAB\xfcCD\xff\x02\x21\xfeEF" + string(bytes.Repeat([]byte{0xfa, 0, 0}, 16))
	if got := Repack([]byte(two), 29.97); string(got) != want {
		t.Errorf("got %q", got)
	}
}

func TestDolbyRecord(t *testing.T) {
	for want, c := range map[string]struct {
		codec         string
		width, height int
		fps           float64
	}{
		"0100102540": {"hevc", 1080, 1920, 29.97}, "0100103540": {"hevc", 3840, 1600, 23.976},
		"0100144d40": {"av1", 3840, 2160, 60}, "0100105d40": {"hevc", 4096, 2160, 24},
	} {
		if got := DolbyRecord(c.codec, 4, media.Size{Width: c.width, Height: c.height}, c.fps); len(got) != 24 || hex.EncodeToString(got[:5]) != want {
			t.Errorf("%+v has the record %x, want %s", c, got, want)
		}
	}
}

func FuzzSift(f *testing.F) {
	for _, frame := range frames {
		f.Add([]byte(frame))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		for codec := range frames {
			d, rest := Sift(codec, frame)
			Add(codec, rest, d)
			Repack(d.Captions, 25)
		}
		// With a checksum that fits, any bytes reach the parser.
		rpu := seal(slices.Clone(frame))
		if same, err := MoveBars(rpu, func(b media.Margins) media.Margins { return b }); err == nil && !bytes.Equal(same, rpu) {
			t.Errorf("%x becomes %x", rpu, same)
		}
	})
}
