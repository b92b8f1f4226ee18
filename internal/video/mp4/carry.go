package mp4

import (
	"bytes"
	"io"
	"slices"
	"time"
)

// Made is a track of a source that ffmpeg has made one of the output's of.
type Made struct {
	ID int64
	// Rearranged says that the picture was cropped or turned, or the channels mixed, so that their layout is another.
	Rearranged bool
}

// Cargo is what Carry takes from a source, beside the metadata of the movie as a whole.
type Cargo struct {
	// Made are in the output's order.
	Made []Made
	// Tracks are the IDs of those to copy whole.
	Tracks []int64
	// Origin is the source's time that is the output's zero.
	Origin time.Duration
}

// Carry copies into m what ffmpeg cannot: tracks of any format, and the boxes that cameras and editors keep their metadata in.
// It is for Edit, and from must stay readable until that returns. What is not Portable, or Copyable, is left out.
func (m *Movie) Carry(from *Movie, cargo Cargo) error {
	// All of these but the chapters are what ffmpeg understood of the source's.
	m.Moov.Remove(func(b *Box) bool { return b.Name == "meta" })
	m.Moov.Find("udta").Remove(func(b *Box) bool { return b.Name != "chpl" })
	carryMetadata(m.Moov, from.Moov, false)
	ids := map[int64]int64{}
	left := m.Moov.All("trak")
	for _, made := range cargo.Made {
		if source := from.Track(made.ID); source != nil && len(left) > 0 { // cover art is no track
			ids[made.ID] = left[0].ID()
			carryMetadata(left[0], source, made.Rearranged)
			carryExtensions(left[0], source, made.Rearranged)
			left = left[1:]
		}
	}
	m.copyTracks(from, cargo, ids)
	for _, part := range from.Parts {
		if !PortablePart(part.Name) {
			continue
		}
		b, err := from.Read(part)
		if err != nil {
			return err
		} else if Portable("", b) {
			data := b.Bytes()
			m.boxes = append(m.boxes, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
		}
	}
	return nil
}

// PortablePart reports whether a box at the top of a file holds metadata. Samsung's phones write sefd.
func PortablePart(name string) bool {
	return slices.Contains([]string{"uuid", "meta", "udta", "sefd"}, name)
}

// Portable reports whether a box is metadata that stays true in another encoding of the same movie.
// The parent is empty at the top of a file, and "stsd" for a box in a sample description.
func Portable(parent string, b *Box) bool {
	switch {
	case Stale(b):
		return false
	case parent == "stsd":
		return b.Name == "amve" || Spatial(b)
	case b.Name == "meta": // whose items may lie anywhere in the file
		return b.Find("iloc") == nil || b.Find("idat") != nil
	case parent == "":
		return PortablePart(b.Name)
	}
	return parent == "udta" || b.Name == "uuid"
}

// Stale reports whether a box of metadata describes the old encoding, or is one that ffmpeg writes anew.
func Stale(b *Box) bool {
	switch b.Name {
	case "free", "skip", "chpl", "hnti", "hinf", "hinv", "\xa9too", "\xa9enc":
		return true
	case "uuid": // Sony's list of codecs and bitrates
		return b.fields().name(0) == "PROF"
	case "----": // the old audio's priming
		return bytes.Contains(b.Data, []byte("iTunSMPB"))
	}
	return false
}

// sphericalV1 is the UUID of the first version of Google's Spherical Video.
const sphericalV1 = "\xff\xcc\x82\x63\xf8\x55\x4a\x93\x88\x14\x58\x7a\x02\x52\x1f\xdd"

// Spatial reports whether a box says how a picture, or its audio, is laid out in 3D or in 360°.
func Spatial(b *Box) bool {
	return slices.Contains([]string{"st3d", "sv3d", "SA3D", "SAND"}, b.Name) || b.Name == "uuid" && bytes.HasPrefix(b.Data, []byte(sphericalV1))
}

// carryMetadata adds to a moov or a trak. A track's title that is there already stays, since it may be newer.
func carryMetadata(to, from *Box, rearranged bool) {
	own := to.Find("udta").All()
	for _, udta := range from.All("udta") {
		for _, b := range udta.Children {
			if Portable("udta", b) && !slices.ContainsFunc(own, func(o *Box) bool { return o.Name == b.Name }) {
				target := to.Ensure("udta")
				target.Children = append(target.Children, withoutStaleItems(b))
			}
		}
		if len(udta.Data) > 0 { // it is no list of boxes
			to.Children = append(to.Children, udta)
		}
	}
	for _, b := range from.All("meta", "uuid") {
		if Portable(from.Name, b) && (!rearranged || !Spatial(b)) {
			to.Children = append(to.Children, withoutStaleItems(b))
		}
	}
}

func withoutStaleItems(b *Box) *Box {
	clean := ParseBox(b.Name, b.Bytes()[8:])
	clean.Find("ilst").Remove(Stale)
	return clean
}

func carryExtensions(to, from *Box, rearranged bool) {
	if len(to.Entries()) == 0 || len(from.Entries()) == 0 {
		return
	}
	entry := to.Entries()[0]
	for _, b := range from.Entries()[0].Children {
		if Portable("stsd", b) && (!rearranged || !Spatial(b)) {
			entry.Remove(func(own *Box) bool { return own.Name == b.Name })
			entry.Children = append(entry.Children, b)
		}
	}
}
