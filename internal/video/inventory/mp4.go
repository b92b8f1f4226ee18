package inventory

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/mp4"
)

// structure lists the boxes that only say how the samples are stored and timed, by their parent. ffprobe reports the rest of what they say.
var structure = map[string][]string{
	"":     strings.Fields(`ftyp moov mdat moof mfra styp sidx ssix prft pdin pnot PICT`),
	"moov": strings.Fields(`mvhd trak mvex iods ctab`),
	"trak": strings.Fields(`tkhd edts tref mdia tapt load trgr`),
	"mdia": strings.Fields(`mdhd hdlr minf`),
	"minf": strings.Fields(`vmhd smhd nmhd sthd gmhd hdlr dinf stbl`),
	"stbl": strings.Fields(`stsd stts ctts cslg stss stps stsh sdtp stdp stsc stsz stz2 stco co64 sgpd sbgp subs padb`),
	// A sample description has the codec's set-up, and the shape and colours, which package verify checks.
	"stsd": strings.Fields(`avcC hvcC av1C vpcC vvcC d263 esds glbl dvc1 m4ds btrt pasp fiel gama chrm clli mdcv CoLL SmDm ccst sgbt
		ACLR APRG ARES ADHR wave chan chnl srat pcmC enda dac3 dec3 ddts dmlp dOps dfLa damr dawb alac`),
	// The writing program, and QuickTime Player's window.
	"udta": {"\xa9swr", "WLOC", "LOOP", "SelO", "AllF", "ptv "},
}

var padding = []string{"free", "skip", "wide", "junk", "\x00\x00\x00\x00"}

// reported are the boxes of metadata that ffprobe gives as tags, or as cover art, and that are compared as those.
var reported = strings.Fields(strings.ReplaceAll(`©ART ©PRD ©alb ©aut ©chp ©cmt ©com ©cpy ©day ©des ©dir ©dis ©ed1 ©fmt ©gen ©grp ©hst ©inf ©lyr
	©mak ©mod ©nam ©ope ©prd ©prf ©req ©src ©st3 ©trk ©url ©wrn ©wrt ©xyz aART catg covr cpil cprt desc disk egid gnre hdvd keyw ldes loci
	pcst pgap purd rtng soaa soal soar soco sonm sosn stik trkn tven tves tvnn tvsh tvsn name kind`, "©", "\xa9"))

// byFFprobe is the Tag of such a box.
const byFFprobe = "*"

var dolbyBox = Item{Kind: loss.HDR, Name: dolbyVision, Form: dolbyRecord}

// knownBoxes are those whose loss has a name.
var knownBoxes = map[string]Item{
	"lhvC": {Kind: loss.Video, Name: secondView}, "mvcC": {Kind: loss.Video, Name: secondView}, "svcC": {Kind: loss.Video, Name: secondView},
	"hvcE": {Kind: loss.HDR, Name: dolbyVision}, "dvcC": dolbyBox, "dvvC": dolbyBox, "dvwC": dolbyBox,
	"almo": {Kind: loss.Alpha, Name: alpha},
	"st3d": {Kind: loss.Projection, Name: stereo}, "vexu": {Kind: loss.Projection, Name: stereo}, "hfov": {Kind: loss.Projection, Name: stereo},
	"sv3d": {Kind: loss.Projection, Name: spherical}, "clap": {Kind: loss.Projection, Name: crop},
	"SA3D": {Kind: loss.Channels, Name: "ambisonic layout"}, "SAND": {Kind: loss.Channels, Name: "ambisonic layout"},
	"colr": {Kind: loss.Metadata, Name: iccProfile}, "XMP_": {Kind: loss.Metadata, Name: "XMP metadata"},
	"elng": {Kind: loss.Metadata, Name: "extended language tag"}, "emsg": {Kind: loss.Data, Name: "timed events"},
	// A hint for displays, which is carried where it can be.
	"amve": {Kind: loss.Metadata, Name: "ambient light", Tag: byFFprobe},
}

func (s *Inventory) readMP4(file *io.SectionReader, reach Reach, frames *bitstream) error {
	movie, err := mp4.ReadMovie(file, file.Size(), reach != Start)
	if errors.Is(err, mp4.ErrUnsupported) {
		s.has(loss.Unknown, loss.WholeFile, "metadata in its header, which Headroom cannot list,")
		return nil
	} else if err != nil {
		return err
	}
	for _, part := range movie.Parts {
		if err := s.readPart(file, movie, part); err != nil {
			return err
		}
	}
	s.readBoxes(loss.WholeFile, movie.Moov)
	s.findUnindexed(movie)
	videoHidden := movie.Hidden(movie.Track(s.video().ID))
	for i, stream := range s.Streams {
		trak := movie.Track(stream.ID)
		// A track that is copied whole, or left out whole, is one item.
		if s.Streams[i].Uncopyable = i != s.Video && stream.opaque() && !movie.Copyable(stream.ID); i == s.Video || !stream.opaque() {
			s.readTrack(i, trak)
		}
		if stream.Kind == media.Audio && movie.Hidden(trak) > videoHidden+time.Second {
			s.has(loss.Audio, i, hiddenAudio)
		}
		if trak.Handler() == "tmcd" && (len(trak.All("udta", "meta", "uuid")) > 0 || trak.Samples() > 1) {
			s.has(loss.Metadata, loss.WholeFile, "rest of its timecode track, beyond the first time,")
		}
	}
	return s.readSamples(file, movie, frames)
}

// findUnindexed looks for samples that no track points to, as a recording that was cut off leaves, or two files in one.
// Cameras pad their chunks, and leave old fragments' headers, but not this much.
func (s *Inventory) findUnindexed(movie *mp4.Movie) {
	var stored, movies int64
	for _, part := range movie.Parts {
		switch part.Name {
		case "mdat":
			stored += part.End - part.Contents
		case "moov":
			movies++
		}
	}
	const slack = 32 << 10
	if indexed, known := movie.SampleBytes(); movies > 1 || known && stored-indexed > max(slack, stored/10) {
		s.has(loss.Unknown, loss.WholeFile, "footage or data that its index does not name")
	}
}

// opaque reports whether ffmpeg cannot look into a stream, or need not.
func (s Stream) opaque() bool {
	return s.Kind != media.Audio && !s.Worded() || s.Undecodable
}

func (s *Inventory) readPart(file *io.SectionReader, movie *mp4.Movie, part mp4.Part) error {
	b := &mp4.Box{Name: part.Name}
	switch head, err := readAt(file, part.Start+4, 4); {
	case err != nil:
		return err
	case part.Name == "" && (string(head) == "mdat" || string(head) == "moof"): // it is cut short, which is damage
		return nil
	case part.Name == "":
		return s.readTrailer(file, part.Start)
	case part.Name == "free": // in which some dashcams keep a log
		const enough = 256 << 10
		data, err := readAt(file, part.Contents, min(part.End-part.Contents, enough))
		if bytes.HasPrefix(data, []byte("GPS ")) || bytes.Contains(data, []byte("gps [")) {
			s.has(loss.Data, loss.WholeFile, "GPS log")
		}
		return err
	case mp4.PortablePart(part.Name):
		if b, err = movie.Read(part); err != nil {
			return err
		}
	}
	s.readBox(loss.WholeFile, "", b)
	return nil
}

func (s *Inventory) readTrack(stream int, trak *mp4.Box) {
	s.readBoxes(stream, trak)
	s.readBoxes(stream, trak.Find("mdia"))
	s.readBoxes(stream, trak.Find("mdia", "minf"))
	s.readBoxes(stream, trak.Find("mdia", "minf", "stbl"))
	if stsd := trak.Find("mdia", "minf", "stbl", "stsd"); stsd != nil && len(stsd.Children) == 0 {
		s.unreadable(stream, stsd)
	}
	for _, entry := range trak.Entries() {
		for _, b := range entry.Children {
			if !saysNothing(entry, b) {
				s.readBox(stream, "stsd", b)
			}
		}
	}
}

// saysNothing reports whether a box of a sample description has a form that no player acts on, or that package verify checks.
func saysNothing(entry, b *mp4.Box) bool {
	switch {
	case b.Name == "colr":
		return bytes.HasPrefix(b.Data, []byte("ncl"))
	case b.Name == "st3d":
		return len(b.Data) == 5 && b.Data[4] == 0
	case b.Name == "clap" && len(b.Data) >= 16:
		// Cameras name television's clean aperture, which trims under 3% of each side's length.
		whole := func(at, side int) bool {
			num, den := binary.BigEndian.Uint32(b.Data[at:]), binary.BigEndian.Uint32(b.Data[at+4:])
			return float64(num) >= 0.97*float64(den)*float64(binary.BigEndian.Uint16(entry.Data[side:]))
		}
		return whole(0, 24) && whole(8, 26)
	}
	// The level that an old iPod is to check.
	return b.Name == "uuid" && bytes.HasPrefix(b.Data, []byte("\x6b\x68\x40\xf2"))
}

func (s *Inventory) unreadable(stream int, b *mp4.Box) {
	s.has(loss.Unknown, stream, "content of the box "+quoted(b.Name)+", which Headroom cannot list,")
}

func (s *Inventory) readBoxes(stream int, parent *mp4.Box) {
	if parent != nil && len(parent.Data) > 0 {
		s.unreadable(stream, parent)
	}
	for _, b := range parent.All() {
		s.readBox(stream, parent.Name, b)
	}
}

func (s *Inventory) readBox(stream int, parent string, b *mp4.Box) {
	item := Item{Kind: loss.Unknown, Name: "box " + quoted(b.Name)}
	portable := mp4.Portable(parent, b) && slices.Contains([]string{"", "moov", "trak", "udta", "stsd"}, parent)
	switch known, isKnown := knownBoxes[b.Name]; {
	case slices.Contains(padding, b.Name) || slices.Contains(structure[parent], b.Name) || mp4.Stale(b):
		return
	case b.Name == "elng" && stream >= 0 && !refines(text(b.Data[min(4, len(b.Data)):]), s.Streams[stream].Labels.Language):
		return
	case b.Name == "udta" && len(b.Data) == 0 && (parent == "moov" || parent == "trak"):
		s.readBoxes(stream, b)
		return
	case b.Name == "meta" && portable && len(b.Data) <= 4 && len(b.All("hdlr", "keys", "ilst", "free")) == len(b.Children):
		s.readItemList(stream, b)
		return
	case isKnown:
		item = known
	case mp4.Spatial(b):
		item.Kind, item.Name = loss.Projection, spherical
	case portable || b.Name == "udta":
		item.Kind, portable = loss.Metadata, portable || parent == "moov" || parent == "trak"
		if slices.Contains(reported, b.Name) {
			item.Tag = byFFprobe
			s.addTexts(stream, b)
		}
	}
	if item.Stream, item.Form = stream, cmp.Or(item.Form, digest(b.Bytes())); portable {
		item.Route = Boxes
	}
	s.add(item)
}

// readItemList takes a meta box of iTunes' kind, whose items have names, or of QuickTime's, which numbers them by a list of keys.
func (s *Inventory) readItemList(stream int, meta *mp4.Box) {
	var keys []*mp4.Box
	if list := meta.Find("keys"); list != nil {
		keys = mp4.ParseBox("stsd", list.Data).Children // which has the same form
	}
	for _, b := range meta.Find("ilst").All() {
		item := Item{Kind: loss.Metadata, Stream: stream, Name: "box " + quoted(b.Name), Form: digest(b.Data), Route: Boxes}
		switch number := int(binary.BigEndian.Uint32([]byte(b.Name))); {
		case mp4.Stale(b):
			continue
		case number >= 1 && number <= len(keys):
			item.Tag = string(keys[number-1].Data)
		case b.Name == "----":
			if name := mp4.ParseBox("ilst", b.Data).Find("name"); name != nil && len(name.Data) > 4 {
				item.Tag = string(name.Data[4:])
			}
		case slices.Contains(reported, b.Name):
			item.Tag = byFFprobe
			s.addTexts(stream, b)
		}
		if item.Tag != "" && item.Tag != byFFprobe {
			item.Name = "tag " + quoted(item.Tag)
		}
		if !harmlessTag(item.Tag) {
			s.add(item)
		}
	}
}

// addTexts takes each text of a box as a tag, where ffprobe gives only the last of a name. iTunes has a box for each, of
// type 1 after a language; QuickTime has its length and a language before each.
func (s *Inventory) addTexts(stream int, b *mp4.Box) {
	add := func(value []byte) {
		if utf8.Valid(value) { // ffprobe converts the older encodings
			s.Tags = append(s.Tags, Tag{Stream: stream, Name: strings.Replace(b.Name, "\xa9", "©", 1), Value: text(value), Raw: true})
		}
	}
	values := mp4.ParseBox("ilst", b.Data).All("data")
	for _, value := range values {
		if len(value.Data) > 8 && number(value.Data[:4]) == 1 {
			add(value.Data[8:])
		}
	}
	for rest := b.Data; len(values) == 0 && b.Name[0] == 0xa9 && len(rest) > 4 && int(number(rest[:2])) <= len(rest)-4; {
		end := 4 + int(number(rest[:2]))
		add(rest[4:end])
		rest = rest[end:]
	}
}

// readSamples passes the video's samples on, where the tables can be used, and counts those that no player shows.
func (s *Inventory) readSamples(file *io.SectionReader, movie *mp4.Movie, frames *bitstream) error {
	tables, err := mp4.Open(file, file.Size())
	trak := movie.Track(s.video().ID)
	if errors.Is(err, mp4.ErrUnsupported) || len(trak.Entries()) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	for _, setup := range trak.Entries()[0].All("avcC", "hvcC") {
		frames.configure(setup.Data)
	}
	track, listed := slices.Index(movie.Moov.All("trak"), trak), 0
	var errRead error
	err = tables.Packets(track, func(p media.Packet, end int64) {
		listed++
		errRead = cmp.Or(errRead, frames.sample(file, end-int64(p.Size), int64(p.Size)))
	})
	// The frames that lead up to the first one shown are listed too. Beyond those, a trim could be undone.
	declined := errors.Is(err, mp4.ErrUnsupported)
	if err == nil && tables.Samples(track) > listed || declined && movie.Hidden(trak) > time.Second {
		s.has(loss.Video, s.Video, hiddenVideo)
	}
	if declined {
		return nil
	}
	return cmp.Or(err, errRead)
}
