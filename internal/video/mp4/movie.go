package mp4

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"slices"
)

// maxMovieBytes is twice the moov box of the longest video that Headroom takes.
const maxMovieBytes = 1 << 30

// Part is a box at the top of a file, or with no name what follows the last.
type Part struct {
	Name string
	// Start is where its header starts, Contents where that ends, and End where the part does.
	Start, Contents, End int64
}

// Movie is a file's moov box, and where its other parts lie.
type Movie struct {
	Moov  *Box
	Parts []Part

	source source
	// samples and then boxes are to follow the file's last part.
	samples, boxes []*io.SectionReader
	sampleBytes    int64
}

// ReadMovie reads a file's moov box. It lists the parts up to the first fragment, or with whole all of them.
func ReadMovie(r io.ReaderAt, size int64, whole bool) (*Movie, error) {
	m := &Movie{source: source{r, size}}
	for at := int64(0); at < size; {
		b, err := m.source.first(box{start: at, size: size - at})
		if errors.Is(err, ErrUnsupported) {
			b = box{start: at, size: size - at}
		} else if err != nil {
			return nil, err
		}
		m.Parts = append(m.Parts, Part{b.name, at, b.start, b.start + b.size})
		if at = b.start + b.size; b.name == "moof" && !whole {
			break
		}
	}
	moov, found := m.part("moov")
	if !found {
		return nil, unsupported("it has no moov box")
	}
	var err error
	m.Moov, err = m.Read(moov)
	return m, err
}

func (m *Movie) part(name string) (Part, bool) {
	if at := slices.IndexFunc(m.Parts, func(p Part) bool { return p.Name == name }); at >= 0 {
		return m.Parts[at], true
	}
	return Part{}, false
}

// Read takes a part into memory.
func (m *Movie) Read(p Part) (*Box, error) {
	if p.End-p.Contents > maxMovieBytes {
		return nil, unsupported("its %s box is too long", p.Name)
	}
	contents, err := m.source.read(box{p.Name, p.Contents, p.End - p.Contents}, maxMovieBytes)
	return ParseBox(p.Name, contents), err
}

// Edit changes the moov box of a file that has no fragments, in place. Where the box outgrows its room, all that
// follows it moves up. An interruption leaves the file broken, so it must be a draft.
func Edit(path string, change func(*Movie) error) (err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	m, err := ReadMovie(file, size, true)
	if err != nil {
		return err
	}
	if err := change(m); err != nil {
		return err
	}
	old, _ := m.part("moov")
	moov := m.settle(old)
	growth := int64(len(moov)) - (old.End - old.Start)
	if err := moveUp(file, old.End, size, growth); err != nil {
		return err
	}
	if _, err := file.WriteAt(moov, old.Start); err != nil {
		return err
	}
	return m.writeTail(io.NewOffsetWriter(file, size+growth))
}

// settle gives the bytes to put in the old moov box's place, no fewer than it has, with every offset made right.
func (m *Movie) settle(old Part) []byte {
	const header = 8
	for moved := int64(0); ; {
		moov, room := m.Moov.Bytes(), old.End-old.Start+moved
		switch spare := room - int64(len(moov)); {
		case spare == 0:
			return moov
		case spare >= header:
			return (&Box{Name: "free", Data: make([]byte, spare-header)}).appendTo(moov)
		}
		// Larger offsets may take more bytes, so this is tried again.
		by := int64(len(moov)) - room
		if by < 0 {
			by += header
		}
		for _, trak := range m.Moov.All("trak") {
			offsets := chunkOffsets(trak)
			for i, offset := range offsets {
				if offset >= old.End {
					offsets[i] += by
				}
			}
			setChunkOffsets(trak, offsets)
		}
		moved += by
	}
}

func moveUp(file *os.File, from, to, by int64) error {
	buffer := make([]byte, 1<<20)
	for by > 0 && to > from {
		piece := buffer[:min(to-from, int64(len(buffer)))]
		to -= int64(len(piece))
		if _, err := file.ReadAt(piece, to); err != nil {
			return err
		}
		if _, err := file.WriteAt(piece, to+by); err != nil {
			return err
		}
	}
	return nil
}

// mdatHeader is the length of the header of the box that added samples go in, which has a 64-bit size.
const mdatHeader = 16

// addSamples has some bytes follow the file's last part, and gives their offset.
func (m *Movie) addSamples(samples *io.SectionReader) (offset int64) {
	offset = m.source.size + mdatHeader + m.sampleBytes
	m.samples, m.sampleBytes = append(m.samples, samples), m.sampleBytes+samples.Size()
	return offset
}

func (m *Movie) writeTail(w io.Writer) error {
	if len(m.samples) > 0 {
		if _, err := w.Write(binary.BigEndian.AppendUint64([]byte("\x00\x00\x00\x01mdat"), uint64(mdatHeader+m.sampleBytes))); err != nil {
			return err
		}
	}
	for _, section := range slices.Concat(m.samples, m.boxes) {
		if _, err := io.CopyN(w, section, section.Size()); err != nil {
			return err
		}
	}
	return nil
}

func offsetBox(trak *Box) (b *Box, width int) {
	stbl := trak.Find("mdia", "minf", "stbl")
	if wide := stbl.Find("co64"); wide != nil {
		return wide, 8
	}
	return stbl.Find("stco"), 4
}

func chunkOffsets(trak *Box) (offsets []int64) {
	b, width := offsetBox(trak)
	for at, data := 8, b.fields(); at+width <= len(data) && int64(len(offsets)) < data.u32(4); at += width {
		offsets = append(offsets, data.number(at, width))
	}
	return offsets
}

func setChunkOffsets(trak *Box, offsets []int64) {
	b, width := offsetBox(trak)
	if len(offsets) == 0 {
		return
	} else if slices.Max(offsets) > math.MaxUint32 {
		b.Name, width = "co64", 8
	}
	b.Data = appendNumber(make([]byte, 4), int64(len(offsets)), 4)
	for _, offset := range offsets {
		b.Data = appendNumber(b.Data, offset, width)
	}
}

func appendNumber(data []byte, n int64, width int) []byte {
	return append(data, binary.BigEndian.AppendUint64(nil, uint64(n))[8-width:]...)
}
