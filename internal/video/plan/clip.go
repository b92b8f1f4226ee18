package plan

import (
	"cmp"
	"slices"
	"time"

	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Chapters are those of the source that the output has, on the source's clock.
func (p *Plan) Chapters() []media.Chapter {
	if trim := p.Timing.Trim; trim != nil {
		return p.Source.ChaptersWithin(trim.From, trim.To)
	}
	return p.Source.ChapterList
}

// Timecode is that of the output's first frame. It is empty where there is none, or the edits leave none that is true.
func (p *Plan) Timecode() string {
	own := p.Source.Timecode()
	if p.Timing == (Timing{}) {
		return own
	}
	var skipped time.Duration
	if p.Timing.Trim != nil {
		skipped = p.Origin() - p.Source.Start
	}
	return media.MoveTimecode(own, skipped, p.Source.Video.FrameRate, p.StatedRate())
}

func (p *Plan) noteTimecode() {
	if own := p.Source.Timecode(); own != "" && p.Timecode() == "" && !p.Job.Streams() {
		p.lose(loss.Metadata, loss.WholeFile, "the timecode %q is left out: it does not fit the frame rate, so that of the new first frame is not known", own)
	}
}

// outside reports whether a trim leaves nothing of a track.
func (p *Plan) outside(t media.Track) bool {
	return p.Timing.Trim != nil && t.Outside(p.Timing.Trim.From, p.Timing.Trim.To)
}

// inRange is a track of the source, as far as it is kept.
func (p *Plan) inRange(t media.Track) media.Track {
	if trim := p.Timing.Trim; trim != nil {
		t = t.Within(trim.From, trim.To)
	}
	t.Begin = 0 // the keys of stored tracks were made without it
	return t
}

// cutTrack has a trim cut a track that would be copied whole.
func (p *Plan) cutTrack(t *Track, source media.Track, container *recipe.Container) {
	if p.Timing.Trim == nil || t.Convert != "" || container.Streams() {
		return
	}
	switch {
	case t.Kind == media.Audio:
		p.cutAudio(t, source, container)
	// WebVTT has times within its text, and MP4 has a packet for each pause.
	case t.Kind == media.Subtitle && (t.Codec == "webvtt" || t.Codec == "mov_text"):
		t.Convert = t.Codec
	case t.Kind == media.Subtitle:
		t.Cut = true
	}
}

// cutAudio keeps a copy, whose packets stay at their times. Only its two ends can be off, by part of a packet.
func (p *Plan) cutAudio(t *Track, source media.Track, container *recipe.Container) {
	packet, frame := source.PacketLength(), p.At(p.Frames())/time.Duration(p.Frames())
	layout, stated := t.Speakers()
	exact := Track{Track: t.Track, Convert: t.Codec}
	to := p.Layout(exact, layout)
	same := recipe.Lossless(t.Codec) && !t.Undecodable && (len(to) == 0 && !stated || slices.Equal(to, layout))
	switch {
	case packet > min(frame, 50*time.Millisecond) && same && p.Job.Recipe.Audio.Codec != recipe.CopyAudio:
		t.Convert = t.Codec
		p.note(diag.TrackConverted, "%s is encoded again, which loses nothing: its packets are longer than a frame, so a copy could not be cut with the video",
			p.name(t.Track))
		return
	case packet > 2*frame, packet > frame && !container.ISO():
		ends := map[bool]string{true: "its end", false: "each end"}[container.ISO()]
		p.note(diag.TrackConverted, "%s is copied in packets of %d ms, so it is in sync, and %s may be off by that much; `recipe.audio.codec` %s cuts it to the sample",
			p.name(t.Track), packet.Milliseconds(), ends, cmp.Or(map[bool]string{true: t.Codec}[recipe.AudioEncoders[t.Codec] != ""], container.Audio[0]))
	}
	t.Cut = true
}
