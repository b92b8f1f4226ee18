package mp4

import (
	"bytes"
	"errors"
	"slices"
)

type kind int

const (
	other kind = iota
	video
	audioTrack
)

// track is what the small boxes of a trak say, and where its tables lie.
type track struct {
	id   int64
	kind kind
	// boxes are those that a track has one of, by name.
	boxes map[string]box
	// notes are the boxes of metadata.
	notes    []box
	coding   coding
	edit     edit
	chapters bool

	// samples counts those of the sample tables, and sampleSize is the size of each, or 0 if they differ.
	samples, sampleSize int64
	// frame is set for audio whose every sample lasts one tick, which is read by the chunk.
	frame   *audioFrame
	packets int64
	// declined is why this track's packets cannot be listed. The other tracks' may be.
	declined error
}

// addTrack reads a trak box. notes are the boxes of metadata since the previous one.
func (f *File) addTrack(trak box, m *movie, notes []box) error {
	t := &track{boxes: map[string]box{}, notes: notes}
	if err := t.gather(f.source, trak, m); err != nil {
		return err
	}
	if err := noPictures(f.source, t.notes); err != nil {
		return err
	}
	entry, err := f.source.first(t.boxes["stsd"].from(8))
	if err != nil {
		return err
	}
	if entry.name == "iamf" {
		return unsupported("ffmpeg makes several streams of its immersive audio")
	}
	if t.id, err = f.source.afterDates(t.boxes["tkhd"]); err != nil {
		return err
	}
	if t.declined = t.describe(f.source, entry, m); t.declined != nil && !errors.Is(t.declined, ErrUnsupported) {
		return t.declined
	}
	f.tracks = append(f.tracks, t)
	return nil
}

// parents gives the place of each box that bears on packets. ffmpeg heeds them wherever they stand.
var parents = map[string]string{
	"tkhd": "trak", "tref": "trak", "edts": "trak", "mdia": "trak", "chap": "tref", "elst": "edts",
	"mdhd": "mdia", "hdlr": "mdia", "minf": "mdia", "dinf": "minf", "stbl": "minf", "dref": "dinf",
	"stsd": "stbl", "stts": "stbl", "ctts": "stbl", "stss": "stbl", "stps": "stbl", "stsc": "stbl",
	"stsz": "stbl", "stz2": "stbl", "stco": "stbl", "co64": "stbl", "sbgp": "stbl",
}

func (t *track) gather(s source, parent box, m *movie) error {
	for b, err := range s.children(parent) {
		if err != nil {
			return err
		}
		if b.name == "udta" || b.name == "meta" {
			t.notes = append(t.notes, b)
		}
		// QuickTime has a second handler, for where the data lies.
		if parents[b.name] == "" || b.name == "hdlr" && parent.name == "minf" {
			continue
		}
		if _, twice := t.boxes[b.name]; twice || parents[b.name] != parent.name {
			return unsupported("its %s box is repeated or out of place", b.name)
		}
		if err := t.keep(s, b, m); err != nil {
			return err
		}
	}
	return nil
}

func (t *track) keep(s source, b box, m *movie) error {
	if b.name == "sbgp" {
		// A track has one of these for each kind of group, and only random access points matter.
		header, err := s.read(b, 8)
		if header.name(4) == "rap " {
			t.boxes["rap "] = b.from(8 + 4*min(header.version(), 1))
		}
		return err
	}
	t.boxes[b.name] = b
	switch b.name {
	case "tref", "edts", "mdia", "minf", "dinf", "stbl":
		return t.gather(s, b, m)
	case "chap":
		ids, err := s.read(b, 4*maxChildren)
		for at := 0; at < len(ids); at += 4 {
			m.chapters = append(m.chapters, ids.i32(at))
		}
		return err
	}
	return nil
}

// noPictures refuses metadata that may hold a picture. ffmpeg makes a stream of it on the spot, so the
// tracks after it would not have their own numbers.
func noPictures(s source, notes []box) error {
	const most = 4 << 20
	for _, b := range notes {
		data, err := s.read(b, most)
		if err != nil {
			return err
		}
		holds := func(mark string) bool { return bytes.Contains(data, []byte(mark)) }
		if b.size > most || slices.ContainsFunc([]string{"covr", "iinf", "quicktime.artwork"}, holds) {
			return unsupported("it may hold cover art before its last track")
		}
	}
	return nil
}

// describe fills in all but the tables. entry is the first sample description.
func (t *track) describe(s source, entry box, m *movie) error {
	headers := map[string]fields{}
	for _, name := range []string{"hdlr", "stsz", "stts", "stco", "co64"} {
		header, err := s.read(t.boxes[name], 16)
		if err != nil {
			return err
		}
		headers[name] = header
	}
	times := headers["stts"]
	m.editsOff = m.editsOff || times.u32(4) == 0
	if len(headers["stsz"]) < 12 || t.boxes["stz2"].name != "" {
		return unsupported("its sample sizes are missing or packed")
	}
	t.sampleSize, t.samples = headers["stsz"].u32(4), headers["stsz"].u32(8)
	packets, chunks := t.samples, headers["stco"].u32(4)+headers["co64"].u32(4)
	if t.samples == 0 && chunks == 0 {
		return nil
	}
	err := t.readFormat(s, headers["hdlr"].name(8), entry)
	if err == nil && t.kind == audioTrack && times.u32(4) == 1 && times.u32(12) == 1 {
		packets = chunks
		t.frame, err = readAudioFrame(s, entry, t.sampleSize)
	}
	if err != nil {
		return err
	}
	if packets == 0 || packets > min(s.size, maxPackets) {
		return unsupported("a track claims %d packets", packets)
	}
	if t.edit, err = readEdit(s, t, m); err != nil {
		return err
	}
	t.packets = packets
	return selfContained(s, t.boxes["dref"])
}

func selfContained(s source, dref box) error {
	for b, err := range s.children(dref.from(8)) {
		if err != nil {
			return err
		}
		flags, err := s.read(b, 4)
		if err != nil {
			return err
		}
		// ffmpeg takes a long alias for a path, whatever its flags say.
		if flags.u32(0)&1 == 0 || b.name == "alis" && b.size > 128 {
			return unsupported("a track's samples are in another file")
		}
	}
	return nil
}
