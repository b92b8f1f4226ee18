package ffmpeg

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"headroom/internal/video/media"
)

// Remux copies a source whose clock jumps to a file with one steady clock, and probes that.
func (t Tool) Remux(ctx context.Context, original *Probed, from, to string) (*Probed, error) {
	if err := t.RemuxCommand(original, from, to).Run(ctx, Anywhere, nil); err != nil {
		return nil, fmt.Errorf("mending its clock: %w", err)
	}
	copied, err := t.Probe(ctx, to)
	if err != nil {
		return nil, fmt.Errorf("mending its clock: %w", err)
	}
	was, is := original.Source, &copied.Source
	is.Video.Labels, is.Video.HDR, is.Tags, is.TagValues = was.Video.Labels, was.Video.HDR, was.Tags, was.TagValues
	for i, track := range remuxedStreams(was) {
		is.Numbers = append(is.Numbers, track.Stream)
		if 0 < i && i <= len(is.Tracks) { // NUT has no place for some dispositions
			is.Tracks[i-1].Labels, is.Tracks[i-1].Delay = track.Labels, track.Delay
		}
	}
	// What the copy lacks is still listed, so that the plan can name it.
	for _, track := range was.Tracks {
		if !slices.Contains(is.Numbers, track.Stream) && (track.Kind != media.Subtitle || track.Elsewhere) {
			is.Numbers = append(is.Numbers, track.Stream)
			track.Stream, track.Channels = len(is.Numbers)-1, 0 // so that the plan does not try to copy it
			is.Tracks = append(is.Tracks, track)
		}
	}
	if frames := copied.Index.Frames; was.Damage != nil && len(frames) > 0 {
		is.Damage = &media.Damage{At: is.Video.TimeBase.Duration(frames[len(frames)-1].PTS), Words: was.Damage.Words + ", there or before"}
	}
	return copied, nil
}

// RemuxCommand is the command that copies a source whose clock jumps to a NUT file with one steady clock.
// ffmpeg's own correction is not used: it mends each stream as it meets it, and so squeezes the
// frames, or the audio, on one side of a jump.
func (t Tool) RemuxCommand(original *Probed, from, to string) Command {
	source, retiming := original.Source, original.Retiming
	var outputs []string
	for i, track := range remuxedStreams(source) {
		// ffmpeg 5.1 hands the filter the muxer's ticks, whatever time base it told it of.
		n, ticks := strconv.Itoa(i), int64(90_000)
		if track.Kind == media.Audio {
			ticks = int64(track.SampleRate)
		}
		shift := "round(" + lookUp(retiming.Shifts[track.Stream]) + "/TB)"
		outputs = append(outputs, "-map", "0:"+strconv.Itoa(track.Stream), "-time_base:"+n, "1/"+strconv.FormatInt(ticks, 10), "-bsf:"+n,
			fmt.Sprintf(`setts=dts=DTS+%[1]s:pts=if(between(PTS-DTS\,0\,%[2]s/TB)\,PTS\,DTS)+%[1]s`, shift, seconds(media.LongestDelay)))
	}
	// Without -copyinkf, the packets before the first keyframe would not be counted.
	return t.ffmpeg(quiet, timedInput(source, from, 0), outputs, []string{"-c", "copy", "-copyinkf", "-f", "nut", fileURL(to)})
}

// remuxedStreams lists the streams of a source that go into its remuxed copy, the video first.
func remuxedStreams(source media.Source) []media.Track {
	tracks := []media.Track{{Stream: source.Video.Stream, Kind: media.OtherVideo}}
	for _, t := range source.Tracks {
		if t.Packets > 0 && !t.Elsewhere && !t.Undecodable &&
			(t.Kind == media.Subtitle || t.Kind == media.Audio && t.SampleRate > 0 && t.Channels > 0) {
			tracks = append(tracks, t)
		}
	}
	return tracks
}

// lookUp is an expression for the shift, in seconds, of packet N. It halves the list, since ffmpeg limits the nesting.
func lookUp(shifts []media.Shift) string {
	switch len(shifts) {
	case 0:
		return "0"
	case 1:
		return "(" + seconds(shifts[0].By) + ")"
	}
	half := len(shifts) / 2
	return fmt.Sprintf(`if(lt(N\,%d)\,%s\,%s)`, shifts[half].From, lookUp(shifts[:half]), lookUp(shifts[half:]))
}
