package chunks

import (
	"cmp"
	"math"
	"slices"

	"headroom/internal/encode/job"
	"headroom/internal/encode/outcome"
	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// Review is what the receipts of a whole set show.
type Review struct {
	// Quality is set where there was one to meet.
	Quality *outcome.Quality
	// Losses are those that show only in a track's cues or samples.
	Losses []loss.Loss
	Notes  []diag.Notice
}

// Review reads the receipts.
func (s Set) Review() (r Review) {
	p, note := s.plan, func(code diag.Code, format string, args ...any) {
		r.Notes = append(r.Notes, diag.New(code, format, args...))
	}
	if target := float64(p.Job.Recipe.Video.Bitrate); target > 0 {
		if got := 8 * float64(s.payload()) / p.At(p.Frames()).Seconds(); math.Abs(got/target-1) > plan.Tolerance {
			note(diag.TargetMissed, "the video came to %.0f kb/s, not %.0f: the encoder gets no nearer with this video; `recipe.video.crf` suits it better",
				got/1000, target/1000)
		}
	}
	if r.Quality = s.quality(); r.Quality != nil && r.Quality.Under > 0 {
		why := "the encoder gets no nearer with this video"
		if p.Tasks[0].Rates[0].MaxBitrate > 0 {
			why = "a higher cap on the bitrate may let them"
		}
		note(diag.TargetMissed, "%d of %d chunks do not reach %s; %s", r.Quality.Under, len(r.Quality.Chunks), r.Quality.Goal(), why)
	}
	if damage := s.firstDamage(); damage != nil {
		note(diag.DamageKept, "%s; what can be read is kept", job.Damaged(damage, p.Source))
	}
	for i, receipt := range s.tracks {
		if r.Losses = append(r.Losses, s.trackLosses(i)...); receipt.Levelled != nil {
			r.Notes = append(r.Notes, levelNote(p, p.Tracks[i], *receipt.Levelled))
		}
		for _, message := range receipt.Lost {
			if p.Tracks[i].File != "" {
				note(diag.TrackConverted, "%s", message)
			}
		}
	}
	return r
}

func (s Set) quality() (q *outcome.Quality) {
	for i, task := range s.plan.Tasks {
		for n, scored := range s.chunks[i].Scores {
			if n < len(task.Rates) && task.Rates[n].Quality != nil {
				q = cmp.Or(q, &outcome.Quality{Metric: task.Rates[n].Quality.Metric, Target: task.Rates[n].Quality.Score})
				q.Add(outcome.ScoredChunk{FirstFrame: task.First, Frames: task.Frames, Rendition: s.plan.Renditions[n].Name, CRF: scored.CRF, Score: scored.Score})
			}
		}
	}
	return q
}

func (s Set) trackLosses(i int) (losses []loss.Loss) {
	track, receipt := s.plan.Tracks[i], s.tracks[i]
	number := s.plan.Source.Number(track.Stream)
	if track.File != "" { // which stays as it is
		return nil
	}
	for _, message := range receipt.Lost {
		losses = append(losses, loss.New(loss.Subtitles, number, "%s", message))
	}
	if receipt.TurnedDown > 0 {
		losses = append(losses, loss.New(loss.Audio, number,
			"stream %d peaks above full scale, which %s cannot hold, so it is turned down by %.1f dB", number, track.Convert, receipt.TurnedDown))
	}
	// Channels that begin midway may have no room in the encoded track.
	if track.EncodesAudio() && !track.Stereo && receipt.Channels > track.Channels && s.plan.Job.Recipe.Audio.Channels == 0 {
		widest := track.Widest(receipt.Channels)
		if got := s.plan.Channels(track, widest); got < len(widest) {
			losses = append(losses, loss.New(loss.Channels, number, "stream %d has %d channels further in, which are mixed to %d", number, len(widest), got))
		}
	}
	return losses
}

// Expected are the tracks that the output is to hold.
func (s Set) Expected() (tracks []media.Track) {
	for i, t := range s.plan.Tracks {
		if t.TurnedDown, t.Levelled = s.tracks[i].TurnedDown, s.tracks[i].Levelled; t.EncodesAudio() {
			widest := t.Widest(s.tracks[i].Channels)
			if to := s.plan.Layout(t, widest); !slices.Equal(to, t.Input()) {
				t.Channels, t.Layout = s.plan.Channels(t, widest), to.String()
			}
		} else if t.Kind == media.Audio {
			t.Channels = 1 // a copy has the source's; where those change midway, two probes may each see another number
		}
		tracks = append(tracks, t.Track)
	}
	return tracks
}
