package chunks

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/workdir"
	"headroom/internal/machine/pool"
	"headroom/internal/storage/store"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

func (w *work) makeTrack(ctx context.Context, on *pool.Worker, i int) error {
	track, receipt := w.Tracks[i], &w.tracks[i]
	a, number := attempt{Encoder: w.Encoder, on: on, key: w.TrackKey(track)}, w.Source.Number(track.Stream)
	name, convert := fmt.Sprintf("stream %d (%s)", number, track.Kind), func() error { return a.convertTrack(ctx, track, receipt) }
	if track.Text() {
		name = cmp.Or(track.File, fmt.Sprintf("stream %d (%s subtitle)", number, track.Codec))
		convert = func() error { return a.convertSubtitles(ctx, &w.cues, track, name, receipt) }
	} else if track.Kind == media.Subtitle {
		convert = func() error { return a.cutSubtitles(ctx, track) }
	}
	err := a.retry(ctx, "converting "+name, convert)
	if err == nil {
		err = w.Dir.Store(ctx, a.key, receipt)
	}
	if err != nil {
		return workdir.BlameDisk(fmt.Errorf("converting %s: %w", name, err), w.Dir.Root())
	}
	return cmp.Or(w.Policy.CheckDamage(receipt.Damage, w.Source), w.Policy.CheckLosses(w.trackLosses(i)...))
}

func (a attempt) convertTrack(ctx context.Context, track plan.Track, receipt *store.Receipt) (err error) {
	if a.Levels(track) {
		return a.levelTrack(ctx, track, receipt)
	}
	if receipt.TurnedDown, err = a.FFmpeg.Overload(ctx, a.on, track); err != nil {
		return err
	}
	track.TurnedDown = receipt.TurnedDown
	return a.encodeTrack(ctx, track, receipt)
}

// encodeTrack learns on its way whether the format changes, unless the receipt says so already.
func (a attempt) encodeTrack(ctx context.Context, track plan.Track, receipt *store.Receipt) (err error) {
	var log string
	if receipt.Channels == 0 {
		log, err = a.FFmpeg.Track(track, a.draft()).Log(ctx, a.on, nil)
		receipt.Channels = ffmpeg.Remixed(log, track)
	}
	if receipt.Channels > 0 {
		log, err = a.FFmpeg.Remix(track, track.Widest(receipt.Channels), a.draft()).Run(ctx, a.on)
	}
	if complaint := ffmpeg.Complaint(log); err == nil && complaint != "" {
		// The first and last packets of audio are often cut through.
		stretch := ffmpeg.Stretch{Stream: track.Stream, From: a.Origin() + time.Second, To: track.End - time.Second}
		if stretch.From-2*time.Second > a.Source.Start {
			stretch.Seeks = []time.Duration{stretch.From - 2*time.Second}
		}
		receipt.Damage, err = a.FFmpeg.Tool.FindDamage(ctx, a.on, a.FFmpeg.Input(), stretch, complaint)
	}
	return err
}
