package chunks

import (
	"context"
	"fmt"
	"math"

	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// levelTrack measures a track, and encodes it until what comes out of the decoder has the loudness and the peaks asked for.
func (a attempt) levelTrack(ctx context.Context, track plan.Track, receipt *store.Receipt) error {
	loudness, peak, remixed, err := a.FFmpeg.MeasureTrack(ctx, a.on, track)
	if receipt.Channels = remixed; err != nil {
		return err
	}
	var tries []media.Levelling
	for try, needed := a.FirstLevelling(track, loudness, peak), true; needed; try, needed = a.NextLevelling(tries) {
		track.Levelled = &try
		if err := a.encodeTrack(ctx, track, receipt); err != nil {
			return err
		}
		if try.Reached, try.ReachedPeak, err = a.FFmpeg.MeasureFile(ctx, a.on, a.draft()); err != nil {
			return err
		}
		tries = append(tries, try)
	}
	receipt.Levelled = &tries[len(tries)-1]
	return nil
}

// levelNote tells what a track was measured at, and what became of it.
func levelNote(p *plan.Plan, t plan.Track, l media.Levelling) diag.Notice {
	name, asked := fmt.Sprintf("stream %d", p.Source.Number(t.Stream)), p.Job.Recipe.Audio
	if t.Stereo || t.Mix != nil && t.Mix.Channels == 2 && len(t.Input()) > 2 {
		name = "the stereo mix of " + name
	}
	if l.Silent {
		return diag.New(diag.TargetMissed, "%s keeps its level: it is silent, or shorter than the 0.4 s that EBU R128 measures", name)
	}
	limited := map[bool]string{true: " and a limiter"}[l.Ceiling != nil]
	text := fmt.Sprintf("%s was at %.1f LUFS; with %+.1f dB%s it is at %.1f LUFS, and peaks at %.1f dBTP",
		name, l.Loudness, l.Gain, limited, l.Reached, l.ReachedPeak)
	if math.Abs(l.Reached-*asked.Loudness) > plan.LoudnessTolerance || l.ReachedPeak > asked.PeakLimit() {
		return diag.New(diag.TargetMissed, "%s, which is the nearest it gets; lower `recipe.audio.loudness`, or raise `recipe.audio.bitrate`", text)
	}
	return diag.Text(diag.TrackConverted, text)
}
