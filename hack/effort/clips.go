package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// clip is a few seconds of real footage. A window is cut from a large frame at its own scale, because
// settings found on scaled-down footage lose most of their gain on large frames.
type clip struct {
	name, file    string
	start, frames int
	filter        string
}

// sets has the clips that settings are searched on, and those that are kept out to validate them. A window lies on the grid
// of its source's own blocks, as in any transcode at the same size. One that is scaled stands for footage that was never coded.
var sets = map[string][]clip{
	"tune": {
		{"grass", "bench/park-720p.mp4", 0, 120, "crop=448:256:448:384"},
		{"park", "bench/park-720p.mp4", 100, 120, "scale=854:480,crop=448:256"},
		{"lake", "bench/lake-1080p.mp4", 50, 120, "crop=448:256:704:384"},
		{"bunny", "bench/big-buck-bunny-720p.mp4", 0, 120, "crop=448:256:256:256"},
		{"screen", "bench/screen-720p.mp4", 30, 120, "crop=448:256:64:64"},
		{"film", "bench/tears-of-steel-800x332.webm", 240, 200, "crop=448:256:192:0"},
		{"battle", "bench/tears-of-steel-800x332.webm", 840, 100, "crop=448:256:192:0"},
		{"flv", "h264_aac.flv", 150, 160, "crop=448:256:64:64"},
		{"portrait", "hevc_portrait.ts", 0, 140, "crop=320:384:192:448"},
	},
	"validate": {
		{"foreman", "open_gop_hevc.mp4", 60, 120, "crop=640:384:320:192"},
		{"chaplin", "single_keyframe.mp4", 0, 130, "null"},
		{"city", "fragmented_full_range.mp4", 0, 240, "null"},
	},
}

func (c clip) path() string { return filepath.Join(*dir, c.name+".y4m") }

// prepare decodes the clip once, so that a trial times the encoder alone.
func (c clip) prepare(ctx context.Context) error {
	if _, err := os.Stat(c.path()); err == nil {
		return nil
	}
	part := c.path() + ".part"
	filter := fmt.Sprintf("trim=start_frame=%d,setpts=PTS-STARTPTS,%s,format=yuv420p", c.start, c.filter)
	out, err := exec.CommandContext(ctx, *encoder, "-v", "error", "-y", "-i", "file:"+filepath.Join(*media, c.file),
		"-vf", filter, "-frames:v", strconv.Itoa(c.frames), "-f", "yuv4mpegpipe", "file:"+part).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w: %s", c.file, err, out)
	}
	return os.Rename(part, c.path())
}
