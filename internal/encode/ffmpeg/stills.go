package ffmpeg

import (
	"errors"
	"io"
	"mime/multipart"
	"os"
	"slices"

	"headroom/internal/video/plan"
)

const stillsBoundary = "headroom"

// WithStills adds an output to a command that decodes the frames of some stills, which writes them to a file for ReadStills.
func (j Job) WithStills(c Command, s plan.Stills, path string) Command {
	span, r, pick := j.Plan.Shooting(s)
	j.pickStills = pick
	// MJPEG takes no time base finer than 1/65535.
	c.Args = slices.Concat(c.Args, j.videoArgs(j.filters(span, r), "settb=1,setpts=N"), []string{
		"-map_metadata", "-1", "-map_chapters", "-1", "-fps_mode", "passthrough", "-enc_time_base", "1", "-c:v", "mjpeg", "-threads", "1",
		"-q:v", "2", "-color_range", "pc", "-flags", "+bitexact", "-f", "mpjpeg", "-boundary_tag", stillsBoundary, fileURL(path),
	})
	return c
}

// Stills is the command that decodes some stills and nothing else, from their attempt-th seek.
func (j Job) Stills(d plan.Decoding, attempt int, path string) Command {
	var skipping []string
	if d.Keyframes {
		skipping = []string{"-skip_frame", "nokey"}
	}
	return j.WithStills(j.Tool.ffmpeg(skipping, j.opening(plan.Task{Seeks: d.Seeks}, attempt, j.Plan.Threads)), d.Stills, path)
}

// SkipsFrames reports whether the source's decoder can leave out all but the keyframes.
func (j Job) SkipsFrames() bool {
	return slices.Contains([]string{"h264", "hevc", "mpeg2video", "mpeg4"}, j.Plan.Source.Video.Codec)
}

// ReadStills gives the JPEGs in a file, in order.
func ReadStills(path string) (jpegs [][]byte, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for parts := multipart.NewReader(file, stillsBoundary); ; {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) { // ffmpeg writes no closing boundary
			return jpegs, nil
		} else if err != nil {
			return nil, err
		}
		jpeg, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		jpegs = append(jpegs, jpeg)
	}
}
