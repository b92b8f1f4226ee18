package ffmpeg

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// audioLead is how long before a trim its audio is read from: a decoder needs some packets to settle,
// and a broadcast stores audio up to a second away from its video.
const audioLead = 2 * time.Second

// seekTo are the options that start reading at a time on the file's clock, or before. There are none for the
// formats whose packets state no times of their own, or that give nothing after a seek to their first keyframe.
func seekTo(source media.Source, at time.Duration) []string {
	name, _, _ := strings.Cut(source.Format, ",")
	if at <= source.Start || !slices.Contains([]string{"mov", "matroska", "mpegts", "mpeg", "mxf", "nut"}, name) {
		return nil
	}
	return seekOptions(at)
}

// toAudio are the options that skip the audio which lies well before a trim, if there is one.
func toAudio(source media.Source, trim *plan.Trim) []string {
	if trim == nil {
		return nil
	}
	return seekTo(source, trim.From-audioLead)
}

// splitOrigin gives the part of a trim's origin to open a source with, and the rest. ffmpeg rounds the first to a stream's ticks,
// and in AVI a tick of audio can be a whole packet.
func splitOrigin(source media.Source, trim *plan.Trim, origin time.Duration) (opened, rest time.Duration) {
	if trim != nil && source.Format == "avi" {
		return 0, origin
	}
	return origin, 0
}

// shiftAudio is the filter for that rest. It ends with a comma, unless it is empty.
func shiftAudio(source media.Source, trim *plan.Trim, origin time.Duration) string {
	if _, rest := splitOrigin(source, trim, origin); rest != 0 {
		return "asetpts=PTS-round((" + seconds(rest) + ")/TB),"
	}
	return ""
}

// shifted starts each filter chain that takes audio from audioInput.
func (j Job) shifted() string { return shiftAudio(j.Plan.Source, j.Plan.Timing.Trim, j.Plan.Origin()) }

// upTo are the output options that stop a copy at the end of a trim, on a clock that counts from an origin.
func upTo(trim *plan.Trim, origin time.Duration) []string {
	if trim == nil || trim.To == plan.Open {
		return nil
	}
	return []string{"-t", seconds(max(time.Microsecond, trim.To-origin))}
}

// endAt is the filter that ends audio with a trim, on a clock that counts from an origin. It starts with a comma, unless it is empty.
func endAt(trim *plan.Trim, origin time.Duration) string {
	if trim == nil || trim.To == plan.Open {
		return ""
	}
	return ",atrim=end=" + seconds(trim.To-origin)
}

// cutAudio is the command that copies the packets of a trim. MP4 hides what lies before zero, so it gets the packet that
// the trim starts in, and one more for the decoder. Matroska would move the video to make room for those.
func (j Job) cutAudio(t plan.Track, path string) Command {
	trim, format, ticks := j.Plan.Timing.Trim, j.Plan.AudioFormat(t), 1000
	own := j.Plan.Source.Track(t.Stream)
	length := fmt.Sprintf(`if(duration\,duration*tb\,%s)`, seconds(own.PacketLength())) // not all state theirs
	starts := fmt.Sprintf(`gte(pts*tb\,%s)`, seconds(-t.Delay.Round(time.Millisecond)-time.Microsecond))
	if format != "matroska" && format != "webm" {
		// One that lasts through a gap has fewer samples than a player would skip for it.
		starts = fmt.Sprintf(`gt(pts*tb+2*%[1]s\,0)*(gte(pts\,0)+lt(%[1]s\,%[2]s))`, length, seconds(2*own.PacketLength()))
		ticks = t.SampleRate
	}
	past := "0"
	if trim.To != plan.Open {
		past = fmt.Sprintf(`ld(1)*gte(pts*tb+%s/2\,%s)`, length, seconds(trim.To-trim.From))
	}
	// It starts with a packet that decodes by itself, and keeps that one however short the trim is.
	filters := fmt.Sprintf(`noise=amount=0:drop=if(st(1\,ld(0))\,%s\,not(st(0\,key*%s)))`, past, starts)
	if own.End < trim.To && trim.To != plan.Open { // in MP4, the packet before a gap lasts through it
		left := fmt.Sprintf("%d-PTS", media.Rational{Num: 1, Den: int64(ticks)}.Ticks(own.End-trim.From)+1)
		filters = fmt.Sprintf(`setts=pts=PTS:dts=DTS:duration=if(gt(%[1]s\,1)\,min(DURATION\,%[1]s)\,DURATION),%s`, left, filters)
	}
	if priming := j.primingArgs(0, t); priming != nil && ticks == 1000 {
		filters += "," + priming[1]
	}
	return j.copyOf(t, trim.From-audioLead, filters, ticks, path)
}

// CutSubtitles is the command that copies the subtitles which are shown in a trim, with their times cut to it.
func (j Job) CutSubtitles(t plan.Track, lead SubtitleLead, path string) Command {
	trim, drop, end := j.Plan.Span(t), `lt(pts\,0)*lte(pts+duration\,0)`, "PTS+DURATION"
	if !t.Worded() { // the parts of a picture follow its first, whatever their own times
		drop = fmt.Sprintf(`not(st(0\,ld(0)+gte(pts\,%d)))`, (lead.Since - trim.From - time.Millisecond/2).Milliseconds())
	}
	if trim.To != plan.Open {
		end = fmt.Sprintf(`min(%s\,%d)`, end, (trim.To - trim.From).Milliseconds())
	}
	filters := fmt.Sprintf(`noise=amount=0:drop=%s,setts=pts=max(0\,PTS):dts=max(0\,DTS):duration=if(DURATION\,max(1\,%s-max(0\,PTS))\,0)`, drop, end)
	return j.copyOf(t, lead.Seek, filters, 1000, path)
}

// copyOf copies a track through bitstream filters. ffmpeg 5.1 hands those the muxer's ticks, so it is told how many make a second.
func (j Job) copyOf(t plan.Track, from time.Duration, filters string, ticks int, path string) Command {
	p, origin := j.Plan, j.Plan.Origin()
	if opened, rest := splitOrigin(p.Source, p.Timing.Trim, origin); rest != 0 && t.Kind == media.Audio {
		origin, filters = opened, fmt.Sprintf("setts=pts=PTS-%[1]d:dts=DTS-%[1]d,%s", media.Rational{Num: 1, Den: int64(ticks)}.Ticks(rest), filters)
	}
	output := []string{"-map_metadata", "-1", "-map_chapters", "-1", "-c", "copy", "-copyinkf",
		"-time_base", "1/" + strconv.Itoa(ticks), "-bsf", filters, "-avoid_negative_ts", "disabled", "-strict", "experimental"}
	if t.Kind == media.Subtitle {
		output = slices.Concat(output, upTo(p.Span(t), p.Origin()), []string{"-write_crc32", "0", "-live", "1"}) // so that FinishSubtitles can change it
	} else {
		output = append(output, upTo(p.Span(t), origin-time.Second)...) // its filter ends it, and may need a packet from beyond
	}
	open, stdin := openTracks(j.TextInput(), []media.Track{t.Track}, from, origin)
	c := j.Tool.ffmpeg(quiet, open, output, []string{"-f", p.AudioFormat(t), fileURL(path)})
	c.Stdin = stdin
	return c
}
