package ffmpeg

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/cue"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// dump is ffprobe's listing of some streams with their bytes.
type dump struct {
	Streams []struct {
		Index     int
		TimeBase  media.Rational `json:"time_base"`
		Extradata hexDump
	}
	Packets []struct {
		Stream   int `json:"stream_index"`
		PTS      *int64
		Duration int64
		Data     hexDump
		SideData []sideData `json:"side_data_list"`
	}
}

// hexDump is bytes that ffprobe prints sixteen to a line, between their offset and their characters.
type hexDump []byte

func (h *hexDump) UnmarshalText(text []byte) (err error) {
	const from, to = 10, 50
	for line := range bytes.Lines(text) {
		if len(line) >= to && err == nil {
			*h, err = hex.AppendDecode(*h, bytes.ReplaceAll(line[from:to], []byte(" "), nil))
		}
	}
	return err
}

func (t Tool) dumpCommand(in Input, streams, entries string) Command {
	options := []string{"-v", "error", "-of", "json=compact=1", "-select_streams", streams, "-show_data", "-show_entries", entries}
	return t.ffprobe(options, probedInput(in.Source, in.Path))
}

func readDump(ctx context.Context, runner Runner, c Command) (d dump, _ error) {
	var report bytes.Buffer
	if err := c.Run(ctx, runner, &report); err != nil {
		return d, err
	}
	if err := json.Unmarshal(report.Bytes(), &d); err != nil {
		return d, fmt.Errorf("cannot read ffprobe's report: %w", err)
	}
	return d, nil
}

// nameSubtitles finds the WebVTT among the subtitles that ffprobe has no name for.
func (t Tool) nameSubtitles(ctx context.Context, path string, source *media.Source) error {
	nameless := func(t media.Track) bool { return t.Kind == media.Subtitle && t.Codec == "" }
	if !strings.HasPrefix(source.Format, "matroska") || !slices.ContainsFunc(source.Tracks, nameless) {
		return nil
	}
	d, err := readDump(ctx, Anywhere, t.dumpCommand(Input{path, *source}, "s", "stream=index,extradata"))
	for _, s := range d.Streams {
		at := slices.IndexFunc(source.Tracks, func(t media.Track) bool { return t.Stream == s.Index && nameless(t) })
		if at >= 0 && bytes.HasPrefix(bytes.TrimPrefix(s.Extradata, []byte("\ufeff")), []byte("WEBVTT")) {
			source.Tracks[at].Codec = media.MatroskaWebVTT
		}
	}
	return err
}

const cueEntries = "stream=index,time_base,extradata:packet=stream_index,pts,duration,data:packet_side_data=side_data_type"

// SubtitleCommands are those that ReadSubtitles starts with. ffprobe takes one stream or all of a kind, so one
// reading serves all, unless pictures are among them, which would be hundreds of megabytes of digits.
func (t Tool) SubtitleCommands(in Input, tracks []media.Track) (commands []Command) {
	pictures := slices.ContainsFunc(in.Source.Tracks, func(t media.Track) bool { return t.Kind == media.Subtitle && !t.Worded() })
	if len(tracks) > 1 && !pictures {
		return []Command{t.dumpCommand(in, "s", cueEntries)}
	}
	for _, track := range tracks {
		commands = append(commands, t.dumpCommand(in, strconv.Itoa(track.Stream), cueEntries))
	}
	return commands
}

// ReadSubtitles gives the cues of each of some Worded tracks, or of one subtitle file, on the source's clock.
// With a trim, it may leave out some that lie outside.
func (t Tool) ReadSubtitles(ctx context.Context, runner Runner, in Input, tracks []media.Track, trim *plan.Trim) (read []cue.Track, err error) {
	var all dump
	from := in.Source.Start
	if len(tracks) > 0 && excerpted(in, tracks[0], trim) {
		from = t.textLead(ctx, in, cmp.Or(trim, &plan.Trim{From: from}).From, tracks...)
		all, err = t.dumpExcerpt(ctx, runner, t.excerpt(in, tracks, from, trim), tracks)
	} else {
		trim = nil
		all, err = readDumps(ctx, runner, t.SubtitleCommands(in, tracks))
	}
	if err != nil {
		return nil, err
	}
	for _, track := range tracks {
		header, packets, annotated := all.stream(track.Stream)
		if added := track.Codec == media.MatroskaWebVTT; annotated && (added || track.Codec == "webvtt") {
			alone := t.excerpt(in, []media.Track{track}, from, trim)
			if err := addCueSettings(ctx, runner, alone, in.Source.Number(track.Stream), added, packets); err != nil {
				return nil, err
			}
		}
		read = append(read, cue.Parse(track.Codec, header, packets))
	}
	return read, nil
}

// excerpted reports whether ffmpeg copies a track's cues for ffprobe to list. MP4 has a table of where its cues lie.
// In Matroska they lie among the video, and ffprobe would seek by one track's index alone.
func excerpted(in Input, track media.Track, trim *plan.Trim) bool {
	return track.File != "" || trim != nil && strings.HasPrefix(in.Source.Format, "matroska")
}

func readDumps(ctx context.Context, runner Runner, commands []Command) (all dump, _ error) {
	for _, command := range commands {
		d, err := readDump(ctx, runner, command)
		if err != nil {
			return all, err
		}
		all.Streams, all.Packets = append(all.Streams, d.Streams...), append(all.Packets, d.Packets...)
	}
	return all, nil
}

// dumpExcerpt lists what an excerpt of some tracks holds, by their numbers in the source.
func (t Tool) dumpExcerpt(ctx context.Context, runner Runner, excerpt Command, tracks []media.Track) (d dump, err error) {
	var copied bytes.Buffer
	if err := excerpt.Run(ctx, runner, &copied); err != nil || len(matroskaBlocks(copied.Bytes())) == 0 {
		return d, err
	}
	list := t.ffprobe([]string{"-v", "error", "-of", "json=compact=1", "-show_data", "-show_entries", cueEntries}, excerptInput)
	list.Stdin = &copied
	d, err = readDump(ctx, runner, list)
	for i, s := range d.Streams {
		d.Streams[i].Index = tracks[s.Index].Stream
	}
	for i, p := range d.Packets {
		d.Packets[i].Stream = tracks[p.Stream].Stream
	}
	return d, err
}

// stream also reports whether any packet has side data, whose bytes ffprobe does not print.
func (d dump) stream(index int) (header []byte, packets []cue.Packet, annotated bool) {
	var base media.Rational
	for _, s := range d.Streams {
		if s.Index == index {
			base, header = s.TimeBase, s.Extradata
		}
	}
	for _, p := range d.Packets {
		if p.Stream == index && p.PTS != nil && base.Known() {
			packets = append(packets, cue.Packet{Start: base.Duration(*p.PTS), Duration: base.Duration(p.Duration), Data: p.Data})
			annotated = annotated || len(p.SideData) > 0
		}
	}
	return header, packets, annotated
}

// TextInput is what a job's subtitles are read from.
func (j Job) TextInput() Input { return Input{j.rest(), j.Plan.Source} }

// textInput opens a Text track in the store, for the join to copy. Its format is named, since a file of no cues shows none.
func (j Job) textInput(t plan.Track) []string {
	format := map[string]string{"subrip": "srt", "webvtt": "webvtt", "mov_text": "mov"}[t.Convert]
	return []string{"-f", format, "-i", fileURL(j.Plan.TrackKey(t))}
}
