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

// sets has the clips that settings are searched on, and those that are kept out to validate them.
var sets = map[string][]clip{
	"tune": {
		{"park", "bench/park-720p.mp4", 48, 120, "crop=512:288"},
		{"lake", "bench/lake-1080p.mp4", 50, 120, "crop=512:288"},
		{"bunny", "bench/big-buck-bunny-720p.mp4", 0, 120, "scale=512:288"},
		{"screen", "bench/screen-720p.mp4", 30, 120, "crop=512:288:64:64"},
		{"battle", "bench/tears-of-steel-800x332.webm", 840, 120, "crop=512:288"},
		{"dark", "bench/tears-of-steel-800x332.webm", 330, 120, "crop=512:288"},
		// A window on the grid of the source's own blocks, as in any transcode at the same size, rewards other settings.
		{"film", "bench/tears-of-steel-800x332.webm", 144, 300, "crop=512:288:144:16"},
		{"grass", "bench/park-720p.mp4", 0, 200, "crop=512:288:640:400"},
		{"chaplin", "single_keyframe.mp4", 0, 130, "null"},
	},
	"validate": {
		{"foreman", "open_gop_hevc.mp4", 60, 120, "scale=640:360"},
		{"flv", "h264_aac.flv", 150, 120, "null"},
		{"portrait", "hevc_portrait.ts", 0, 120, "crop=352:512"},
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
