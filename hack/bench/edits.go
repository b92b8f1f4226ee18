package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"headroom/internal/lab/experiment"
	"headroom/internal/video/codec"
)

// edit is one job, as each program is asked for it. DIR stands for the directory of the run.
type edit struct {
	name string
	// made are the options that derive its source from the scenes, where it needs one of its own.
	made string
	// flags are Headroom's. input and output are ffmpeg's, and first is a run that it needs before.
	flags, input, output, first string
}

const interlacing = " -flags +ildct+ilme -c:v mpeg2video -q:v 2"

// ffmpeg is told the crop that Headroom has to find, and measures the loudness with its quickest filter.
var edits = []edit{
	{name: "no edit"},
	{name: "trim", made: "loop", flags: "--start 100.5 --duration 20", input: "-ss 100.5 -t 20"},
	{name: "60 to 30", made: "-vf framerate=60 -preset veryfast -crf 16", flags: "--fps 30", output: "-vf fps=30"},
	{name: "field rate", made: "-vf setpts=N/50/TB,tinterlace=interleave_top,setfield=tff -r 25" + interlacing, flags: "--field-rate", output: "-vf bwdif"},
	{
		name: "detelecine", made: "-vf setpts=N*1001/24000/TB,fps=24000/1001,telecine,setfield=tff" + interlacing, flags: "--detelecine",
		output: "-vf fieldmatch=combmatch=full,bwdif=mode=send_frame:deint=interlaced,decimate",
	},
	{name: "crop", made: "-vf pad=iw:ih+160:0:80 -preset veryfast -crf 16", flags: "--crop auto", output: "-vf crop=iw:ih-160:0:80"},
	{name: "burn subtitles", flags: "--burn-subtitles DIR/edits.srt", output: "-vf subtitles=DIR/edits.srt"},
	{
		name: "loudness", made: "-f lavfi -i anoisesrc=c=pink:seed=1:r=48000 -ac 2 -shortest -c:v copy -c:a flac", flags: "--loudness -16 --audio-codec aac",
		first: "-vn -af ebur128=peak=true:framelog=verbose -f null -", output: "-af volume=2dB -c:a aac",
	},
	{name: "sprites", flags: "--sprites", output: "-vf fps=1/2,scale=160:-2,tile=10x10 -c:v mjpeg file:DIR/sprites-%d.jpg"},
	{name: "two outputs", flags: "--output DIR/second.mp4", output: "-c:v libx264 -pix_fmt yuv420p file:DIR/second-plain.mp4"},
}

// editRaces time each edit against the same in ffmpeg, both at their defaults.
func editRaces(ctx context.Context, b *Bench, scenes clip, s Setting) (races []Race, _ error) {
	if s.Codec != codec.H264 {
		return nil, nil
	}
	var cues []byte
	for n := range 10 {
		cues = fmt.Appendf(cues, "%d\n00:00:%02d,000 --> 00:00:%02[2]d,900\nA line of dialogue, number %[1]d\n\n", n+1, 2*n)
	}
	if err := os.WriteFile(filepath.Join(b.Dir, "edits.srt"), cues, 0o666); err != nil {
		return nil, err
	}
	for _, e := range edits {
		r, err := b.Edit(ctx, scenes, e)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.name, err)
		}
		races = append(races, r)
	}
	return races, nil
}

// Edit races one.
func (b *Bench) Edit(ctx context.Context, scenes clip, e edit) (r Race, err error) {
	words := func(text string) []string {
		fields := strings.Fields(text)
		for i := range fields {
			fields[i] = strings.ReplaceAll(fields[i], "DIR", b.Dir)
		}
		return fields
	}
	source, s := clip{path: scenes.path}, Setting{Codec: codec.H264}
	if e.made == "loop" {
		source.path, err = b.Looped(ctx, scenes.path, 5*time.Minute)
	} else if e.made != "" {
		name := strings.ReplaceAll(e.name, " ", "-") + "-" + filepath.Base(scenes.path) + ".mkv"
		source.path, err = b.Derive(ctx, name, append([]string{"-i", "file:" + scenes.path}, words(e.made)...)...)
	}
	opened := slices.Concat(words(e.input), []string{"-i", "file:" + source.path})
	plain := entrant{"ffmpeg", func(output string) experiment.Arm {
		encode := b.FFmpeg(slices.Concat(opened, words(e.output), s.plainArgs(s.Codec.DefaultCRF), []string{"file:" + output})...)
		if e.first != "" {
			return b.inTurn(b.FFmpeg(slices.Concat(opened, words(e.first))...), encode)
		}
		return b.inTurn(encode)
	}}
	r = Race{Part: "edits", Source: e.name, Codec: s.Codec.Name}
	for round := 0; round < *rounds && err == nil; round++ {
		_, err = b.round(ctx, &r, source, "", b.ownEntrant("Headroom", source, s, words(e.flags)...), plain)
	}
	return r, err
}

// longFilm is half an hour of 1080p with audio, and a keyframe every 250 frames.
func longFilm(ctx context.Context, b *Bench) ([]string, error) {
	clip, err := b.Derive(ctx, "lake-250.mp4", "-i", "file:"+filepath.Join(*samples, "lake-1080p.mp4"), "-vf", "fps=25", "-frames:v", "250", "-t", "10",
		"-c:v", "libx264", "-preset", "veryfast", "-crf", "20", "-sc_threshold", "0", "-pix_fmt", "yuv420p", "-c:a", "aac")
	if err != nil {
		return nil, err
	}
	return one(b.Looped(ctx, clip, 30*time.Minute))
}

// cutRace times an exact cut of a minute against its encoding, by Headroom and by ffmpeg.
// Both ends lie halfway through a keyframe interval, which is the average case.
func cutRace(ctx context.Context, b *Bench, source clip, s Setting) ([]Race, error) {
	if s.Codec != codec.H264 {
		return nil, nil
	}
	mp4, minute := *b, []string{"--start", "905", "--duration", "60"}
	mp4.Container, s = "mp4", Setting{Codec: s.Codec}
	r := Race{Part: "cut", Source: filepath.Base(source.path), Codec: s.Codec.Name}
	for range *rounds {
		if _, err := mp4.round(ctx, &r, source, "", mp4.ownEntrant("copy", source, s, append(minute, "--codec", "copy")...),
			mp4.ownEntrant("Headroom", source, s, minute...), entrant{"ffmpeg", func(output string) experiment.Arm {
				return b.inTurn(b.FFmpeg(slices.Concat([]string{"-ss", "905", "-t", "60", "-i", "file:" + source.path, "-c:a", "copy"},
					s.plainArgs(s.Codec.DefaultCRF), []string{"file:" + output})...))
			}}); err != nil {
			return nil, err
		}
	}
	return []Race{r}, nil
}

func printCuts(w io.Writer, races []Race) {
	t := newTable("Source", "Seconds to cut", "Against Headroom's encode", "Against ffmpeg's")
	for _, r := range races {
		t.AppendRow(table.Row{r.Source, fmt.Sprintf("%.1f", over(r.laps("copy"), func(l Lap) float64 { return l.Seconds }).Mean), r.against("Headroom", "copy"), r.speed("copy")})
	}
	fmt.Fprintf(w, "\n%s\n", t.RenderMarkdown())
}
