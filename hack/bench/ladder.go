package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment"
	"headroom/internal/lab/experiment/footage"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
)

// Ladder is all rounds of one source's four rungs, at one preset of x264.
type Ladder struct {
	Source string        `json:"source"`
	Preset string        `json:"preset"`
	Rungs  string        `json:"rungs"`
	Rounds []LadderRound `json:"rounds"`
	// The sizes are of all that was written, by Headroom and by the one ffmpeg.
	HeadroomBytes int64 `json:"headroom_bytes"`
	TogetherBytes int64 `json:"together_bytes"`
}

// LadderRound has the seconds of Headroom, of one ffmpeg for each rung, and of one ffmpeg for all.
type LadderRound struct {
	Headroom float64 `json:"headroom_seconds"`
	Apart    float64 `json:"apart_seconds"`
	Together float64 `json:"together_seconds"`
}

// Ladder has every arm write HLS with the same sizes, CRF, caps and keyframes, and the first audio track once, as stereo AAC.
func (b *Bench) Ladder(ctx context.Context, path, preset string, rounds int) (Ladder, error) {
	l := Ladder{Source: filepath.Base(path), Preset: preset}
	source, err := footage.Read(ctx, b.Tool, path)
	if err != nil {
		return l, err
	}
	video, s := source.Source.Video, Setting{Codec: codec.H264, Preset: preset}
	side, fps := video.Picture().Side()&^1, float64(len(source.Index.Frames))/source.Length.Seconds()
	heights := append([]int{side}, slices.DeleteFunc([]int{1080, 720, 480, 360, 240, 144, 96}, func(h int) bool { return 100*h > 85*side })...)
	if len(heights) < 4 {
		return l, fmt.Errorf("%s is too small for four rungs; give a SRC of 360p or more", path)
	}
	dir, keyint := filepath.Join(b.Dir, "ladder"), strconv.Itoa(int(2*fps+0.5))
	flags, sound := []string{"--keyint", keyint, "--crf", "23", "--audio-codec", "aac", "--audio-channels", "2", "--subtitles", "none"}, []string(nil)
	if at := slices.IndexFunc(source.Source.Tracks, func(t media.Track) bool { return t.Kind == media.Audio }); at >= 0 {
		stream := strconv.Itoa(source.Source.Tracks[at].Stream)
		flags, sound = append(flags, "--audio-tracks", stream), []string{"-map", "0:" + stream, "-c:a", "aac", "-ac", "2", "-ar", "48000", "-b:a", "128k"}
	}
	input := []string{"-i", "file:" + path}
	together, names := slices.Clone(input), []string(nil)
	var apart []ffmpeg.Command
	for _, height := range heights[:4] {
		size := video.Picture().ShrunkTo(height)
		output := func(arm string) []string {
			files := filepath.Join(dir, arm, strconv.Itoa(height))
			return slices.Concat([]string{"-map", "0:" + strconv.Itoa(video.Stream), "-vf", fmt.Sprintf("scale=%d:%d,format=yuv420p", size.Width, size.Height),
				"-fps_mode", "passthrough", "-c:v", s.Codec.Encoder, "-preset", preset, "-g", keyint, "-sc_threshold", "0"},
				s.Codec.RateArgs(codec.Rate{CRF: new(23.0), MaxBitrate: s.Codec.UsualCap(size.Width*size.Height, fps)}), sound,
				[]string{"-f", "hls", "-hls_time", "4", "-hls_playlist_type", "vod", "-hls_segment_type", "fmp4",
					"-hls_fmp4_init_filename", fmt.Sprint(height, "-init.mp4"), "-hls_segment_filename", files + "-%d.m4s", files + ".m3u8"})
		}
		apart, together = append(apart, b.FFmpeg(slices.Concat(input, output("apart"))...)), append(together, output("together")...)
		names, sound = append(names, strconv.Itoa(height)), nil
	}
	l.Rungs = strings.Join(names, ",")
	for round := range rounds {
		if err := os.RemoveAll(dir); err != nil {
			return l, err
		}
		for _, arm := range []string{"apart", "together"} {
			if err := os.MkdirAll(filepath.Join(dir, arm), 0o777); err != nil {
				return l, err
			}
		}
		seconds, err := experiment.Round(ctx, round, b.headroom(path, s, filepath.Join(dir, "headroom", "master.m3u8"), new(Usage), append(flags, "--ladder", l.Rungs)...),
			b.inTurn(apart...), b.inTurn(b.FFmpeg(together...)))
		if err != nil {
			return l, err
		}
		fmt.Fprintf(b.Log, "%s, ladder %s, %s: Headroom %.1f s, an ffmpeg a rung %.1f s, one ffmpeg %.1f s\n", l.Source, l.Rungs, preset, seconds[0], seconds[1], seconds[2])
		l.Rounds = append(l.Rounds, LadderRound{seconds[0], seconds[1], seconds[2]})
	}
	l.HeadroomBytes, l.TogetherBytes = bytesOf(filepath.Join(dir, "headroom", "*", "*")), bytesOf(filepath.Join(dir, "together", "*"))
	return l, nil
}

func bytesOf(pattern string) (bytes int64) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

func printLadders(w io.Writer, ladders []Ladder) {
	t := newTable("Source", "Rungs", "x264", "Against an ffmpeg a rung", "Against one ffmpeg", "Size against one ffmpeg")
	for _, l := range ladders {
		t.AppendRow(table.Row{l.Source, l.Rungs, l.Preset, over(l.Rounds, func(r LadderRound) float64 { return r.Apart / r.Headroom }),
			over(l.Rounds, func(r LadderRound) float64 { return r.Together / r.Headroom }), fmt.Sprintf("%+.1f%%", 100*(float64(l.HeadroomBytes)/float64(l.TogetherBytes)-1))})
	}
	if len(ladders) > 0 {
		fmt.Fprintf(w, "\n%s\n", t.RenderMarkdown())
	}
}
