package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"
)

// scene is so many seconds of one of the realClips.
type scene struct {
	file           string
	start, seconds float64
}

// Cut joins scenes into a clip of 16:9 at 24 frames a second, without audio, as a camera or an editor would save it.
func (b *Bench) Cut(ctx context.Context, name string, height int, scenes ...scene) (string, error) {
	var args []string
	var graph, labels string
	for i, s := range scenes {
		args = append(args, "-stream_loop", "2", "-i", "file:"+filepath.Join(*clips, s.file))
		graph += fmt.Sprintf("[%d:v]fps=24,trim=start=%g:duration=%g,setpts=PTS-STARTPTS,scale=%d:%d,setsar=1,format=yuv420p[s%[1]d];", i, s.start, s.seconds, height*16/9, height)
		labels += fmt.Sprintf("[s%d]", i)
	}
	return b.Derive(ctx, name, append(args, "-filter_complex", fmt.Sprintf("%s%sconcat=%d", graph, labels, len(scenes)),
		"-an", "-r", "24", "-c:v", "libx264", "-preset", "veryfast", "-crf", "16")...)
}

// scenes is live action in four scenes, from an easy pan to a battle.
func scenes(length time.Duration) func(context.Context, *Bench) ([]string, error) {
	return func(ctx context.Context, b *Bench) ([]string, error) {
		part := length.Seconds() / 4
		return one(b.Cut(ctx, fmt.Sprintf("scenes-%dp-%.0fs.mp4", *height, length.Seconds()), *height,
			scene{realClips[4], 0, part}, scene{realClips[0], 0, part}, scene{realClips[5], 0, part}, scene{realClips[3], 34, part}))
	}
}

// presetSources are the scenes, a clip with an easy half and a hard one, and ten minutes of small frames.
func presetSources(ctx context.Context, b *Bench) ([]string, error) {
	paths, err := scenes(24*time.Second)(ctx, b)
	if err != nil {
		return nil, err
	}
	halves, err := b.Cut(ctx, fmt.Sprintf("halves-%dp-20s.mp4", *height), *height, scene{realClips[2], 0, 10}, scene{realClips[3], 32, 10})
	if err != nil {
		return nil, err
	}
	minute, err := b.Cut(ctx, "film-180p.mp4", 180, scene{realClips[3], 0, 60})
	if err != nil {
		return nil, err
	}
	long, err := b.Looped(ctx, minute, 10*time.Minute)
	return append(paths, halves, long), err
}

// realSources are read as they are, but for the film, of which the first half minute is taken, and the smallest
// clips, which are looped: ffmpeg is through them in two seconds, and the part "short" is for such jobs. The scenes come last.
func realSources(ctx context.Context, b *Bench) (paths []string, err error) {
	for _, name := range realClips {
		paths = append(paths, filepath.Join(*clips, name))
	}
	paths[3], err = b.Derive(ctx, "tears-of-steel-30s.webm", "-i", "file:"+paths[3], "-t", "30", "-c", "copy")
	for _, small := range []int{6, 9, 10} {
		if err == nil {
			paths[small], err = b.Looped(ctx, paths[small], 15*time.Second)
		}
	}
	if err != nil {
		return nil, err
	}
	joined, err := scenes(24*time.Second)(ctx, b)
	return append(paths, joined...), err
}
