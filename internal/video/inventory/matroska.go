package inventory

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/loss"
)

// The IDs of the elements that are acted on, from RFC 9559.
const (
	idSegment, idCluster, idSeekPosition        = 0x18538067, 0x1f43b675, 0x53ac
	idTrackEntry, idTrackNumber, idCodecPrivate = 0xae, 0xd7, 0x63a2
	idTrackType, idCodecID, idContentEncodings  = 0x83, 0x86, 0x6d80
	idSimpleBlock, idBlock, idBlockAdditions    = 0xa3, 0xa1, 0x75a1
	idAlphaMode, idBlockAddIDType               = 0x53c0, 0x41e7
	idFlagEnabled, idLanguage, idLanguageBCP47  = 0xb9, 0x22b59c, 0x22b59d
	idEditionEntry, idChapterAtom               = 0x45b9, 0xb6
	idChapString, idChapterFlagEnabled          = 0x85, 0x4598
	idTagName, idTagString, idFileName          = 0x45a3, 0x4487, 0x466e
)

// masters are walked into: Segment, SeekHead, Seek, Info, Tracks, TrackEntry, Video, Projection, Audio, BlockAdditionMapping, ContentEncodings,
// ContentEncoding, Cluster, BlockGroup, Chapters, EditionEntry, ChapterAtom, ChapterDisplay, Attachments, AttachedFile, Tags, Tag, SimpleTag.
var masters = ids(`18538067 114d9b74 4dbb 1549a966 1654ae6b ae e0 7670 e1 41e4 6d80 6240 1f43b675 a0 1043a770 45b9 b6 80 1941a469 61a7 1254c367 7373 67c8`)

// plainElements say how the frames are stored and timed, identify the file and its writer, or are reported by ffprobe.
var plainElements = ids(`1a45dfa3 ec bf 53ab 1c53bb6b` + // EBML, Void, CRC-32, SeekID, Cues
	` 73a4 7384 2ad7b1 4489 4461 7ba9 4d80 5741` + // of Info
	` 73c5 88 55aa 55ab 55ac 55ad 55ae 55af 9c 6de7 6df8 23e383 234e7a 23314f 537f 55ee 536e 258688 aa 56aa 56bb 7446` + // of a track
	` 9a 9d b0 ba 54b0 54ba 54b2 54b3 2eb524 2fb523 2383e3 55b0 7672 b5 78b5 9f 6264 52f1` + // of its video or audio
	` 41f0 41a4 41ed 5031 5032 5033 5034` + // of its block additions and its compression
	` e7 a7 ab 5854 9b fa fb a4 75a2` + // of a cluster
	` 45bc 45bd 45db 73c4 5654 91 92 437c 437d 437e` + // of chapters
	` 467e 4660 465c 46ae 63c0 447a 447b 4484 44b4`) // of attachments and tags

// namedElements are a loss unless they are 0.
var namedElements = map[uint64]Item{
	0x54aa: {Kind: loss.Projection, Name: crop}, 0x54bb: {Kind: loss.Projection, Name: crop},
	0x54cc: {Kind: loss.Projection, Name: crop}, 0x54dd: {Kind: loss.Projection, Name: crop},
	0x3cb923: linked, 0x3c83ab: linked, 0x3eb923: linked, 0x3e83bb: linked, 0x4444: linked, 0x6e67: linked,
	0x45dd: {Kind: loss.Chapters, Name: "order of its chapters"}, 0x98: hiddenChapters,
	0x6944: {Kind: loss.Chapters, Name: "menu commands"}, 0x4520: {Kind: loss.Chapters, Name: "edition's name"},
	0x4485: {Kind: loss.Metadata, Name: "binary tag"}, 0xe2: {Kind: loss.Projection, Name: stereo},
	0x53b8: {Kind: loss.Projection, Name: stereo}, 0x7671: {Kind: loss.Projection, Name: spherical},
	0x7673: pose, 0x7674: pose, 0x7675: pose,
}

var (
	linked         = Item{Kind: loss.Chapters, Name: "link to another file"}
	pose           = Item{Kind: loss.Projection, Name: "rotation"}
	hiddenChapters = Item{Kind: loss.Chapters, Name: "flag that hides a chapter"}
)

func ids(list string) map[uint64]bool {
	set := map[uint64]bool{}
	for word := range strings.FieldsSeq(list) {
		id, _ := strconv.ParseUint(word, 16, 32)
		set[id] = true
	}
	return set
}

// matroska walks a file's elements in the order stored. Each ID has one place in the tree, so the walk needs no stack,
// and takes in its stride the clusters of a live recording, which state no size.
type matroska struct {
	*Inventory
	file   *io.SectionReader
	reach  Reach
	frames *bitstream
	// segment and end are where the segment's contents start and stop, and seeks the places that its index names.
	segment, end int64
	seeks        []int64
	// entries are the tracks so far, and trackEnd the end of the last. An editor may have moved them behind the clusters.
	entries  []*trackEntry
	trackEnd int64
	// block is the number of the last block's track, and added has those whose blocks have additions.
	block  uint64
	added  map[uint64]bool
	blocks int
	// chapterEnd is the end of the last chapter, and titles counts that one's.
	editions, chapters, titles int
	chapterEnd                 int64
	tagName                    string
}

type trackEntry struct {
	number uint64
	// stream is loss.WholeFile until the entry has shown all that ffmpeg needs to make one of it.
	stream                 int
	typed, alpha, packed   bool
	codec, language, bcp47 string
	setup                  []byte
	items                  []Item
}

// element is a header. One that states no size runs to the end of the file.
type element struct {
	id         uint64
	start, end int64
}

func (s *Inventory) readMatroska(file *io.SectionReader, reach Reach, frames *bitstream) error {
	m := &matroska{Inventory: s, file: file, reach: reach, frames: frames, end: file.Size(), added: map[uint64]bool{}}
	window := bufio.NewReaderSize(nil, 4<<10)
	for at, buffered := int64(0), int64(-1); at < m.end; {
		if buffered < 0 || at < buffered || at-buffered > int64(window.Buffered()) {
			window.Reset(io.NewSectionReader(file, at, file.Size()-at))
		} else {
			_, _ = window.Discard(int(at - buffered)) // they are in the buffer
		}
		const enough = 256
		head, err := window.Peek(enough)
		if buffered = at; err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		e, ok := parseElement(head, at, file.Size())
		if !ok {
			m.end = at
			break
		} else if e.end > file.Size() && !masters[e.id] { // it is cut short, which is damage
			m.end = file.Size()
			break
		}
		if at, err = m.visit(e, head[e.start-at:min(e.end-at, int64(len(head)))]); err != nil {
			return err
		}
	}
	m.numberStreams()
	s.Chapters = max(s.Chapters, m.chapters) // ffmpeg passes over those that are out of order
	for _, entry := range m.entries {
		if m.added[entry.number] {
			m.noteAdditions(entry)
		}
		if refines(entry.bcp47, cmp.Or(entry.language, "eng")) {
			m.has(loss.Metadata, entry.stream, "extended language tag "+quoted(entry.bcp47))
		}
		for _, item := range entry.items {
			item.Stream = entry.stream
			s.add(item)
		}
	}
	return s.readTrailer(file, m.end)
}

// vint reads a number whose first one bit says how many bytes it has. It keeps that bit.
func vint(data []byte) (n uint64, width int) {
	if len(data) == 0 || data[0] == 0 || bits.LeadingZeros8(data[0]) >= len(data) {
		return 0, 0
	}
	width = bits.LeadingZeros8(data[0]) + 1
	return number(data[:width]), width
}

func number(data []byte) (n uint64) {
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	return n
}

func parseElement(head []byte, at, fileSize int64) (e element, ok bool) {
	id, idWidth := vint(head)
	size, width := vint(head[idWidth:])
	if idWidth == 0 || idWidth > 4 || width == 0 {
		return e, false
	}
	mask := uint64(1)<<(7*width) - 1
	e = element{id: id, start: at + int64(idWidth+width), end: fileSize}
	if size&mask != mask {
		e.end = e.start + int64(size&mask)
	}
	return e, true
}

// visit takes an element, with the start of its contents, and says where the next one to visit is.
func (m *matroska) visit(e element, head []byte) (next int64, err error) {
	switch e.id {
	case idSegment:
		if m.segment > 0 {
			m.has(loss.Unknown, loss.WholeFile, "second segment")
			return e.end, nil
		}
		m.segment, m.end = e.start, min(e.end, m.end)
	case idSeekPosition:
		m.seeks = append(m.seeks, m.segment+int64(number(head)))
	case idCluster:
		if m.numberStreams(); m.reach == Headers || m.reach == Start && (m.blocks >= StartFrames || len(m.entries) == 0) {
			return m.afterClusters(e), nil
		}
	case idSimpleBlock, idBlock:
		err = m.visitBlock(e, head)
	case idBlockAdditions:
		m.added[m.block] = true
	case idTagName:
		m.tagName = text(head)
	case idTagString, idFileName:
		err = m.visitTag(e)
	case idEditionEntry, idChapterAtom, idChapString, idChapterFlagEnabled:
		m.visitChapter(e, head)
	case idTrackEntry:
		m.entries, m.trackEnd = append(m.entries, &trackEntry{stream: loss.WholeFile}), e.end
	default:
		m.visitOther(e, head)
	}
	if masters[e.id] {
		return e.start, err
	}
	return e.end, err
}

// afterClusters is the first place beyond a cluster that the index names, or the segment's end.
func (m *matroska) afterClusters(cluster element) int64 {
	return slices.Min(append(slices.DeleteFunc(slices.Clone(m.seeks), func(at int64) bool { return at < cluster.start }), m.end))
}

// numberStreams does as ffmpeg, which passes over a track of a type that it does not know.
func (m *matroska) numberStreams() {
	next := 0
	for _, entry := range m.entries {
		if entry.typed && entry.codec != "" {
			entry.stream, next = next, next+1
		} else {
			m.has(loss.Unknown, loss.WholeFile, fmt.Sprintf("Matroska track %d, which ffmpeg does not read,", entry.number))
		}
	}
}

func (m *matroska) visitBlock(e element, head []byte) error {
	track, width := vint(head)
	m.block = track &^ (1 << (7 * width))
	at := slices.IndexFunc(m.entries, func(entry *trackEntry) bool { return entry.number == m.block })
	const timeAndFlags, laced = 3, 0x06
	if at < 0 || len(head) < width+timeAndFlags || m.entries[at].stream != m.Video {
		return nil
	}
	entry := m.entries[at]
	if m.blocks++; entry.packed || head[width+2]&laced != 0 || entry.codec == "V_MS/VFW/FOURCC" {
		return nil // ffmpeg has to unpack them
	}
	m.frames.configure(entry.setup)
	start := e.start + int64(width+timeAndFlags)
	return m.frames.sample(m.file, start, e.end-start)
}

func (m *matroska) noteAdditions(entry *trackEntry) {
	switch {
	case strings.HasPrefix(entry.codec, "S_TEXT/WEBVTT"): // a cue's identifier and place
	case entry.alpha:
		m.has(loss.Alpha, entry.stream, alpha)
	case entry.codec == "V_VP9":
		m.has(loss.HDR, entry.stream, hdr10Plus)
	default:
		m.add(Item{Kind: loss.Unknown, Stream: entry.stream, Name: "data beside its frames", Route: Frames})
	}
}

// visitTag takes each value, where ffprobe gives only the last of a name.
func (m *matroska) visitTag(e element) error {
	const longest = 16 << 20
	value, err := readAt(m.file, e.start, min(e.end-e.start, longest))
	if e.id == idFileName {
		m.tagName = "filename"
	}
	m.Tags = append(m.Tags, Tag{Stream: loss.WholeFile, Name: m.tagName, Value: text(value), Raw: true})
	return err
}

func (m *matroska) visitChapter(e element, head []byte) {
	switch {
	case e.id == idEditionEntry:
		if m.editions++; m.editions > 1 {
			m.has(loss.Chapters, loss.WholeFile, "second edition of its chapters")
		}
	case e.id == idChapterAtom && e.start < m.chapterEnd:
		m.has(loss.Chapters, loss.WholeFile, "second level of its chapters")
	case e.id == idChapterAtom:
		if m.chapterEnd, m.titles = e.end, 0; m.editions == 1 {
			m.chapters++
		}
	case e.id == idChapString:
		if m.titles++; m.titles > 1 {
			m.has(loss.Chapters, loss.WholeFile, "second title of a chapter")
		}
	case number(head) == 0:
		m.has(hiddenChapters.Kind, loss.WholeFile, hiddenChapters.Name)
	}
}

func (m *matroska) visitOther(e element, head []byte) {
	entry := &trackEntry{}
	inTrack := e.start <= m.trackEnd && len(m.entries) > 0
	if inTrack {
		entry = m.entries[len(m.entries)-1]
	}
	item, named := namedElements[e.id]
	switch value := number(head); {
	case e.id == idTrackNumber:
		entry.number = value
	case e.id == idTrackType: // video, audio, subtitles and metadata
		entry.typed = slices.Contains([]uint64{1, 2, 0x11, 0x21}, value)
	case e.id == idCodecID:
		entry.codec = text(head)
	case e.id == idCodecPrivate:
		entry.setup = bytes.Clone(head)
	case e.id == idContentEncodings:
		entry.packed = true
	case e.id == idAlphaMode: // which browsers set whether or not there is any
		entry.alpha = value != 0
	case e.id == idFlagEnabled && value == 0:
		item = Item{Kind: loss.Metadata, Name: "flag that disables it"}
	case e.id == idLanguage:
		entry.language = text(head)
	case e.id == idLanguageBCP47:
		entry.bcp47 = text(head)
	case e.id == idBlockAddIDType:
		item = knownBoxes[string(head)]
	case named && len(bytes.Trim(head, "\x00")) == 0, item == pose && m.rotated: // ffmpeg applies one from version 6.1
		return
	case !named && !plainElements[e.id] && !masters[e.id] && e.id != idFlagEnabled:
		item = Item{Kind: loss.Unknown, Name: fmt.Sprintf("Matroska element %#x", e.id)}
	}
	if item.Stream = loss.WholeFile; item.Name != "" && inTrack {
		entry.items = append(entry.items, item)
	} else if item.Name != "" {
		m.add(item)
	}
}

func text(data []byte) string { return string(bytes.TrimRight(data, "\x00")) }
