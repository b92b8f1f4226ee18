package mp4

import (
	"io"
	"math"
	"slices"
	"time"
)

// header is an mvhd, tkhd or mdhd box. Its times have 32 bits in version 0, and 64 in version 1.
type header struct{ *Box }

func (h header) width() int { return 4 + 4*int(min(h.fields().version(), 1)) }

// afterDates is the offset of a track's ID, or of the others' time scale.
func (h header) afterDates() int { return 4 + 2*h.width() }

func (h header) number() int64 { return h.fields().u32(h.afterDates()) }

func (h header) durationAt() int {
	if h.Box != nil && h.Name == "tkhd" {
		return h.afterDates() + 8
	}
	return h.afterDates() + 4
}

func (h header) duration() int64 { return h.fields().number(h.durationAt(), h.width()) }

func (h header) setDuration(ticks int64) {
	if h.width() == 4 {
		ticks = min(ticks, math.MaxUint32)
	}
	h.set(h.durationAt(), h.width(), ticks)
}

// group is the offset of a track's alternate group, of which a player takes one track.
func (h header) group() int { return h.durationAt() + h.width() + 10 }

func (h header) set(at, width int, n int64) {
	if at >= 0 && at+width <= len(h.Data) {
		copy(h.Data[at:], appendNumber(nil, n, width))
	}
}

// ID is that of a trak box.
func (b *Box) ID() int64 { return header{b.Find("tkhd")}.number() }

// Track gives the trak box that has an ID, or nil.
func (m *Movie) Track(id int64) *Box {
	for _, trak := range m.Moov.All("trak") {
		if trak.ID() == id {
			return trak
		}
	}
	return nil
}

// Samples counts those of a trak box.
func (b *Box) Samples() int64 { return b.Find("mdia", "minf", "stbl", "stsz").fields().u32(8) }

// SampleBytes is the size of all tracks' samples, if the tables tell it.
func (m *Movie) SampleBytes() (total int64, known bool) {
	for _, trak := range m.Moov.All("trak") {
		sizes := trak.Find("mdia", "minf", "stbl", "stsz").fields()
		if len(sizes) < 12 || sizes.u32(4) == 1 { // as QuickTime has for uncompressed audio
			return 0, false
		}
		total += min(sizes.u32(4), maxSampleBytes) * trak.Samples()
		for at := 12; sizes.u32(4) == 0 && at < len(sizes); at += 4 {
			total += sizes.u32(at)
		}
	}
	return total, m.Moov.Find("mvex") == nil && m.Moov.Find("trak") != nil
}

// Copyable reports whether Carry can copy a track whole.
func (m *Movie) Copyable(id int64) bool { return m.chunks(m.Track(id)) != nil }

// chunks lists a track's runs of samples. It gives nil where the tables do not tell them all, or point outside the file.
func (m *Movie) chunks(trak *Box) (chunks []*io.SectionReader) {
	stbl := trak.Find("mdia", "minf", "stbl")
	runs, sizes, times := stbl.Find("stsc").fields(), stbl.Find("stsz").fields(), stbl.Find("stts").fields()
	// Uncompressed audio counts in ticks, and encrypted samples have data apart from them.
	if m.Moov.Find("mvex") != nil || stbl.Find("saio") != nil || trak.Handler() == "soun" && times.u32(12) == 1 ||
		trak.Find("tkhd") == nil || (header{trak.Find("mdia", "mdhd")}).number() == 0 || (header{m.Moov.Find("mvhd")}).number() == 0 {
		return nil
	}
	for _, reference := range trak.Find("mdia", "minf", "dinf", "dref").All() {
		if reference.fields().u32(0)&1 == 0 {
			return nil
		}
	}
	run, sample, total := 0, int64(0), int64(0)
	for chunk, offset := range chunkOffsets(trak) {
		if int64(run+1) < runs.u32(4) && runs.u32(8+12*(run+1)) == int64(chunk)+1 {
			run++
		}
		count := runs.u32(12 + 12*run)
		size := count * sizes.u32(4)
		if sample+count > sizes.u32(8) || sizes.u32(4) == 0 && 12+4*(sample+count) > int64(len(sizes)) {
			return nil
		}
		for i := sample; i < sample+count && sizes.u32(4) == 0; i++ {
			size += sizes.u32(12 + 4*int(i))
		}
		if total += size; offset < 0 || size < 0 || size > m.source.size-offset || total > m.source.size {
			return nil
		}
		chunks, sample = append(chunks, io.NewSectionReader(m.source, offset, size)), sample+count
	}
	if sample != sizes.u32(8) {
		return nil
	}
	return chunks
}

// copyTracks adds the cargo's tracks after m's own. ids gives m's ID for each of the source's, and gains theirs.
func (m *Movie) copyTracks(from *Movie, cargo Cargo, ids map[int64]int64) {
	movie, next := header{m.Moov.Find("mvhd")}, int64(1)
	for _, trak := range m.Moov.All("trak") {
		next = max(next, trak.ID()+1)
	}
	var copies []*Box
	for _, id := range cargo.Tracks {
		chunks := from.chunks(from.Track(id))
		if chunks == nil || movie.number() == 0 {
			continue
		}
		trak := ParseBox("trak", from.Track(id).Bytes()[8:])
		var offsets []int64
		for _, chunk := range chunks {
			offsets = append(offsets, m.addSamples(chunk))
		}
		setChunkOffsets(trak, offsets)
		own := header{trak.Find("tkhd")}
		own.set(own.afterDates(), 4, next)
		own.set(own.group(), 2, m.groupOf(trak.Handler()))
		own.setDuration(retime(trak, header{from.Moov.Find("mvhd")}.number(), movie.number(), cargo.Origin))
		movie.setDuration(max(movie.duration(), own.duration()))
		movie.set(len(movie.Data)-4, 4, next+1)
		ids[id], copies, next = next, append(copies, trak), next+1
	}
	for _, trak := range copies {
		renumberReferences(trak, ids)
	}
	// ffmpeg makes a stream of cover art where it meets it, so the tracks go before the metadata.
	last := len(m.Moov.Children)
	for last > 0 && m.Moov.Children[last-1].Name != "trak" {
		last--
	}
	m.Moov.Children = slices.Insert(m.Moov.Children, last, copies...)
}

// groupOf is the alternate group of the first track of a kind, or 0 for none. Outside it, a second audio track would play too.
func (m *Movie) groupOf(handler string) int64 {
	for _, trak := range m.Moov.All("trak") {
		if own := (header{trak.Find("tkhd")}); trak.Handler() == handler && own.Box != nil {
			return own.fields().u16(own.group())
		}
	}
	return 0
}

// renumberReferences also drops those to tracks that are not there.
func renumberReferences(trak *Box, ids map[int64]int64) {
	for _, reference := range trak.Find("tref").All() {
		old := reference.fields()
		reference.Data = nil
		for at := 0; at+4 <= len(old); at += 4 {
			if id, kept := ids[old.u32(at)]; kept {
				reference.Data = appendNumber(reference.Data, id, 4)
			}
		}
	}
	trak.Find("tref").Remove(func(b *Box) bool { return len(b.Data) == 0 })
	trak.Remove(func(b *Box) bool { return b.Name == "tref" && len(b.Children) == 0 })
}

// editEntry shows a track from start, in its own ticks, for a length in the movie's. A start of -1 is a pause.
type editEntry struct{ length, start, rate int64 }

const normalRate = 1 << 16

// editsOf reads a track's edit list, from its movie's time scale into another. One that has none shows all that it has.
func editsOf(trak *Box, from, to int64) (edits []editEntry) {
	media, list := header{trak.Find("mdia", "mdhd")}, trak.Find("edts", "elst").fields()
	for at, width := 8, 4+4*int(min(list.version(), 1)); at+2*width+4 <= len(list); at += 2*width + 4 {
		start := list.i32(at + width)
		if width == 8 {
			start = list.i64(at + width)
		}
		edits = append(edits, editEntry{max(0, rescale(list.number(at, width), to, from)), start, list.u32(at + 2*width)})
	}
	if len(edits) == 0 {
		edits = []editEntry{{max(0, rescale(media.duration(), to, media.number())), 0, normalRate}}
	}
	return edits
}

// Hidden is how much of a track its edit list leaves out.
func (m *Movie) Hidden(trak *Box) time.Duration {
	media := header{trak.Find("mdia", "mdhd")}
	hidden := rescale(media.duration(), int64(time.Second), media.number())
	for _, e := range editsOf(trak, header{m.Moov.Find("mvhd")}.number(), int64(time.Second)) {
		if e.start >= 0 {
			hidden -= e.length
		}
	}
	return time.Duration(max(0, hidden))
}

// retime rewrites a track's edit list for a movie of another time scale, whose zero is origin. It gives the track's duration.
func retime(trak *Box, from, to int64, origin time.Duration) (duration int64) {
	media, edits := header{trak.Find("mdia", "mdhd")}, editsOf(trak, from, to)
	skip := rescale(int64(origin.Abs()), to, int64(time.Second))
	if origin < 0 {
		edits, skip = slices.Insert(edits, 0, editEntry{skip, -1, normalRate}), 0
	}
	var kept []editEntry
	for _, e := range edits {
		cut := min(skip, e.length)
		if skip -= cut; cut > 0 && cut == e.length {
			continue
		} else if e.start >= 0 {
			e.start += rescale(cut, media.number(), to)
		}
		e.length -= cut
		kept, duration = append(kept, e), duration+e.length
	}
	setEdits(trak, kept...)
	return duration
}
