package ffmpeg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/video/cue"
	"headroom/internal/video/media"
)

// ReadSubtitleFile gives a track that plan.SubtitleFile has described its Contents, and counts its packets.
// It reports whether it had to guess at the encoding of the text.
func (t Tool) ReadSubtitleFile(ctx context.Context, track *media.Track, file []byte) (guessed bool, _ error) {
	if track.Worded() {
		var text string
		text, guessed = cue.FileText(file)
		file = []byte(strings.TrimLeft(text, " \t\n"))
	}
	format := map[string]string{"subrip": "srt", "ass": "ass", "webvtt": "webvtt", "hdmv_pgs_subtitle": "sup"}[track.Codec]
	var packed strings.Builder
	pack := t.ffmpeg(quiet, []string{"-copyts", "-f", format, "-i", "pipe:0", "-map", "0", "-c", "copy", "-f", "matroska", "pipe:1"})
	pack.Stdin = bytes.NewReader(file)
	err := pack.Run(ctx, Anywhere, &packed)
	if failure := new(Error); err != nil && (!errors.As(err, &failure) || failure.Cause != Declined) {
		return guessed, err
	} else if err != nil || len(matroskaBlocks([]byte(packed.String()))) == 0 {
		return guessed, fmt.Errorf("%s holds no subtitles that can be read as .%s; check what is in it", track.File, strings.Replace(format, "webvtt", "vtt", 1))
	}
	track.Contents = packed.String()
	cues, err := t.Cues(ctx, Input{}, []media.Track{*track}, nil)
	track.Packets, track.Bytes = len(cues[0]), int64(packed.Len())
	for _, c := range cues[0] {
		track.End = max(track.End, c.At+c.Length)
	}
	return guessed, err
}

// openTracks gives the options that open and map some tracks from about a time, on the source's clock less an origin, and what
// to feed to the command. They are the source's own, or one subtitle file, which counts from the time that players show as zero.
func openTracks(in Input, tracks []media.Track, from, origin time.Duration) (args []string, stdin io.Reader) {
	if file := tracks[0]; file.File != "" {
		args = slices.Concat([]string{"-copyts", "-itsoffset", seconds(in.Source.Start - origin)}, excerptInput, []string{"-map", "0:0"})
		return args, strings.NewReader(file.Contents)
	}
	args = slices.Concat(seekTo(in.Source, from), timedInput(in.Source, in.Path, origin))
	for _, track := range tracks {
		args = append(args, "-map", "0:"+strconv.Itoa(track.Stream))
	}
	return args, nil
}
