package transcode

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"headroom/internal/machine/pool"
	"headroom/internal/video/cue"
	"headroom/internal/video/media"
	"headroom/internal/video/mp4"
	"headroom/internal/video/plan"
)

// makeSubtitles is makeTrack for a track that is Text.
func (j *job) makeSubtitles(ctx context.Context, w *pool.Worker, i int) error {
	track, receipt := j.Plan.Tracks[i], &j.tracks[i]
	key, name := j.Plan.TrackKey(track), fmt.Sprintf("stream %d (%s subtitle)", j.Plan.Source.Number(track.Stream), track.Codec)
	err := j.persist(ctx, w, "converting "+name, func() error {
		cues, err := j.cues.take(ctx, w, j.commands, track.Stream)
		if err != nil {
			return err
		}
		receipt.Lost = lostOf(cues, j.Plan.Origin(), track, name)
		return writeCues(j.draftPath(key), cues.From(j.Plan.Origin()), track.Convert)
	})
	if err == nil {
		err = j.accept(ctx, key, *receipt)
	}
	if err != nil {
		return j.blameDisk(fmt.Errorf("converting %s: %w", name, err), j.store.Root())
	}
	return j.checkLosses(j.trackLosses(i)...)
}

func writeCues(path string, cues cue.Track, codec string) error {
	var file []byte
	switch codec {
	case "subrip":
		file = cues.SubRip()
	case "webvtt":
		file = cues.WebVTT()
	default:
		samples, err := cues.TimedText()
		if err != nil {
			return fmt.Errorf("%w; write .mkv, or leave it out with `recipe.subtitles`", err)
		}
		file = mp4.TextFile(samples)
	}
	return os.WriteFile(path, file, 0o666)
}

func lostOf(cues cue.Track, origin time.Duration, track plan.Track, name string) (lost []string) {
	// What ends before a file's own zero is hidden by an edit list.
	if slices.ContainsFunc(cues.Cues, func(c cue.Cue) bool { return c.End > 0 && c.End <= origin }) {
		lost = append(lost, fmt.Sprintf("%s has cues that end before the video and audio start, at %s; they are left out", name, media.FormatTime(origin)))
	}
	if len(cues.Guessed) > 0 {
		lost = append(lost, fmt.Sprintf("%s has text that is not UTF-8, first at %s; it is read as Windows-1252, "+
			"which is right only for Western European languages", name, media.FormatTime(cues.Guessed[0])))
	}
	if features := cues.Lost(track.Convert); len(features) > 0 && !track.Scripted() {
		lost = append(lost, fmt.Sprintf("%s becomes %s, which keeps its words and not its %s", name, track.Convert, strings.Join(features, " or ")))
	}
	return lost
}

// flagSubtitles gives the subtitles in the draft of an MP4 or MOV the flags that they have in the source.
func (j *job) flagSubtitles() error {
	var flags []mp4.TextFlags
	for _, t := range j.Plan.Tracks {
		if has := func(flag string) bool { return slices.Contains(t.Labels.Dispositions, flag) }; t.Kind == media.Subtitle {
			flags = append(flags, mp4.TextFlags{
				Default: has("default"), Forced: has("forced"), HearingImpaired: has("hearing_impaired"), Commentary: has("comment"),
			})
		}
	}
	if !j.container.ISO() || len(flags) == 0 {
		return nil
	}
	return mp4.Edit(j.draft, func(m *mp4.Movie) error {
		m.FlagText(flags)
		return nil
	})
}
