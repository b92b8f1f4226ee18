package ffmpeg

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"headroom/internal/video/codec"
	"headroom/internal/video/plan"
)

// Part is one plan's chunk, in a command that makes several. Its files are those of Chunk, and one for its Listing.
type Part struct {
	Job
	Task                 plan.Task
	Rates                []codec.Rate
	Draft, Sums, Listing string
}

// Together is Chunk for several plans of one source: it decodes once, from the earliest of their seeks.
// Each part picks its own frames, so their tasks need not be alike.
func Together(parts []Part) Command {
	first := slices.MinFunc(parts, func(a, b Part) int {
		if len(a.Task.Seeks) == 0 || len(b.Task.Seeks) == 0 {
			return cmp.Compare(len(a.Task.Seeks), len(b.Task.Seeks))
		}
		return cmp.Compare(a.Task.Seeks[0], b.Task.Seeks[0])
	})
	var opening, outputs []string
	for i, part := range parts {
		// A plan can add options for the decoder, which do the others no harm.
		if own := part.opening(first.Task, 0, part.Plan.Threads); len(own) > len(opening) {
			opening = own
		}
		own := part.chunkOutputs(part.Task, part.Rates, part.Draft, teeEscape(fileURL(part.Listing)))
		outputs = slices.Concat(outputs, part.sumsOutput(part.Task, part.Sums), []string{"-map_metadata", "-1", "-map_chapters", "-1"}, relabelled(own, i))
	}
	command := first.Tool.ffmpeg(opening, outputs)
	command.Env = WorkerEnv()
	return reporting(command, parts[0].Sums)
}

// relabelled sets the outputs of one ladder's graph apart from those of another.
func relabelled(args []string, part int) []string {
	graph := slices.Index(args, "-filter_complex") + 1
	for i := 1; i < len(args) && graph > 0; i++ {
		if label := args[i]; args[i-1] == "-map" {
			args[i] = fmt.Sprintf("[part%d_%s", part, label[1:])
			args[graph] = strings.ReplaceAll(args[graph], label, args[i])
		}
	}
	return args
}

// ShareReport gives each part the report that Together's one process wrote, for Recoded.
func ShareReport(parts []Part) error {
	report, err := os.ReadFile(reportPath(parts[0].Sums))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, part := range parts[1:] {
		if err == nil {
			err = os.WriteFile(reportPath(part.Sums), report, 0o666)
		}
	}
	return err
}
