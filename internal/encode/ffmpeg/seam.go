package ffmpeg

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/plan"
)

// sumsOutput is an output of its own, which writes checksums of a task's SeamFrames to a file, as they are decoded.
func (j Job) sumsOutput(t plan.Task, path string) []string {
	frames := j.Plan.SeamFrames(t)
	var picks []string
	for _, frame := range frames {
		picks = append(picks, fmt.Sprintf("eq(pts,%d)", j.Plan.Input[frame]))
	}
	first, last := j.Plan.SourceFrames(t)
	// Colour tags change at keyframes.
	return j.sumsOf(fmt.Sprintf("%s,select='key+%s',showinfo=checksum=0,select='%[2]s'",
		j.picked(min(first, frames[0]), max(last, frames[len(frames)-1])), strings.Join(picks, "+")), path)
}

func (j Job) sumsOf(frames, path string) []string {
	v := j.Plan.Source.Video
	flags := "neighbor+bitexact+accurate_rnd"
	if len(v.Codings) > 0 { // what the scaler makes of a change of range depends on where it started
		flags += ":in_range=tv:out_range=tv"
	}
	// Should the frames change size midway, they are scaled alike on every processor.
	return append(j.videoArgs(frames, fmt.Sprintf("scale=%d:%d:flags=%s,format=%s", v.Width, v.Height, flags, v.PixelFormat)),
		"-fps_mode", "passthrough", "-enc_time_base", v.TimeBase.String(), "-c:v", "rawvideo", "-threads", "1", "-f", "framecrc", fileURL(path))
}

// Inspect is Chunk without the encoder: it writes the checksums to the file at path, and logs what the decoder met.
func (j Job) Inspect(t plan.Task, path string) Command {
	return reporting(j.Tool.ffmpeg(j.decoding(t, 0, path), j.videoArgs(j.watched(t)),
		[]string{"-fps_mode", "passthrough", "-enc_time_base", j.Plan.Source.Video.TimeBase.String(), "-f", "null", "-"}), path)
}

// SumAll is the command that decodes the video from its start, and writes a checksum of every frame to the file at path.
func (j Job) SumAll(path string) Command {
	return j.Tool.ffmpeg(j.opening(plan.Task{}, 0, 0), j.sumsOf(j.picked(0, j.Plan.Input.Frames()-1), path))
}

// ReadSums gives the checksums in a file by the number of the source's frame, and removes the file.
func (j Job) ReadSums(path string) (map[int]uint32, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer os.Remove(path)
	defer file.Close()
	sums, lines := map[int]uint32{}, bufio.NewScanner(file)
	for lines.Scan() {
		// stream, dts, pts, duration, size, checksum
		fields := strings.Fields(strings.ReplaceAll(lines.Text(), ",", " "))
		if len(fields) < 6 {
			continue
		}
		pts, errPTS := strconv.ParseInt(fields[2], 10, 64)
		sum, errSum := strconv.ParseUint(fields[5], 0, 32)
		if frame, found := slices.BinarySearch(j.Plan.Input, pts); found && errPTS == nil && errSum == nil {
			sums[frame] = uint32(sum)
		}
	}
	return sums, lines.Err()
}
