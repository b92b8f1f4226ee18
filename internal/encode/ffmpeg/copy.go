package ffmpeg

import (
	"strconv"

	"headroom/internal/video/recipe"
)

// videoInput is the join's input that has the video.
func (j Job) videoInput(list string) []string {
	return append([]string{"-itsoffset", seconds(j.Plan.Lead())}, chunkInput(list)...)
}

// videoOutput makes that video the join's first stream.
func (j Job) videoOutput(*recipe.Container) []string {
	return []string{"-map", strconv.Itoa(chunksInput) + ":0", "-bsf:0", j.lastHold()}
}
