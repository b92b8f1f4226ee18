package ffmpeg

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/plan"
)

// lavf70 is that of the first ffmpeg with a thread for each filter graph.
const lavf70 = 6100

// InOneGraph joins the filter graphs of a command's outputs behind a split, where they could otherwise deadlock.
//
// ffmpeg pauses a graph that has frames left to give while another output is behind it. The decoder then blocks on that
// graph's queue, so the output that is behind never catches up. The outputs of one graph are never paused for each other.
func (j Job) InOneGraph(c Command) Command {
	if j.Build.lavf < lavf70 || !j.Plan.GivesFramesLate() && j.overlays(plan.Task{Frames: j.Plan.Frames()}) == "" {
		return c
	}
	stream := "0:" + strconv.Itoa(j.Plan.Source.Video.Stream)
	var args, inputs, graphs []string
	for rest := c.Args; len(rest) > 0; {
		label := fmt.Sprintf("joined%d_%d", len(c.Args), len(graphs)) // it may have been joined before, with fewer outputs
		switch {
		case len(rest) > 3 && slices.Equal(rest[:3], []string{"-map", stream, "-vf"}):
			args, graphs = append(args, "-map", "["+label+"]"), append(graphs, "["+label+"_in]"+rest[3]+"["+label+"]")
			inputs, rest = append(inputs, "["+label+"_in]"), rest[4:]
		case rest[0] == "-filter_complex":
			graphs = append(graphs, strings.Replace(rest[1], "["+stream+"]", "["+label+"_in]", 1))
			inputs, rest = append(inputs, "["+label+"_in]"), rest[2:]
		case rest[0] == "-filter_complex_threads":
			rest = rest[2:]
		default:
			args, rest = append(args, rest[0]), rest[1:]
		}
	}
	if len(graphs) > 1 {
		graph := fmt.Sprintf("[%s]split=%d%s;%s", stream, len(graphs), strings.Join(inputs, ""), strings.Join(graphs, ";"))
		c.Args = slices.Insert(args, slices.Index(args, "-map"), "-filter_complex_threads", strconv.Itoa(j.Plan.Threads), "-filter_complex", graph)
	}
	return c
}
