package ffmpeg

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/plan"
	"headroom/internal/recipe"
)

// Track is the command that makes a track that is made apart.
func (j Job) Track(t plan.Track, path string) Command {
	if t.Sound() {
		return j.sound(t, path)
	}
	return j.Tool.ffmpeg(quiet, probedInput(j.Plan.Source, j.rest()), []string{"-map", "0:" + strconv.Itoa(t.Stream), "-c", "copy", "-frames:v", "1", "-f", "rawvideo", fileURL(path)})
}

// sound is the command that encodes a track, whole: an audio encoder pads both ends of what it is
// given, so sound in chunks would click at every join. The result starts at the output's zero, with
// silence in place of a late start or a gap.
func (j Job) sound(t plan.Track, path string) Command {
	asked := j.Plan.Job.Recipe.Audio
	filter := "aresample=async=1:min_hard_comp=0.02:first_pts=0"
	if layout, side := strings.CutSuffix(t.Layout, "(side)"); side && asked.Channels == 0 && (t.Convert == "aac" || t.Convert == "opus") {
		// Opus refuses side surrounds, and AAC signals them in a way that few players read.
		filter += ",aformat=channel_layouts=" + layout
	}
	args := slices.Concat(wary, []string{"-filter_threads", "1"}, timedInput(j.Plan.Source, j.rest(), j.Plan.Origin()),
		[]string{"-map", "0:" + strconv.Itoa(t.Stream), "-map_metadata", "-1", "-map_chapters", "-1", "-af", filter},
		[]string{"-c:a", recipe.AudioEncoders[t.Convert]})
	if asked.Bitrate > 0 {
		args = append(args, "-b:a", strconv.FormatInt(asked.Bitrate, 10))
	}
	if asked.Channels > 0 {
		args = append(args, "-ac", strconv.Itoa(asked.Channels))
	}
	muxer := strings.TrimPrefix(filepath.Ext(j.Plan.TrackKey(t)), ".")
	return j.Tool.ffmpeg(args, []string{"-strict", "experimental", "-f", muxer, fileURL(path)})
}
