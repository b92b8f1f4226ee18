package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// usualRungs are those of an automatic ladder.
var usualRungs = []int{2160, 1440, 1080, 720, 480, 360, 240}

// MostRenditions bounds how many a recipe makes of any source.
func MostRenditions(r recipe.Recipe, container *recipe.Container) int {
	if !container.Streams() {
		return 1
	}
	return cmp.Or(len(r.Streams().Ladder), len(usualRungs))
}

// Streams reports whether the output is a ladder.
func (j Job) Streams() bool {
	container, err := recipe.FindContainer(j.Container)
	return err == nil && container.Streams()
}

// rung is a recipe's rung, fitted to a source.
type rung struct {
	recipe.Rung
	size media.Size
}

// rungs run from the largest to the smallest. One that is larger than the picture shrinks to it, or
// gives way to another of about that size.
func (j Job) rungs(source media.Video) (rungs []rung) {
	picture := source.Picture()
	side := picture.Side() &^ 1
	// A rung within 15% of the one above would look the same.
	apart := func(above, below int) bool { return 100*below <= 85*above }
	ladder := j.Recipe.Streams().Ladder
	if len(ladder) == 0 {
		ladder = []recipe.Rung{{Height: min(side, usualRungs[0])}}
		for _, height := range usualRungs {
			if apart(ladder[0].Height, height) {
				ladder = append(ladder, recipe.Rung{Height: height})
			}
		}
	}
	for i, asked := range ladder {
		if asked.Height <= side || i+1 == len(ladder) || apart(side, ladder[i+1].Height) {
			asked.Height = max(2, min(asked.Height, side))
			rungs = append(rungs, rung{asked, picture.ShrunkTo(asked.Height)})
		}
	}
	return rungs
}

// Video is the recipe's, with what a ladder needs in order to play everywhere, for a source of so many frames a second.
// The size is that of the top rung.
func (j Job) Video(source media.Video, fps float64) recipe.Video {
	v := j.Recipe.Video
	if !j.Streams() {
		return j.fileVideo(source)
	}
	top := j.rungs(source)[0].size
	v.Width, v.Height = top.Width, top.Height
	v.Deinterlace = v.Deinterlace || leavesFields(v.Filter, source)
	hdr := source.Colour.HighDynamicRange() && !recipe.ChangesTransfer(v.Filter)
	if v.PixelFormat == "" && v.Profile == "" {
		v.PixelFormat = "yuv420p"
		if hdr && !v.ToneMap && j.Encoder.Codec != codec.H264.Name {
			v.PixelFormat = "yuv420p10le"
		}
	}
	v.ToneMap = v.ToneMap || hdr && j.Encoder.Codec == codec.H264.Name && v.PixelFormat.Depth() == 8
	// A segment holds a whole number of keyframe intervals of at most two seconds, as Apple asks.
	segment := j.Recipe.Streams().SegmentLength().Seconds()
	v.FixedKeyint, v.Keyint = true, cmp.Or(v.Keyint, max(1, int(math.Round(fps*segment/math.Ceil(segment/2-0.01)))))
	return v
}

func (p *Plan) video() recipe.Video { return p.timed(p.Job.Video(p.Source.Video, p.fps())) }

// fps is the average.
func (p *Plan) fps() float64 { return float64(p.Frames()) / max(p.At(p.Frames()).Seconds(), 1e-6) }

// Memory is a high estimate of the bytes that one ffmpeg needs for all renditions.
func (j Job) Memory(c *codec.Codec, source media.Video, threads int) int64 {
	v := j.Video(source, source.FrameRate.Float())
	v.Preset = j.tuning(c).Preset
	bytes := WorkerMemory(c, v, source, threads)
	if j.Streams() {
		for _, r := range j.rungs(source)[1:] {
			bytes += c.Memory(v.Preset, threads, v.PixelFormat.Bytes(r.size.Width*r.size.Height))
		}
	}
	return bytes
}

// addRungs turns the one rendition into the top rung, and scales each further one from the one above,
// which is far less work than scaling each from the source.
func (p *Plan) addRungs(c *codec.Codec) {
	rungs, top := p.Job.rungs(p.Source.Video), p.Renditions[0]
	p.Renditions = nil
	for i, r := range rungs {
		if i > 0 {
			levels := cmp.Or(top.Colour.Range, "tv")
			top.Finish += fmt.Sprintf(",scale=%d:%d:in_range=%[3]s:out_range=%[3]s,format=%s", r.size.Width, r.size.Height, levels, top.PixelFormat)
		}
		top.Finish += fmt.Sprintf(",setsar=%s:max=65535", r.size.PixelAspect)
		top.Name, top.Size = fmt.Sprint(r.Height, "p"), r.size
		p.Renditions = append(p.Renditions, top)
	}
	for _, asked := range p.Job.Recipe.Streams().Ladder {
		if asked.Height > rungs[0].Height {
			p.note(diag.SizeAdjusted, "there is no %dp rung: the video is %dp, and nothing is upscaled", asked.Height, p.Source.Video.Picture().Side())
		}
	}
	if p.video().ToneMap && !p.Job.Recipe.Video.ToneMap {
		p.note(diag.HDRChanged, "the HDR video becomes SDR, which plays everywhere; `recipe.video.codec` hevc or av1 keeps it")
	}
	if _, peak := p.FrameRates(); peak.Float() > 61 {
		p.note(diag.PlaybackLimit, "every rung has up to %.0f frames a second, and many players stop at 60; pass `recipe.video.maxFps` 60 if they matter", peak.Float())
	}
	if c.Named != nil && !c.Named.Caps() {
		p.note(diag.PlaybackLimit, "the rungs' bitrates are not capped, because the encoder's args lack {maxBitrate}")
	}
	if p.Source.Chapters > 0 {
		p.lose(loss.Chapters, loss.WholeFile, "the chapters are left out: a stream has no place for them")
	}
}

// rates has one for each rendition.
func (p *Plan) rates(c *codec.Codec) (rates []codec.Rate) {
	asked := p.Job.Recipe.Video.Rate()
	if asked.Quality != nil {
		asked.Quality = new(asked.Quality.Named())
	}
	if p.Job.Recipe.Video.TargetSize > 0 {
		asked.Bitrate = p.sizeBitrate()
	}
	if !p.Job.Streams() {
		return []codec.Rate{asked}
	}
	for _, r := range p.Job.rungs(p.Source.Video) {
		rate := asked
		if r.CRF != nil {
			rate.CRF, rate.Quality = r.CRF, nil
		}
		rate.MaxBitrate = min(cmp.Or(r.MaxBitrate, c.UsualCap(r.size.Width*r.size.Height, p.fps())), cmp.Or(asked.MaxBitrate, math.MaxInt64))
		rates = append(rates, rate)
	}
	return rates
}

// Segments lists the frame that each segment of a ladder starts with, and then the number of frames.
func (p *Plan) Segments() []int {
	length, keyint := p.Job.Recipe.Streams().SegmentLength(), p.video().Keyint
	cuts := []int{0}
	for key := keyint; key < p.Frames(); key += keyint {
		from, next := p.At(cuts[len(cuts)-1]), p.At(min(key+keyint, p.Frames()))
		// A short last segment would be mostly its keyframe, and have a bitrate far over the cap.
		if (p.At(key)+next)/2-from >= length && p.At(p.Frames())-p.At(key) >= length/2 {
			cuts = append(cuts, key)
		}
	}
	return append(cuts, p.Frames())
}

// AudioCuts lists when each segment but the first of an audio rendition starts: with one of the picture's,
// and at the usual length where the audio goes on alone.
func (p *Plan) AudioCuts(end time.Duration) (cuts []time.Duration) {
	length := p.Job.Recipe.Streams().SegmentLength()
	for _, frame := range p.Segments()[1:] {
		cuts = append(cuts, p.Lead()+p.At(frame))
	}
	for at := cuts[len(cuts)-1] + length; at < end; at += length {
		cuts = append(cuts, at)
	}
	return slices.DeleteFunc(cuts, func(at time.Duration) bool { return end-at < length*2/5 })
}
