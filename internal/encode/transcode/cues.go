package transcode

import (
	"context"
	"sync"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/video/cue"
)

// cueCache holds the cues of a job's tracks that are yet to be converted, by stream. A film may have thirty
// tracks, and to read one means to read the whole file.
type cueCache struct {
	mu     sync.Mutex
	unused map[int]cue.Track
}

// take reads all the tracks if it does not hold this one.
func (c *cueCache) take(ctx context.Context, runner ffmpeg.Runner, job ffmpeg.Job, stream int) (cue.Track, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, held := c.unused[stream]; !held {
		tracks := job.Plan.Texts()
		read, err := job.Tool.ReadSubtitles(ctx, runner, job.TextInput(), tracks)
		if err != nil {
			return cue.Track{}, err
		}
		c.unused = map[int]cue.Track{}
		for i, t := range tracks {
			c.unused[t.Stream] = read[i]
		}
	}
	defer delete(c.unused, stream)
	return c.unused[stream], nil
}
