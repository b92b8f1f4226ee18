package ffmpeg

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/plan"
	"headroom/internal/recipe"
)

// Track is the command that makes a track that is made apart. If Remixed finds a change of format in
// its log, what it wrote is of no use, and Remix makes the track.
func (j Job) Track(t plan.Track, path string) Command {
	if !t.Sound() {
		return j.Tool.ffmpeg(quiet, probedInput(j.Plan.Source, j.rest()), []string{"-map", "0:" + strconv.Itoa(t.Stream), "-c", "copy", "-frames:v", "1", "-f", "rawvideo", fileURL(path)})
	}
	filter, channels := fillGaps, j.Plan.Job.Recipe.Audio.Channels
	if slices.Contains(changeable, t.Codec) {
		filter = watchSound + "," + filter
	}
	if layout, side := strings.CutSuffix(t.Layout, "(side)"); side && channels == 0 && (t.Convert == "aac" || t.Convert == "opus") {
		// Opus refuses side surrounds, and AAC signals them in a way that few players read.
		filter += ",aformat=channel_layouts=" + layout
	}
	return j.Tool.ffmpeg(j.soundInput(t), []string{"-af", filter}, j.soundOutput(t, channels, path))
}

// Remix makes sound whose format changes midway. ffmpeg then makes its filters anew, which would put in
// silence from the zero again. So one process gives it a single format, and another fills the gaps.
func (j Job) Remix(t plan.Track, mostChannels int, path string) Pipeline {
	channels := cmp.Or(j.Plan.Job.Recipe.Audio.Channels, min(mostChannels, recipe.MostChannels(t.Convert)))
	decoder := j.Tool.ffmpeg(j.soundInput(t), []string{"-af", "atrim=start=0", "-ac", strconv.Itoa(channels), "-c:a", "pcm_f32le", "-f", "nut", "pipe:1"})
	return Pipeline{decoder, j.Tool.ffmpeg(quiet, []string{"-copyts", "-f", "nut", "-i", "pipe:0", "-af", fillGaps}, j.soundOutput(t, 0, path))}
}

// changeable are the codecs in which each packet states its own format.
var changeable = []string{"aac", "aac_latm", "ac3", "eac3", "mp2", "mp3", "dts"}

// fillGaps makes sound start at the output's zero, with silence in place of a late start or a gap.
const fillGaps = "aresample=async=1:min_hard_comp=0.02:first_pts=0"

// soundInput opens a track, whole: an audio encoder pads both ends of what it is given, so sound in chunks would click at every join.
func (j Job) soundInput(t plan.Track) []string {
	return slices.Concat(wary, []string{"-filter_threads", "1"}, timedInput(j.Plan.Source, j.rest(), j.Plan.Origin()),
		[]string{"-map", "0:" + strconv.Itoa(t.Stream), "-map_metadata", "-1", "-map_chapters", "-1"})
}

func (j Job) soundOutput(t plan.Track, channels int, path string) []string {
	args := []string{"-c:a", recipe.AudioEncoders[t.Convert]}
	if bitrate := j.Plan.Job.Recipe.Audio.Bitrate; bitrate > 0 {
		args = append(args, "-b:a", strconv.FormatInt(bitrate, 10))
	}
	if channels > 0 {
		args = append(args, "-ac", strconv.Itoa(channels))
	}
	return append(args, "-strict", "experimental", "-f", strings.TrimPrefix(filepath.Ext(j.Plan.TrackKey(t)), "."), fileURL(path))
}
