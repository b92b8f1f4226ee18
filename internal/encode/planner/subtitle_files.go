package planner

import (
	"context"
	"fmt"

	"headroom/internal/encode/asset"
	"headroom/internal/text/diag"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// addSubtitleFiles makes tracks of those that the recipe names.
func (p Planner) addSubtitleFiles(ctx context.Context, made *plan.Plan) error {
	for _, name := range p.Recipe.SubtitleFiles {
		track, guessed, err := p.readSubtitleFile(ctx, name)
		if err != nil {
			return err
		} else if guessed {
			made.Notes = append(made.Notes, diag.New(diag.TrackConverted,
				"%s is not UTF-8 or UTF-16, and is read as Windows-1252, which is right only for Western European languages", track.File))
		}
		made.AddSubtitleFile(track)
	}
	return nil
}

// loadSubtitleFiles gives a stored plan the contents of those. They come in the recipe's order, less any that were left out.
func (p Planner) loadSubtitleFiles(ctx context.Context, made *plan.Plan) error {
	names := p.Recipe.SubtitleFiles
	for i := range made.Tracks {
		for t := &made.Tracks[i]; t.File != "" && t.Contents == ""; names = names[1:] {
			if len(names) == 0 {
				return fmt.Errorf("its stored plan has %s, and `recipe.subtitleFiles` has not; remove the work directory", t.File)
			} else if asset.Base(names[0]) != t.File {
				continue
			}
			read, _, err := p.readSubtitleFile(ctx, names[0])
			if t.Contents = read.Contents; err != nil {
				return err
			}
		}
	}
	return nil
}

func (p Planner) readSubtitleFile(ctx context.Context, name string) (track media.Track, guessed bool, err error) {
	var data []byte
	if track, err = plan.SubtitleFile(asset.Base(name), asset.Base(p.Source.Name)); err == nil {
		data, err = asset.Read(ctx, p.Storage, name)
	}
	if err == nil {
		guessed, err = p.Tool.ReadSubtitleFile(ctx, &track, data)
	}
	if err != nil {
		err = diag.Errorf(diag.InvalidRecipe, "`recipe.subtitleFiles` %w", err)
	}
	return track, guessed, err
}
