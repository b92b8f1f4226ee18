// Package mp4 lists the packets of an MP4 or QuickTime file from its sample tables, without reading
// the samples. A chunk is cut by the timestamps that ffmpeg gives its frames, so this package follows
// ffmpeg's reading of the tables, not the standard's, and declines a file where ffmpeg would repair
// the tables or where its versions disagree about which frames there are.
//
// Two things can differ from ffprobe's list. Key is what the tables say, which is what a seek goes by;
// for H.264, AV1 and VP9, ffprobe asks the bitstream. Duration is the tables' too, as in ffmpeg 9;
// ffmpeg 5.1 guesses it from the frame rate wherever frames are reordered.
//
// The tables are walked as they are stored, one track at a time, so memory is bounded by the file's own
// bytes. The MP4 libraries unpack them first: mp4ff into slices for all tracks at once, and go-mp4 by
// reflection, a field at a time. Neither knows ffmpeg's rules, which are most of the work.
package mp4

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"headroom/internal/video/media"
)

// ErrUnsupported means that only ffprobe can tell what packets ffmpeg finds in the file.
var ErrUnsupported = errors.New("its sample tables cannot be used")

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnsupported, fmt.Sprintf(format, args...))
}

// File knows where the tables of a movie lie. It reads them when asked for packets.
type File struct {
	source source
	tracks []*track
}

// Open finds the tracks of a file of the given size. The file may be cut short anywhere after its moov box.
// r must stay open for as long as the File is used.
func Open(r io.ReaderAt, size int64) (*File, error) {
	f := &File{source: source{r, size}}
	for b, err := range f.source.children(box{size: size}) {
		switch {
		case err != nil:
			return nil, err
		case b.name == "moov":
			if err := f.readMovie(b); err != nil {
				return nil, err
			}
			return f, nil
		case b.name == "meta":
			return nil, unsupported("it may hold still images before its tracks")
		}
	}
	return nil, unsupported("it has no moov box")
}

// Tracks is the number of tracks. They are ffmpeg's first streams, in its order; cover art comes after.
func (f *File) Tracks() int { return len(f.tracks) }

// Samples is the most packets that a track can give. It is never more than the file has bytes.
func (f *File) Samples(track int) int { return int(f.tracks[track].packets) }

// Packets visits a track's packets in the order stored, with times in ticks of the track's time base.
// end is the offset just past the packet, and lies beyond the end of a truncated file.
// Any error comes before the first visit.
//
// Video is listed as ffmpeg lists it. Audio ends where its edit does, even within a packet, and
// uncompressed audio comes a chunk at a time. A text track that only names chapters gives nothing.
func (f *File) Packets(track int, visit func(p media.Packet, end int64)) error {
	t := f.tracks[track]
	if t.declined != nil || t.packets == 0 || t.chapters && t.kind != video {
		return t.declined
	}
	tables, err := loadTables(f.source, t)
	if err != nil {
		return err
	}
	if t.kind == audioTrack {
		t.edit.audioPackets(tables, visit)
		return nil
	}
	if t.kind == video {
		if err := checkVideo(f.source, t.coding, tables); err != nil {
			return err
		}
	}
	return t.edit.packets(tables, t.kind, visit)
}

// movie is what the boxes so far mean for the tracks that follow them.
type movie struct {
	timescale int64
	// editsOff says that ffmpeg 9 took the file for a fragmented one, and applies edits in another way than 5.1.
	editsOff bool
	chapters []int64
}

func (f *File) readMovie(moov box) error {
	var (
		m     movie
		notes []box
	)
	for b, err := range f.source.children(moov) {
		if err != nil {
			return err
		}
		switch b.name {
		case "mvex":
			return unsupported("it is fragmented")
		case "cmov":
			return unsupported("its header is compressed")
		case "mvhd":
			m.timescale, err = f.source.afterDates(b)
		case "udta", "meta":
			notes = append(notes, b)
		case "trak":
			err = f.addTrack(b, &m, notes)
			notes = nil
		}
		if err != nil {
			return err
		}
	}
	for _, t := range f.tracks {
		t.chapters = slices.Contains(m.chapters, t.id)
	}
	return nil
}
