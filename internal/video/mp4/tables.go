package mp4

import "math"

// Beyond these, ffmpeg takes a number for damage, or one of its versions does.
const (
	maxSampleBytes = 1<<30 - 1
	maxDelay       = 1 << 28
	maxOffset      = 1 << 60
)

// tables are those of one track, checked against each other.
type tables struct {
	*track
	durations, delays, sizes, runs, chunks table
	// keys, openKeys and accessGroups are three ways to mark a keyframe.
	keys, openKeys, accessGroups table
	keysListed                   bool
	// shift is how much earlier ffmpeg decodes every frame, to make up for negative delays.
	shift int64
}

func loadTables(s source, of *track) (*tables, error) {
	t := &tables{track: of, keysListed: of.boxes["stss"].name != ""}
	var err error
	load := func(name string, offset int64, width int) (rows table) {
		if err == nil {
			rows, err = s.table(t.boxes[name], offset, width)
		}
		return rows
	}
	t.durations, t.delays, t.runs = load("stts", 4, 8), load("ctts", 4, 8), load("stsc", 4, 12)
	t.keys, t.openKeys, t.accessGroups = load("stss", 4, 4), load("stps", 4, 4), load("rap ", 0, 8)
	if t.chunks = load("stco", 4, 4); t.chunks.rows == 0 {
		t.chunks = load("co64", 4, 8)
	}
	if t.sampleSize == 0 && t.frame == nil {
		t.sizes = load("stsz", 8, 4)
	}
	if err != nil {
		return nil, err
	}
	descriptions, err := s.read(t.boxes["stsd"], 8)
	if err != nil {
		return nil, err
	}
	if name := t.damaged(descriptions.u32(4)); name != "" {
		return nil, unsupported("its %s table is damaged", name)
	}
	// ffmpeg leaves the last two rows out of this.
	for row := range t.delays.rows - 2 {
		t.shift = max(t.shift, -t.delays.data.i32(row*8+4))
	}
	return t, nil
}

// damaged names a table that ffmpeg would have to repair, if there is one.
func (t *tables) damaged(descriptions int64) string {
	switch {
	case t.frame == nil && t.durations.covers(0, math.MaxInt32) < t.samples:
		return "stts"
	case t.delays.rows > 0 && t.delays.covers(-maxDelay, maxDelay) < t.samples:
		return "ctts"
	case t.accessGroups.covers(0, math.MaxInt32) < 0:
		return "sbgp"
	case !t.keys.rises() || !t.openKeys.rises():
		return "stss"
	case !t.runs.rises() || t.runs.at(0, 0) != 1 || t.chunked(descriptions) != t.samples:
		return "stsc"
	case t.sampleSize > maxSampleBytes:
		return "stsz"
	}
	for row := range t.sizes.rows {
		if t.sizes.at(row, 0) > maxSampleBytes {
			return "stsz"
		}
	}
	for chunk := range t.chunks.rows {
		if offset := t.offset(chunk); offset < 0 || offset > maxOffset {
			return "co64"
		}
	}
	return ""
}

// covers adds up the counts of a table of counts and values. It is -1 if a row is empty or out of range.
func (t table) covers(least, most int64) int64 {
	var total int64
	for row := range t.rows {
		count, value := t.at(row, 0), t.data.i32(row*t.width+4)
		if count == 0 || count > math.MaxInt32 || value < least || value > most {
			return -1
		}
		total += count
	}
	return total
}

// rises reports whether the first column counts up from 1 or more.
func (t table) rises() bool {
	var last int64
	for row := range t.rows {
		if t.at(row, 0) <= last {
			return false
		}
		last = t.at(row, 0)
	}
	return true
}

// chunked is the number of samples in all chunks, or -1 if a run of chunks makes no sense.
func (t *tables) chunked(descriptions int64) int64 {
	var total int64
	next := int64(t.chunks.rows) + 1
	for row := t.runs.rows - 1; row >= 0; row-- {
		first, samples, description := t.runs.at(row, 0), t.runs.at(row, 1), t.runs.at(row, 2)
		if first >= next || samples == 0 || description == 0 || description > descriptions {
			return -1
		}
		total, next = total+(next-first)*samples, first
	}
	return total
}

func (t *tables) offset(chunk int) int64 {
	return t.chunks.data.number(chunk*t.chunks.width, t.chunks.width)
}

// sample is one entry of the tables, before any edit.
type sample struct {
	number int64
	// It is decoded at dts, and shown delay later.
	dts, delay, duration int64
	size, end            int64
	key                  bool
}

func (s sample) shown() int64 { return s.dts + s.delay }

// eachChunk gives the offset and the number of samples of every chunk.
func (t *tables) eachChunk(yield func(offset, samples int64) bool) {
	run := 0
	for chunk := range t.chunks.rows {
		if t.runs.at(run+1, 0) == int64(chunk)+1 {
			run++
		}
		if !yield(t.offset(chunk), t.runs.at(run, 1)) {
			return
		}
	}
}

// all gives the samples in the order stored.
func (t *tables) all(yield func(sample) bool) {
	if t.frame != nil {
		t.wholeChunks(yield)
		return
	}
	var (
		s                         sample
		durations, delays, groups = cursor{table: t.durations}, cursor{table: t.delays}, cursor{table: t.accessGroups}
		key, openKey              int
	)
	for offset, samples := range t.eachChunk {
		for s.end = offset; samples > 0; samples-- {
			// Some writers give the last frame no duration; it then lasts as long as the one before.
			if duration := durations.next(); duration > 0 || s.number < t.samples-1 || t.kind != video {
				s.duration = duration
			}
			s.delay, s.size = delays.next(), t.sampleSize+t.sizes.at(int(s.number), 0)
			s.end += s.size
			s.key = groups.next() > 0 || !t.keysListed
			if t.keys.at(key, 0) == s.number+1 {
				s.key, key = true, key+1
			} else if t.openKeys.at(openKey, 0) == s.number+1 {
				s.key, openKey = true, openKey+1
			}
			if !yield(s) {
				return
			}
			s.number, s.dts = s.number+1, s.dts+s.duration
		}
	}
}

// wholeChunks gives each chunk as one sample: three hours of PCM have half a billion.
func (t *tables) wholeChunks(yield func(sample) bool) {
	s := sample{key: true}
	for offset, samples := range t.eachChunk {
		s.duration, s.size = samples, samples/t.frame.samples*t.frame.bytes
		s.end = offset + s.size
		if !yield(s) {
			return
		}
		s.number, s.dts = s.number+1, s.dts+s.duration
	}
}

// cursor steps through a table of counts and values. Past its end, the values are 0.
type cursor struct {
	table
	row  int
	used int64
}

func (c *cursor) next() int64 {
	if c.row >= c.rows {
		return 0
	}
	value := c.data.i32(c.row*c.width + 4)
	if c.used++; c.used == c.at(c.row, 0) {
		c.row, c.used = c.row+1, 0
	}
	return value
}
