// Package footage makes the videos that measurements encode, and tells what one holds.
package footage

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"headroom/internal/encode/ffmpeg"
)

// Generator makes videos.
type Generator struct {
	Tool ffmpeg.Tool
	// Dir holds them, and Log is told of each.
	Dir string
	Log io.Writer
}

// Texture is one layer of the generated shot's ground: random values, smoothly enlarged.
func Texture(size, luma, chroma string) string {
	// Each plane needs a seed of its own, or the colour would follow the brightness.
	noise := func(seed int) string { return fmt.Sprintf("mod(abs(sin(X*12.9898+Y*78.233+%d))*43758.5453,1)", seed) }
	return fmt.Sprintf("nullsrc=s=%s:r=25:d=0.04,format=yuv444p,geq='128+%[2]s*(%[4]s-0.5)':'128+%[3]s*(%[5]s-0.5)':'128+%[3]s*(%[6]s-0.5)',"+
		"scale=2880:1620:flags=bicubic", size, luma, chroma, noise(1), noise(2), noise(3))
}

// Shot writes 16:9 video, up to 1080 lines high, with no cut in it, unless it is there already: a camera drifts and rolls
// over a textured ground, and a test card moves across. No keyframe is free in it.
func (s Generator) Shot(ctx context.Context, height int, length time.Duration) (string, error) {
	width := height * 16 / 9
	graph := Texture("36x20", "150", "70") + "[coarse];" + Texture("144x81", "50", "10") + "[middle];" + Texture("576x324", "20", "0") + "[fine];" +
		"[coarse][middle]blend=all_mode=grainmerge[ground];[ground][fine]blend=all_mode=grainmerge,format=yuv420p,loop=-1:1,setpts=N/25/TB," +
		fmt.Sprintf("crop=%d:%d:x='740+700*sin(t/9)':y='360+340*cos(t/7)',", width+120, height+180) +
		fmt.Sprintf("rotate='0.1*sin(t/5)':ow=%d:oh=%d[camera];", width, height) +
		"testsrc2=s=256x144:r=25[card];[camera][card]overlay=x='(W-w)*(0.5+0.47*sin(t/2))':y='(H-h)*(0.5+0.45*cos(t/3))',setsar=1"
	seconds := strconv.Itoa(int(length.Seconds()))
	return s.Derive(ctx, fmt.Sprintf("shot-%dp-%ss.mp4", height, seconds), "-filter_complex", graph, "-f", "lavfi", "-i", "sine=440:r=48000", "-t", seconds, "-r", "25",
		"-c:v", "libx264", "-preset", "veryfast", "-crf", "18", "-x264-params", "scenecut=0", "-c:a", "aac")
}

// Derive makes a file in the generator's directory, unless an earlier run has.
func (s Generator) Derive(ctx context.Context, name string, args ...string) (string, error) {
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
func (s Generator) FFmpeg(args ...string) ffmpeg.Command {
	return ffmpeg.Command{Program: s.Tool.FFmpeg, Args: append([]string{"-nostdin", "-hide_banner", "-v", "error", "-y"}, args...)}
}
