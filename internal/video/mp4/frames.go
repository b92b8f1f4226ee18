package mp4

import (
	"bytes"
	"io"
	"math"
	"slices"
	"time"
)

// Frame is a coded frame.
type Frame struct {
	Data *io.SectionReader
	// Shown is its time, in its track's ticks.
	Shown int64
	Key   bool
	// from is the movie that holds it.
	from *Movie
}

// With is the sample with other bytes.
func (s Frame) With(data []byte) Frame {
	s.Data, s.from = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), nil
	return s
}

// Frames lists the samples of a movie's first track in the order stored, whatever its edit list shows of them.
func (m *Movie) Frames() (samples []Frame, _ error) {
	file, err := Open(m.source, m.source.size)
	if err != nil {
		return nil, err
	} else if len(file.tracks) == 0 {
		return nil, unsupported("it has no track")
	}
	tables, err := loadTables(file.source, file.tracks[0])
	if err != nil {
		return nil, err
	}
	for s := range tables.all {
		samples = append(samples, Frame{io.NewSectionReader(m.source, s.end-s.size, s.size), s.shown(), s.key, m})
	}
	return samples, nil
}

// SetFrames makes some samples, in the order that they are decoded, those of a movie's only track. Their times count ticks of
// a time scale from zero, up to end. It is for Edit, and the samples must stay readable until that returns.
func (m *Movie) SetFrames(samples []Frame, timescale, end int64) {
	decoded := decodingTimes(samples, end)
	var durations, delays, keys, sizes []byte
	var offsets []int64
	for i, s := range samples {
		durations = appendNumber(appendNumber(durations, 1, 4), decoded[i+1]-decoded[i], 4)
		delays = appendNumber(appendNumber(delays, 1, 4), s.Shown-decoded[i], 4)
		if sizes = appendNumber(sizes, s.Data.Size(), 4); s.Key {
			keys = appendNumber(keys, int64(i+1), 4)
		}
		_, offset, _ := s.Data.Outer()
		if s.from != m {
			offset = m.addSamples(s.Data)
		}
		offsets = append(offsets, offset)
	}
	table := func(name string, before int, rows []byte, width int) *Box {
		return &Box{Name: name, Data: append(appendNumber(make([]byte, before), int64(len(rows)/width), 4), rows...)}
	}
	trak := m.Moov.Find("trak")
	stbl := trak.Find("mdia", "minf", "stbl")
	stbl.Children = []*Box{
		stbl.Find("stsd"), table("stts", 4, durations, 8), table("stss", 4, keys, 4), table("ctts", 4, delays, 8),
		table("stsc", 4, []byte{0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1}, 12), table("stsz", 8, sizes, 4), {Name: "stco"},
	}
	setChunkOffsets(trak, offsets)
	movie, media := header{m.Moov.Find("mvhd")}, header{trak.Find("mdia", "mdhd")}
	movie.set(movie.afterDates(), 4, timescale)
	media.set(media.afterDates(), 4, timescale)
	movie.setDuration(end)
	header{trak.Find("tkhd")}.setDuration(end)
	media.setDuration(decoded[len(samples)] - decoded[0])
	setEdits(trak, editEntry{end, -decoded[0], normalRate})
}

// decodingTimes has one for each sample, and then the end of the last. They are the times that the samples are shown at, in rising
// order, and as many places later as the most that a frame waits. So they rise across a splice, whatever the delay on either side.
func decodingTimes(samples []Frame, end int64) []int64 {
	shown := make([]int64, len(samples), len(samples)+1)
	for i, s := range samples {
		shown[i] = s.Shown
	}
	slices.Sort(shown)
	shown = append(shown, end)
	delay, step := 0, int64(math.MaxInt64)
	for i, s := range samples {
		place, _ := slices.BinarySearch(shown, s.Shown)
		delay, step = max(delay, i-place), min(step, shown[i+1]-shown[i])
	}
	step = max(1, step, min(shown[1]-shown[0], end/int64(len(samples))))
	var before []int64
	for i := range delay {
		before = append(before, shown[0]-int64(delay-i)*step)
	}
	return append(before, shown[:len(shown)-delay]...)
}

func setEdits(trak *Box, edits ...editEntry) {
	rows := appendNumber([]byte{1, 0, 0, 0}, int64(len(edits)), 4)
	for _, e := range edits {
		rows = appendNumber(appendNumber(appendNumber(rows, e.length, 8), e.start, 8), e.rate, 4)
	}
	trak.Remove(func(b *Box) bool { return b.Name == "edts" })
	trak.Children = slices.Insert(trak.Children, slices.Index(trak.Children, trak.Find("mdia")), &Box{Name: "edts", Children: []*Box{{Name: "elst", Data: rows}}})
}

// Redescribed reports whether a trak box has sample descriptions that differ.
func (b *Box) Redescribed() bool {
	return slices.ContainsFunc(b.Entries(), func(entry *Box) bool { return !bytes.Equal(entry.Bytes(), b.Entries()[0].Bytes()) })
}

// Stretches counts the parts of a trak box that its edit list shows.
func (b *Box) Stretches() int {
	return len(slices.DeleteFunc(editsOf(b, 1, 1), func(e editEntry) bool { return e.start < 0 }))
}

// ShowVideo sets the edit list of the first track, which ffmpeg starts at a keyframe and ends with the last frame.
// It then shows the frames from a time early on, after a pause, and for a length.
func (m *Movie) ShowVideo(pause, early, length time.Duration) {
	movie, trak := header{m.Moov.Find("mvhd")}, m.Moov.Find("trak")
	edits := editsOf(trak, 1, 1)
	start := edits[len(edits)-1].start - rescale(int64(early), header{trak.Find("mdia", "mdhd")}.number(), int64(time.Second))
	// Rounded up, the edit would reach the first hidden frame.
	edits = []editEntry{{max(1, length.Microseconds()*movie.number()/1e6), max(0, start), normalRate}}
	total := edits[0].length
	if ticks := rescale(int64(pause), movie.number(), int64(time.Second)); ticks > 0 {
		edits, total = slices.Insert(edits, 0, editEntry{ticks, -1, normalRate}), total+ticks
	}
	setEdits(trak, edits...)
	header{trak.Find("tkhd")}.setDuration(total)
	for _, other := range m.Moov.All("trak") {
		total = max(total, header{other.Find("tkhd")}.duration())
	}
	movie.setDuration(total)
}
