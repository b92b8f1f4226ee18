// Package footage makes the videos that measurements encode, and tells what one holds.
package footage

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"headroom/internal/encode/ffmpeg"
)

// Studio makes videos.
type Studio struct {
	Tool ffmpeg.Tool
	// Dir holds them, and Log is told of each.
	Dir string
	Log io.Writer
}

// texture is one layer of the generated shot's ground: random values, smoothly enlarged.
func texture(size, luma, chroma string) string {
	// Each plane needs a seed of its own, or the colour would follow the brightness.
	noise := func(seed int) string { return fmt.Sprintf("mod(abs(sin(X*12.9898+Y*78.233+%d))*43758.5453,1)", seed) }
	return fmt.Sprintf("nullsrc=s=%s:r=25:d=0.04,format=yuv444p,geq='128+%[2]s*(%[4]s-0.5)':'128+%[3]s*(%[5]s-0.5)':'128+%[3]s*(%[6]s-0.5)',"+
		"scale=2880:1620:flags=bicubic", size, luma, chroma, noise(1), noise(2), noise(3))
}

// Shot writes 16:9 video, up to 1080 lines high, with no cut in it, unless it is there already: a camera drifts and rolls
// over a textured ground, and a test card moves across. No keyframe is free in it.
func (s Studio) Shot(ctx context.Context, height int, length time.Duration) (string, error) {
	width := height * 16 / 9
	graph := texture("36x20", "150", "70") + "[coarse];" + texture("144x81", "50", "10") + "[middle];" + texture("576x324", "20", "0") + "[fine];" +
		"[coarse][middle]blend=all_mode=grainmerge[ground];[ground][fine]blend=all_mode=grainmerge,format=yuv420p,loop=-1:1,setpts=N/25/TB," +
		fmt.Sprintf("crop=%d:%d:x='740+700*sin(t/9)':y='360+340*cos(t/7)',", width+120, height+180) +
		fmt.Sprintf("rotate='0.1*sin(t/5)':ow=%d:oh=%d[camera];", width, height) +
		"testsrc2=s=256x144:r=25[card];[camera][card]overlay=x='(W-w)*(0.5+0.47*sin(t/2))':y='(H-h)*(0.5+0.45*cos(t/3))',setsar=1"
	seconds := strconv.Itoa(int(length.Seconds()))
	return s.Derive(ctx, fmt.Sprintf("shot-%dp-%ss.mp4", height, seconds), "-filter_complex", graph, "-f", "lavfi", "-i", "sine=440:r=48000", "-t", seconds, "-r", "25",
		"-c:v", "libx264", "-preset", "veryfast", "-crf", "18", "-x264-params", "scenecut=0", "-c:a", "aac")
}

// Mixed writes 480x270 video of shots from three to five seconds long, unless it is there already: one from each of a directory's
// videos that is large and long enough, and some generated ones from flat to noisy.
func (s Studio) Mixed(ctx context.Context, dir string) (string, error) {
	var args, shots []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if probed, err := s.Tool.Probe(ctx, path); err == nil && probed.Retiming == nil && len(probed.Index.Frames) >= 75 {
			v, frames := probed.Source.Video, probed.Index.Frames
			if v.Height >= 240 && v.TimeBase.Duration(frames[len(frames)-1].PTS-frames[0].PTS) >= 3*time.Second {
				args, shots = append(args, "-t", "6", "-i", "file:"+path), append(shots, fmt.Sprintf("[%d:%d]setpts=PTS-STARTPTS", len(shots), v.Stream))
			}
		}
	}
	const size = "=s=480x270:r=25"
	ground := texture("144x81", "120", "40") + ",loop=-1:1,setpts=N/25/TB,"
	shots = append(shots, "testsrc2"+size, "mandelbrot"+size, "testsrc"+size+",noise=alls=4:allf=t", "life"+size+":seed=1:mold=10,gblur=sigma=2",
		ground+"crop=960:540:x=n*4:y=n", ground+"crop=1920:1080:x=n*9,noise=alls=12:allf=t", ground+"crop=640:360,rotate=t/4")
	var graph, labels string
	for i, shot := range shots {
		graph += fmt.Sprintf("%s,fps=25,trim=end_frame=%d,scale=480:270:out_range=tv,setsar=1,format=yuv420p[shot%d];", shot, 75+i*29%53, i)
		labels += fmt.Sprintf("[shot%d]", i)
	}
	return s.Derive(ctx, fmt.Sprintf("mixed-%d-shots.mp4", len(shots)), append(args, "-filter_complex", fmt.Sprintf("%s%sconcat=%d,setpts=N/25/TB", graph, labels, len(shots)),
		"-an", "-sn", "-map_chapters", "-1", "-r", "25", "-c:v", "libx264", "-preset", "veryfast", "-crf", "10")...)
}

// Looped repeats a source, without encoding, until it lasts at least a length.
func (s Studio) Looped(ctx context.Context, source string, length time.Duration) (string, error) {
	facts, err := Read(ctx, s.Tool, source)
	if err != nil {
		return "", err
	}
	times := int(math.Ceil(length.Seconds()/facts.Length.Seconds() - 0.001))
	if times <= 1 {
		return source, nil
	}
	name, extension := filepath.Base(source), filepath.Ext(source)
	name = fmt.Sprintf("%s-x%d%s", strings.TrimSuffix(name, extension), times, extension)
	_ = os.Remove(filepath.Join(s.Dir, name)) // it may be of another source with that name, and is quickly made
	return s.Derive(ctx, name, "-stream_loop", strconv.Itoa(times-1), "-i", "file:"+source, "-c", "copy")
}

// Derive makes a file in the studio's directory, unless an earlier run has.
func (s Studio) Derive(ctx context.Context, name string, args ...string) (string, error) {
	path, draft := filepath.Join(s.Dir, name), filepath.Join(s.Dir, "draft-"+name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	fmt.Fprintf(s.Log, "Making %s\n", path)
	if err := s.FFmpeg(append(args, "file:"+draft)...).Run(ctx, ffmpeg.Anywhere, nil); err != nil {
		return "", err
	}
	return path, os.Rename(draft, path)
}

// FFmpeg is a command that says nothing but its errors.
func (s Studio) FFmpeg(args ...string) ffmpeg.Command {
	return ffmpeg.Command{Program: s.Tool.FFmpeg, Args: append([]string{"-nostdin", "-hide_banner", "-v", "error", "-y"}, args...)}
}
