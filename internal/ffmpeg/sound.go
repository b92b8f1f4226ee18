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

// Track is the command that makes a track that is made apart. For sound, remixed is 0 at first. If Remixed then
// finds a change of format in the log, the track must be made again with what that gives.
func (j Job) Track(t plan.Track, remixed int, path string) Command {
	if t.Sound() {
		return j.sound(t, remixed, path)
	}
	return j.Tool.ffmpeg(quiet, probedInput(j.Plan.Source, j.rest()), []string{"-map", "0:" + strconv.Itoa(t.Stream), "-c", "copy", "-frames:v", "1", "-f", "rawvideo", fileURL(path)})
}

// changeable are the codecs in which each packet states its own format.
var changeable = []string{"aac", "aac_latm", "ac3", "eac3", "mp2", "mp3", "dts"}

// sound is the command that encodes a track, whole: an audio encoder pads both ends of what it is
// given, so sound in chunks would click at every join. The result starts at the output's zero, with
// silence in place of a late start or a gap.
func (j Job) sound(t plan.Track, remixed int, path string) Command {
	asked := j.Plan.Job.Recipe.Audio
	filter := "aresample=async=1:min_hard_comp=0.02:first_pts=0"
	switch {
	case remixed > 0:
		// Each new filter would put in silence from the zero on, so a late start is left to the timestamps.
		filter = "aresample=async=1:min_hard_comp=0.02,atrim=start=0"
		asked.Channels = cmp.Or(asked.Channels, min(remixed, recipe.MostChannels(t.Convert)))
	case slices.Contains(changeable, t.Codec):
		filter = watchSound + "," + filter
	}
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
