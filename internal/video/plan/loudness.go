package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// LoudnessTolerance is how far from its target, in LU, EBU R128 lets a programme be.
const LoudnessTolerance = 0.5

// Levels reports whether a track is brought to a loudness.
func (p *Plan) Levels(t Track) bool { return p.Job.Recipe.Audio.Loudness != nil && t.EncodesAudio() }

// keepCodec encodes a track that only changes its level as the source's was, where that can be done.
func (p *Plan) keepCodec(t *Track, container *recipe.Container) {
	own := p.Source.Track(t.Stream)
	switch fits := slices.Contains(container.Audio, t.Codec); {
	case fits && (recipe.AudioEncoders[t.Codec] != "" || recipe.IsPCM(t.Codec)):
		t.Convert = t.Codec
	case container.Name == "mkv" && (recipe.IsPCM(t.Codec) || t.Codec == "truehd" || t.Codec == "dts"):
		t.Convert = losslessCodec(t.Track)
	default:
		t.Convert = container.Audio[0]
	}
	// libvorbis takes only some bitrates at each sample rate.
	if length := own.End - own.Begin; t.Convert == t.Codec && t.Codec != "vorbis" && t.SampleRate >= 32_000 && length > time.Second {
		had := 1000 * int64(math.Round(8*float64(own.Bytes)/length.Seconds()/1000))
		t.Bitrate = max(had, p.AudioRate(*t))
	}
}

// LevelTag reports whether a tag states the level that audio had.
func LevelTag(name string) bool { return levelTags.MatchString(name) }

func (p *Plan) dropLevelTags() {
	for i, t := range p.Tracks {
		if p.Levels(t) {
			p.Tracks[i].Labels.Tags = maps.Clone(t.Labels.Tags)
			maps.DeleteFunc(p.Tracks[i].Labels.Tags, func(name, _ string) bool { return LevelTag(name) })
		}
	}
}

// FirstLevelling is the first try at a track that was measured: a gain alone, if its peaks leave room for that.
func (p *Plan) FirstLevelling(t Track, loudness, peak float64) media.Levelling {
	const gate = -70 // what R128 measures nothing under
	if loudness <= gate {
		return media.Levelling{Silent: true}
	}
	asked := p.Job.Recipe.Audio
	l := media.Levelling{Loudness: loudness, Peak: peak, Gain: *asked.Loudness - loudness}
	if peak+l.Gain > asked.PeakLimit() {
		ceiling := asked.PeakLimit() - map[bool]float64{true: 0.2, false: 1}[recipe.Lossless(t.Convert)]
		l.Ceiling = &ceiling
	}
	return l
}

// NextLevelling is the try to make after those so far, if the last needs another. A limiter takes loudness away, and a lossy
// codec makes peaks of its own, each by an amount that only measuring tells. Where the two cannot both be met, the peak is.
func (p *Plan) NextLevelling(tries []media.Levelling) (next media.Levelling, needed bool) {
	const (
		// Up to limiterTries seek the loudness. Later ones only turn the whole track down.
		limiterTries, mostTries = 5, 10
		// mostDrive is how much harder than planned the limiter is driven, and lowest the least ceiling that it takes.
		mostDrive, lowest = 12, -24
	)
	asked, last := p.Job.Recipe.Audio, tries[len(tries)-1]
	short, over := *asked.Loudness-last.Reached, last.ReachedPeak-asked.PeakLimit()
	spent := len(tries) >= limiterTries || short > 0 && last.Gain >= tries[0].Gain+mostDrive
	if last.Silent || len(tries) >= mostTries || over <= 0 && (math.Abs(short) < 0.35 || spent) {
		return last, false
	}
	next = last
	if over > 0 {
		ceiling := max(lowest, *cmp.Or(last.Ceiling, new(last.Peak+last.Gain))-over-0.3)
		next.Ceiling = &ceiling
	}
	slope := 1.0 // of the loudness over the gain
	if n := len(tries); n > 1 && last.Ceiling != nil && math.Abs(last.Gain-tries[n-2].Gain) > 0.2 {
		slope = min(1, max(0.25, (last.Reached-tries[n-2].Reached)/(last.Gain-tries[n-2].Gain)))
	}
	if next.Gain = min(last.Gain+short/slope, tries[0].Gain+mostDrive); spent {
		next.Gain = last.Gain - over - 0.3
	}
	return next, true
}
