package transcode

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/pool"
	"headroom/internal/storage/store"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

func (j *job) makeTrack(ctx context.Context, w *pool.Worker, i int) error {
	if j.Plan.Tracks[i].Text() {
		return j.makeSubtitles(ctx, w, i)
	}
	track, receipt := j.Plan.Tracks[i], &j.tracks[i]
	key, what := j.Plan.TrackKey(track), fmt.Sprintf("converting stream %d (%s)", j.Plan.Source.Number(track.Stream), track.Kind)
	err := j.persist(ctx, w, what, func() (err error) {
		if receipt.TurnedDown, err = j.commands.Overload(ctx, w, track); err != nil {
			return err
		}
		track.TurnedDown = receipt.TurnedDown
		log, err := j.commands.Track(track, j.draftPath(key)).Log(ctx, w, nil)
		if receipt.Channels = ffmpeg.Remixed(log); receipt.Channels > 0 {
			log, err = j.commands.Remix(track, widestLayout(track, *receipt), j.draftPath(key)).Run(ctx, w)
		}
		if err == nil {
			receipt.Damage, err = j.soundDamage(ctx, w, track, ffmpeg.Complaint(log))
		}
		return err
	})
	if err == nil {
		err = j.accept(ctx, key, *receipt)
	}
	if err != nil {
		return j.blameDisk(fmt.Errorf("%s: %w", what, err), j.store.Root())
	}
	return cmp.Or(j.checkDamage(receipt.Damage, j.Plan.Source), j.checkLosses(j.trackLosses(i)...))
}

// trackLosses are those that showed only in the making of a track.
func (j *job) trackLosses(i int) (losses []loss.Loss) {
	track, receipt := j.Plan.Tracks[i], j.tracks[i]
	number := j.Plan.Source.Number(track.Stream)
	for _, message := range receipt.Lost {
		losses = append(losses, loss.New(loss.Subtitles, number, "%s", message))
	}
	if receipt.TurnedDown > 0 {
		losses = append(losses, loss.New(loss.Audio, number,
			"stream %d peaks above full scale, which %s cannot hold, so it is turned down by %.1f dB", number, track.Convert, receipt.TurnedDown))
	}
	// Channels that begin midway may have no room in the encoded track.
	if track.EncodesAudio() && receipt.Channels > track.Channels && j.Plan.Job.Recipe.Audio.Channels == 0 {
		widest := widestLayout(track, receipt)
		if got := j.Plan.Channels(track, widest); got < len(widest) {
			losses = append(losses, loss.New(loss.Channels, number,
				"stream %d has %d channels further in, which are mixed to %d", number, len(widest), got))
		}
	}
	return losses
}

// widestLayout is that of the most channels that a track's source has. Only decoding shows whether they change midway.
func widestLayout(t plan.Track, receipt store.Receipt) media.Layout {
	if receipt.Channels > t.Channels {
		return media.UsualLayout(min(receipt.Channels, 8))
	}
	return t.Input()
}

// checkAudioEncoders refuses a plan whose audio this ffmpeg cannot encode.
func (j *job) checkAudioEncoders(ctx context.Context, p *plan.Plan, build ffmpeg.Build) error {
	commands := ffmpeg.Job{Tool: j.run.tool, Plan: p}
	for _, t := range p.Tracks {
		if !t.EncodesAudio() {
			continue
		}
		if err := j.run.tool.RequireAudio(ctx, build, recipe.AudioEncoders[t.Convert]); err != nil {
			return err
		}
		if err := commands.TryAudio(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) expectTrack(i int) media.Track {
	t := j.Plan.Tracks[i]
	if t.TurnedDown = j.tracks[i].TurnedDown; t.EncodesAudio() {
		widest := widestLayout(t, j.tracks[i])
		if to := j.Plan.Layout(t, widest); !slices.Equal(to, t.Input()) {
			t.Channels, t.Layout = j.Plan.Channels(t, widest), to.String()
		}
	} else if t.Kind == media.Audio {
		t.Channels = 1 // a copy has the source's; where those change midway, two probes may each see another number
	}
	return t.Track
}
