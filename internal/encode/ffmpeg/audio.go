package ffmpeg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// Track is the command that makes a track that is made apart. If Remixed finds a change of format in
// its log, what it wrote is of no use, and Remix makes the track.
func (j Job) Track(t plan.Track, path string) Command {
	switch {
	case t.Cut && t.Kind == media.Audio:
		return j.cutAudio(t, path)
	case t.Cut:
		return j.CutSubtitles(t, SubtitleLead{j.Plan.Origin() - subtitleLead, j.Plan.Origin()}, path)
	case t.Text() && excerpted(j.TextInput(), t.Track, j.Plan.Span(t)):
		return j.Tool.excerpt(j.TextInput(), []media.Track{t.Track}, j.Plan.Origin()-subtitleLead, j.Plan.Span(t))
	case t.Text():
		return j.Tool.SubtitleCommands(j.TextInput(), []media.Track{t.Track})[0]
	case t.Mix != nil && len(t.Mix.Parts) > 0:
		graph := j.joinChannels(t.Mix) + j.conform(t, t.Input(), true) + meterFor(path)
		return j.Tool.ffmpeg(j.audioInput(), []string{"-filter_complex", graph}, j.audioOutput(t, t.Input(), path))
	case !t.EncodesAudio():
		return j.Tool.ffmpeg(quiet, probedInput(j.Plan.Source, j.rest()), []string{"-map", "0:" + strconv.Itoa(t.Stream), "-c", "copy", "-frames:v", "1", "-f", "rawvideo", fileURL(path)})
	}
	from, stated := t.Speakers()
	filter := j.placed(t.Stream) + j.conform(t, from, stated) + meterFor(path)
	if t.TurnedDown > 0 {
		filter = TurnDown(t.TurnedDown) + "," + filter
	}
	if slices.Contains(changeable, t.Codec) {
		if stated && strings.Contains(filter, ",pan=") { // which would fail at a change, before that is reported
			filter = "aformat=channel_layouts=" + from.String() + "," + filter
		}
		filter = watchAudio + "," + filter
	}
	return j.Tool.ffmpeg(j.audioInput(), []string{"-map", "0:" + strconv.Itoa(t.Stream), "-af", j.shifted() + filter}, j.audioOutput(t, from, path))
}

// Remix makes audio whose format changes midway. ffmpeg then makes its filters anew, which would put in
// silence from the zero again. So one process gives it a single layout, its widest, and another does the rest.
func (j Job) Remix(t plan.Track, widest media.Layout, path string) Pipeline {
	if own := t.Input(); slices.Equal(j.Plan.Layout(t, widest), own) {
		widest = own // so only the wider parts are turned down
	}
	filter := j.shifted() + "atrim=start=0" + endAt(j.Plan.Timing.Trim, j.Plan.Origin()) + ",aresample=rematrix_maxval=1,aformat=channel_layouts=" + widest.String()
	decoder := j.Tool.ffmpeg(j.audioInput(), []string{"-map", "0:" + strconv.Itoa(t.Stream), "-af", filter, "-c:a", "pcm_f32le", "-f", "nut", "pipe:1"})
	input := []string{"-copyts", "-f", "nut", "-i", "pipe:0", "-af", j.placed(t.Stream) + j.conform(t, widest, false) + meterFor(path)} // NUT keeps no layout
	return Pipeline{decoder, j.Tool.ffmpeg(withWarnings, input, j.audioOutput(t, widest, path))}
}

// TryAudio says if the encoder of a track refuses its bitrate or its sample rate, which only the encoder knows for certain.
func (j Job) TryAudio(ctx context.Context, t plan.Track) error {
	if usual := 8000 <= t.SampleRate && t.SampleRate <= 192_000; t.Convert == "aac" || usual && j.Plan.Job.Recipe.Audio.Bitrate == 0 {
		return nil
	}
	from := t.Input()
	noise := fmt.Sprintf("aevalsrc=%s:s=%d:d=0.2", strings.Repeat("random(0)-0.5|", len(from)-1)+"random(0)-0.5", cmp.Or(t.SampleRate, plan.MixRate))
	graph := []string{"-filter_complex", noise + j.conform(t, from, false), "-t", "0.2"}
	err := j.Tool.ffmpeg(quiet, graph, j.audioEncoder(t, from), []string{"-f", "null", "-"}).Run(ctx, Anywhere, nil)
	if failure := new(Error); errors.As(err, &failure) && failure.Cause != Hung {
		bitrate := ""
		if bits := j.Plan.AudioBitrate(t, j.Plan.Channels(t, from)); bits > 0 {
			bitrate = fmt.Sprintf(" and %dk", bits/1000)
		}
		return fmt.Errorf("stream %d cannot be %d-channel %s at %d Hz%s (%s); choose another `recipe.audio.bitrate` or `recipe.audio.codec`",
			j.Plan.Source.Number(t.Stream), j.Plan.Channels(t, from), t.Convert, t.SampleRate, bitrate, failure.Words)
	}
	return err
}

// conform is the end of the filter chain of a track. It starts with a comma, unless it is empty.
func (j Job) conform(t plan.Track, from media.Layout, stated bool) (chain string) {
	if to := j.Plan.Layout(t, from); len(to) > 0 && (!slices.Equal(from, to) || !stated || t.Layout != to.String()) {
		chain = "," + Pan(from, to)
		if t.Convert == "pcm_s32le" { // which single precision would round
			chain = ",aformat=sample_fmts=dblp" + chain
		}
	}
	if t.Levelled != nil && !t.Levelled.Silent {
		chain += "," + Level(*t.Levelled, t.SampleRate)
	}
	switch {
	case t.Mix != nil:
		return chain + pad(t.Mix)
	// Opus always plays at 48 kHz, and libvorbis can meet a bitrate only up to there.
	case t.Convert == "opus", t.Convert == "vorbis" && t.SampleRate > plan.MixRate:
		return fmt.Sprintf("%s,aformat=sample_rates=%d", chain, plan.MixRate)
	}
	return chain
}

// Pan is the filter that turns one layout into another, and cannot clip. It takes the channels by their
// numbers, so that nothing depends on what a version of ffmpeg guesses of them.
func Pan(from, to media.Layout) string {
	filter := "pan=" + to.String()
	for out, gains := range from.Gains(to) {
		var terms []string
		for in, gain := range gains {
			if gain > 0 {
				// Where every gain is 1, pan takes a short cut on which ffmpeg 5.1 mixes as if the layout were another.
				// The last digit keeps it off that, and is too small to change a sample.
				terms = append(terms, fmt.Sprintf("%.6f000001*c%d", gain, in))
			}
		}
		if len(terms) > 0 {
			filter += fmt.Sprintf("|c%d=%s", out, strings.Join(terms, "+"))
		}
	}
	return filter
}

func pad(m *plan.Mix) string {
	return fmt.Sprintf(",aformat=sample_rates=%d,apad=whole_dur=%s", plan.MixRate, seconds(m.Length))
}

// joinChannels is the filter graph that puts a rendition together from its parts.
func (j Job) joinChannels(m *plan.Mix) (graph string) {
	var labels string
	var order []string
	layout := media.UsualLayout(len(m.Parts))
	for i, part := range m.Parts {
		graph += fmt.Sprintf("[0:%d]%s,pan=mono|c0=c%d%s[part%d];", part.Stream, j.shifted()+j.placed(part.Stream), part.Channel, pad(m), i)
		labels, order = labels+fmt.Sprintf("[part%d]", i), append(order, fmt.Sprintf("%d.0-%s", i, layout[i]))
	}
	if len(m.Parts) == 1 {
		return graph + labels + "anull"
	}
	return graph + fmt.Sprintf("%sjoin=inputs=%d:channel_layout=%s:map=%s", labels, len(m.Parts), layout, strings.Join(order, "|"))
}

// changeable are the codecs in which each packet states its own format.
var changeable = []string{"aac", "aac_latm", "ac3", "eac3", "mp2", "mp3", "dts"}

// fillGaps makes audio start at the output's zero, with silence in place of a late start or a gap.
const fillGaps = "aresample=async=1:min_hard_comp=0.02:first_pts=0"

// placed is the filter chain that puts a stream's samples at their times in the output, and cuts them to a trim.
func (j Job) placed(stream int) string {
	trim := j.Plan.Timing.Trim
	switch {
	case trim == nil:
		return fillGaps
	case j.Plan.Source.Track(stream).End < trim.To: // a gap that the trim ends in is not filled
		return "atrim=start=0" + endAt(trim, trim.From) + "," + fillGaps + endAt(trim, trim.From)
	}
	return "atrim=start=0," + fillGaps + endAt(trim, trim.From)
}

// audioInput opens all that is kept of the source: an audio encoder pads both ends of what it is given, so audio in chunks would click at every join.
func (j Job) audioInput() []string {
	origin, _ := splitOrigin(j.Plan.Source, j.Plan.Timing.Trim, j.Plan.Origin())
	return slices.Concat(withWarnings, []string{"-filter_threads", "1"}, toAudio(j.Plan.Source, j.Plan.Timing.Trim),
		timedInput(j.Plan.Source, j.rest(), origin), []string{"-map_metadata", "-1", "-map_chapters", "-1"})
}

// measured is the path of a track that is only measured.
const measured = ""

func meterFor(path string) string { return map[string]string{measured: "," + meter}[path] }

func (j Job) audioOutput(t plan.Track, from media.Layout, path string) []string {
	if path == measured {
		return metering
	}
	return append(j.audioEncoder(t, from), "-f", j.Plan.AudioFormat(t), fileURL(path))
}

func (j Job) audioEncoder(t plan.Track, from media.Layout) []string {
	args, channels := []string{"-c:a", cmp.Or(recipe.AudioEncoders[t.Convert], t.Convert), "-strict", "experimental"}, j.Plan.Channels(t, from)
	if bitrate := j.Plan.AudioBitrate(t, channels); bitrate > 0 {
		args = append(args, "-b:a", strconv.FormatInt(bitrate, 10))
	}
	if t.Convert == "opus" && channels > 2 { // without it, ffmpeg puts the channels of 5.0 and 6.1 in the wrong order
		args = append(args, "-mapping_family", "1")
	}
	return args
}
