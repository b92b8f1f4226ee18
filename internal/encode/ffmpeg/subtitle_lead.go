package ffmpeg

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// subtitleLead is longer than a line of dialogue stays up, or a broadcast lets a picture.
const subtitleLead = time.Minute

// SubtitleLead is how far back what is on the screen at the start of a trim began, on the file's clock.
type SubtitleLead struct {
	// Seek is where to read from. Since is the time of the first packet of pictures that is needed, or else the start of the trim.
	Seek, Since time.Duration
}

// FindSubtitleLead reads what lies before a trim, as far as it has to.
func (t Tool) FindSubtitleLead(ctx context.Context, runner Runner, in Input, track media.Track, trim plan.Trim) (SubtitleLead, error) {
	lead := SubtitleLead{Since: trim.From}
	if track.Worded() {
		lead.Seek = t.textLead(ctx, in, trim.From, track)
		return lead, nil
	}
	lead.Seek = trim.From - subtitleLead
	var before, report bytes.Buffer
	err := t.excerpt(in, []media.Track{track}, lead.Seek, &plan.Trim{To: trim.From}).Run(ctx, runner, &before)
	if err != nil || len(matroskaBlocks(before.Bytes())) == 0 {
		return lead, err
	}
	decode := t.ffprobe([]string{"-v", "error", "-of", "json", "-show_frames"}, excerptInput)
	if decode.Stdin = &before; decode.Run(ctx, runner, &report) != nil { // what cannot be decoded is not shown
		return lead, context.Cause(ctx)
	}
	var decoded struct {
		Frames []struct {
			Micros   int64 `json:"pts"`
			Millis   int64 `json:"end_display_time"`
			Pictures int   `json:"num_rects"`
		}
	}
	if err := json.Unmarshal(report.Bytes(), &decoded); err != nil {
		return lead, fmt.Errorf("cannot read ffprobe's report: %w", err)
	}
	// A picture may build on those before it, back to the last empty screen. On a DVD each stands alone.
	for _, f := range slices.Backward(decoded.Frames) {
		at, stays := time.Duration(f.Micros)*time.Microsecond, time.Duration(f.Millis)*time.Millisecond
		if f.Pictures == 0 || stays > 0 && at+stays <= lead.Since || track.Codec == dvdSubtitles && lead.Since < trim.From {
			break
		}
		lead.Since = min(lead.Since, at)
	}
	lead.Seek = lead.Since - audioLead
	return lead, nil
}

// excerpt is the command that copies some subtitles, from about a time to the end of a trim, to Matroska on standard output.
func (t Tool) excerpt(in Input, tracks []media.Track, from time.Duration, trim *plan.Trim) Command {
	var codecs []string
	for _, track := range tracks {
		if track.Codec == media.MatroskaWebVTT {
			codecs = append(codecs, "-c:"+strconv.Itoa(track.Stream), "text") // the muxer takes no track without a codec
		}
	}
	open, stdin := openTracks(in, tracks, from, 0)
	c := t.ffmpeg(quiet, codecs, open, upTo(trim, 0), []string{"-map_chapters", "-1", "-c", "copy", "-copyinkf", "-f", "matroska", "pipe:1"})
	c.Stdin = stdin
	return c
}

var excerptInput = []string{"-f", "matroska", "-i", "pipe:0"}

// textLead is a time from which to read, so as to miss no cue of some tracks that is shown at a later one. A sign can
// stay for a whole film, and only Matroska's index tells of that. Without it, they are read from the start.
func (t Tool) textLead(ctx context.Context, in Input, at time.Duration, tracks ...media.Track) time.Duration {
	if !strings.HasPrefix(in.Source.Format, "matroska") || tracks[0].File != "" || at-subtitleLead <= in.Source.Start {
		return in.Source.Start
	}
	file, size, done, err := t.open(ctx, in.Path)
	if err != nil {
		return in.Source.Start
	}
	defer done() //nolint:errcheck // it was only read
	index := readCueIndex(io.NewSectionReader(file, 0, size), at)
	texts := slices.DeleteFunc(slices.Clone(in.Source.Tracks), func(t media.Track) bool { return !t.Worded() })
	// Of the cues that start together, as the layers of a script do, ffmpeg indexes only the first.
	if len(index.tracks) < len(texts) || index.byFFmpeg && slices.ContainsFunc(tracks, func(t media.Track) bool { return plan.Track{Track: t}.Scripted() }) {
		return in.Source.Start
	}
	return min(index.earliest, at-subtitleLead)
}

// cueIndex is what a Matroska file's index says of the blocks that have a duration, which are those of subtitles.
type cueIndex struct {
	tracks map[uint64]bool
	// earliest is the start of the first that is still shown at some time.
	earliest time.Duration
	byFFmpeg bool
}

func readCueIndex(file *io.SectionReader, at time.Duration) cueIndex {
	const (
		seekHead, seek, seekID, seekPosition, info, timestampScale, muxingApp = 0x014d9b74, 0x0dbb, 0x13ab, 0x13ac, 0x0549a966, 0x0ad7b1, 0x0d80
		cues, cuePoint, cueTime, cueTrackPositions, cueTrack, cueDuration     = 0x0c53bb6b, 0x3b, 0x33, 0x37, 0x77, 0x32
		head, mostIndex, longestHeader                                        = 64 << 10, 64 << 20, 12
	)
	read := func(from, size int64) []byte {
		data, _ := io.ReadAll(io.NewSectionReader(file, from, size)) // what is missing leaves the index short of tracks
		return data
	}
	index, scale := cueIndex{tracks: map[uint64]bool{}, earliest: math.MaxInt64}, time.Millisecond
	start, base, position, sought := read(0, head), 0, int64(0), false
	for name, contents := range matroskaElements(start, matroskaSegment, seekHead, seek, info) {
		switch name {
		case matroskaSegment:
			base = cap(start) - cap(contents)
		case seekID:
			sought = unsigned(contents) == 1<<28|cues
		case seekPosition:
			if sought {
				position = int64(base) + int64(unsigned(contents))
			}
		case timestampScale:
			scale = time.Duration(unsigned(contents))
		case muxingApp:
			index.byFFmpeg = bytes.HasPrefix(contents, []byte("Lavf"))
		}
	}
	if position <= 0 {
		return index
	}
	name, rest := matroskaNumber(read(position, longestHeader))
	size, _ := matroskaNumber(rest)
	if name != cues || size > mostIndex {
		return index
	}
	var from time.Duration
	var track uint64
	for name, contents := range matroskaElements(read(position, longestHeader+int64(size)), cues, cuePoint, cueTrackPositions) {
		switch name {
		case cueTime:
			from = time.Duration(unsigned(contents)) * scale
		case cueTrack:
			track = unsigned(contents)
		case cueDuration:
			if index.tracks[track] = true; from+time.Duration(unsigned(contents))*scale > at {
				index.earliest = min(index.earliest, from)
			}
		}
	}
	return index
}

func unsigned(data []byte) (n uint64) {
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	return n
}

const dvdSubtitles = "dvd_subtitle"

// FinishSubtitles completes a file that CutSubtitles wrote, whose first subtitle had been up for some time.
func FinishSubtitles(path string, track media.Track, shown time.Duration) error {
	const emptyCluster = "\x1f\x43\xb6\x75\x83\xe7\x81\x00"
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if blocks := matroskaBlocks(file); len(blocks) == 0 { // ffmpeg cannot open a file without a cluster
		file = append(file, emptyCluster...)
	} else if track.Codec == dvdSubtitles && shown > 0 && len(blocks[0].data) >= 4 {
		shortenSPU(blocks[0].data, shown)
	}
	return os.WriteFile(path, file, 0o666)
}

// shortenSPU takes a time off the timer that a DVD's subtitle holds, which players go by.
// Each of its control sequences starts with its delay, and the offset of the next. The last points to itself.
func shortenSPU(unit []byte, by time.Duration) {
	ticks := int(by * 90000 / 1024 / time.Second)
	for last, at := 0, int(binary.BigEndian.Uint16(unit[2:])); at > last && at+4 <= len(unit); last, at = at, int(binary.BigEndian.Uint16(unit[at+2:])) {
		if delay := int(binary.BigEndian.Uint16(unit[at:])); delay > 0 {
			binary.BigEndian.PutUint16(unit[at:], uint16(max(1, delay-ticks)))
		}
	}
}
