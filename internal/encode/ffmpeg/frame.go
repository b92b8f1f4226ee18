package ffmpeg

import (
	"fmt"
	"slices"

	"headroom/internal/video/plan"
)

// asPNG writes the first frame to standard output.
var asPNG = []string{"-frames:v", "1", "-fps_mode", "passthrough", "-c:v", "png", "-pred", "paeth", "-compression_level", "3", "-f", "image2pipe", "pipe:1"}

// SourceFrame is the command that writes the source's side of a comparison. It decodes as the attempt-th chunk of a task did.
func (j Job) SourceFrame(t plan.Task, attempt int, c plan.Comparison) Command {
	j.Drawn, j.pickStills = Drawn{}, c.Pick
	return j.Tool.ffmpeg(j.decoding(t, attempt, ""), j.videoArgs(j.filters(t, c.Source)), asPNG)
}

// EncodedFrame is the command that writes the other side, which is the frame of this number in a chunk.
func (j Job) EncodedFrame(chunk string, frame int, c plan.Comparison) Command {
	return j.Tool.ffmpeg(quiet, input(absolute(chunk), "-f", "nut"),
		slices.Concat([]string{"-map", "0:0", "-vf", fmt.Sprintf("select='eq(n,%d)',%s", frame, c.Output)}, asPNG))
}
