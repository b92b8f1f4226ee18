package ffmpeg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strconv"
)

var vmafScore = regexp.MustCompile(`VMAF score: (\d+(?:\.\d+)?)`)

// VMAF scores every step-th frame of a file's video against raw frames of its size, which reference writes.
func (t Tool) VMAF(ctx context.Context, in Input, format string, step int, reference func(io.Writer) error) (float64, error) {
	video := in.Source.Video
	// The frames are paired by number, so that a container's rounding of times cannot pair the wrong ones.
	graph := fmt.Sprintf("[0:%d]format=%s,settb=1,setpts=N[made];[1:0]settb=1,setpts=N[given];[made][given]libvmaf=n_subsample=%d:n_threads=%d",
		video.Stream, format, step, runtime.GOMAXPROCS(0))
	score := t.Scoring().ffmpeg([]string{"-hide_banner", "-nostdin", "-nostats", "-v", "level+info"}, in.decoder(),
		[]string{"-f", "rawvideo", "-pixel_format", format, "-video_size", fmt.Sprintf("%dx%d", video.Width, video.Height), "-i", "pipe:0"},
		[]string{"-filter_complex", graph, "-an", "-sn", "-dn", "-fps_mode", "passthrough", "-f", "null", "-"})
	reader, writer, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	score.Stdin = reader
	written := make(chan error)
	go func() {
		err := reference(writer)
		_ = writer.Close()
		written <- err
	}()
	log, err := score.Log(ctx, Anywhere, nil)
	_ = reader.Close()
	if errReference := <-written; err == nil {
		err = errReference
	}
	if err != nil {
		return 0, err
	}
	match := vmafScore.FindStringSubmatch(log)
	if match == nil {
		return 0, errors.New("libvmaf gave no score")
	}
	return strconv.ParseFloat(match[1], 64)
}
