package ffmpeg

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"headroom/internal/storage/relay"
	"headroom/internal/video/media"
)

// formats are the demuxers that may open a source. None of them follows a file to another, or to the
// network, as those for playlists and concat lists do even while a file is only being probed.
const formats = "mov,matroska,mpegts,mpeg,avi,flv,live_flv,asf,ogg,mxf,nut,dv,rm,wtv,ivf,yuv4mpegpipe,gif,apng,swf,dhav,gxf,lxf," +
	"nsv,nuv,pva,ty,bink,smk,roq,flic,h261,h263,h264,hevc,vvc,m4v,mpegvideo,vc1,av1,obu,mjpeg,dirac,dnxhd"

// header is ffprobe's description of a file.
type header struct {
	Streams  []probeStream
	Programs []programme
	Chapters []struct {
		Start string `json:"start_time"`
		End   string `json:"end_time"`
		Tags  struct{ Title string }
	}
	Format struct {
		Name     string `json:"format_name"`
		Start    string `json:"start_time"`
		Duration string `json:"duration"`
		Tags     map[string]string
	}
}

var refusedFormat = regexp.MustCompile(`\[([\w,]+)\] Format not on whitelist`)

func (t Tool) readHeader(ctx context.Context, path string, options ...string) (*header, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		if t.gate.await(ctx) && t.outlasts(ctx, t.StallTimeout) {
			cancel(&Error{"ffprobe", fmt.Sprintf("it could not read the header in %s; check the file and its disk, or raise `timeout`", t.StallTimeout), Hung})
		}
	}()
	var report bytes.Buffer
	err := t.reading(path, []string{"-v", "error", "-of", "json=compact=1", "-show_format", "-show_streams", "-show_chapters", "-show_programs"}, options).Run(ctx, Anywhere, &report)
	if failure := new(Error); errors.As(err, &failure) && failure.Cause != Hung {
		url, _ := relay.URL(path)
		return nil, unreadable(strings.NewReplacer(fileURL(path)+": ", "", url+": ", "").Replace(failure.Words))
	} else if err != nil {
		return nil, err
	}
	return parseHeader(report.Bytes())
}

func parseHeader(report []byte) (*header, error) {
	var h header
	if err := json.Unmarshal(report, &h); err != nil {
		return nil, fmt.Errorf("cannot read ffprobe's report: %w", err)
	}
	if len(h.Streams) > media.MaxStreams {
		return nil, errTooManyStreams
	}
	for _, s := range h.Streams {
		if s.kind() == media.OtherVideo && max(s.Width, s.Height) > media.MaxSide {
			return nil, fmt.Errorf("its video is %dx%d, and the limit is %d a side; scale it down with ffmpeg first", s.Width, s.Height, media.MaxSide)
		}
	}
	// Other formats state no duration, and ffprobe's guess at one can be far out.
	if stated, _ := time.ParseDuration(h.Format.Duration + "s"); stated > media.MaxDuration && h.iso() {
		return nil, errTooLong
	}
	return &h, nil
}

var (
	errTooManyStreams = fmt.Errorf("it has more than %d streams, which is the limit; copy those you need to another file with ffmpeg -map", media.MaxStreams)
	errTooLong        = fmt.Errorf("it is longer than the limit of %.0f hours or %d million frames; split it with ffmpeg -f segment -c copy",
		media.MaxDuration.Hours(), media.MaxFrames/1_000_000)
)

// ErrNoVideo is the error for a file that holds other streams only.
var ErrNoVideo = errors.New("not a video: it has no video stream")

func unreadable(words string) error {
	var name string
	if match := refusedFormat.FindStringSubmatch(words); match != nil {
		name = match[1]
	}
	switch {
	case strings.Contains(words, "max_streams"):
		return errTooManyStreams
	case strings.Contains(words, "moov atom not found"):
		return errors.New("not a video that ffmpeg can read (moov atom not found: an MP4 that was cut short has lost its index); get a whole copy")
	case name == "":
		return fmt.Errorf("not a video that ffmpeg can read (%s)", words)
	case slices.Contains([]string{"tty", "bin", "xbin", "adf", "idf"}, name):
		return errors.New("not a video: it is text")
	case name == "image2" || strings.HasSuffix(name, "_pipe"):
		return errors.New("not a video: it is a picture")
	case slices.Contains([]string{"hls", "dash", "concat", "imf", "sdp"}, name):
		return errors.New("not a video: it is a list of other files; join them first with ffmpeg -c copy")
	}
	return fmt.Errorf("not a video that Headroom reads: its format is %s; if it has video, copy it to .mkv with ffmpeg -c copy", name)
}

func (h *header) iso() bool { return strings.HasPrefix(h.Format.Name, "mov") }

// video picks the stream of this number, or else the largest moving picture that passes a test.
func (h *header) video(number *int, usable func(probeStream) bool) (*probeStream, error) {
	var best *probeStream
	for i, s := range h.Streams {
		if s.kind() == media.OtherVideo && usable(s) && (number == nil || s.Index == *number) &&
			(best == nil || s.Width*s.Height > best.Width*best.Height) {
			best = &h.Streams[i]
		}
	}
	switch {
	case best != nil:
		return best, nil
	case number != nil:
		return nil, fmt.Errorf("its stream %d is not a video; leave out `recipe.video.track`, or take a number that `dryRun` shows", *number)
	}
	return nil, ErrNoVideo
}

// source puts the header together with what the packets told.
func (h *header) source(main *probeStream, tallies map[int]*tally) (media.Source, error) {
	source := media.Source{Format: h.Format.Name, Chapters: len(h.Chapters), Video: main.video()}
	for i, chapter := range h.Chapters {
		start, _ := time.ParseDuration(chapter.Start + "s")
		end, _ := time.ParseDuration(chapter.End + "s")
		source.ChapterList = append(source.ChapterList, media.Chapter{Start: start, End: end, Title: chapter.Tags.Title})
		if chapter.Tags.Title == "" {
			source.Untitled = append(source.Untitled, i)
		}
	}
	source.Start, _ = time.ParseDuration(h.Format.Start + "s")
	if start, ok := h.programmeStart(main); ok {
		source.Start = start
	}
	source.TagValues = maps.Clone(h.Format.Tags)
	maps.DeleteFunc(source.TagValues, func(name, _ string) bool { return ownTags.MatchString(name) })
	source.Tags = slices.Sorted(maps.Keys(source.TagValues))
	if !main.known() {
		return source, fmt.Errorf("this ffmpeg cannot decode its %s video; check that it plays, or try a newer one with `ffmpeg`", cmp.Or(main.Codec, "unknown"))
	}
	for _, s := range h.Streams {
		if s.Index == main.Index {
			continue
		}
		track := media.Track{Stream: s.Index, Kind: s.kind(), Codec: s.Codec, Channels: s.Channels, Layout: s.Layout, SampleRate: s.SampleRate, Labels: s.labels()}
		track.Elsewhere = h.elsewhere(main, s.Index)
		// It is the decoder that sets the format of the samples.
		track.Undecodable = track.Kind == media.Audio && (s.Codec == "" || s.SampleFormat == "" || s.SampleFormat == "unknown")
		if t := tallies[s.Index]; t != nil && t.end != media.NoTimestamp && s.TimeBase.Known() {
			track.Packets, track.Bytes, track.End = t.packets, t.bytes, s.TimeBase.Duration(t.end)
			if track.Begin = source.Start; t.first != media.NoTimestamp {
				track.Begin = s.TimeBase.Duration(t.first)
			}
			if track.Kind == media.Audio {
				track.Early, track.Gaps = max(0, source.Start-track.Begin), t.gaps
			}
		}
		source.Tracks = append(source.Tracks, track)
	}
	for _, stream := range slices.Sorted(maps.Keys(tallies)) {
		if stream >= len(h.Streams) {
			source.Tracks = append(source.Tracks, media.Track{Stream: stream, Kind: media.Late, Codec: string(tallies[stream].kind)})
		}
	}
	return source, nil
}
