package join

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"headroom/internal/encode/losses"
	"headroom/internal/video/inventory"
	"headroom/internal/video/media"
	"headroom/internal/video/mp4"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// finishBoxes puts into a joined MP4 or MOV the flags, tracks, boxes and tags that ffmpeg cannot write.
func (j *Joiner) finishBoxes(ctx context.Context, p *plan.Plan, contents *inventory.Inventory) error {
	draft := j.Dir.Paths.Draft
	if flags := textFlags(p); j.Container.ISO() && len(flags) > 0 {
		if err := mp4.Edit(draft, func(m *mp4.Movie) error { m.FlagText(flags); return nil }); err != nil {
			return err
		}
	}
	if load, needed := cargo(p, losses.Intent(p, j.Container), contents); needed {
		// What a header that cannot be read holds is found missing afterwards.
		if err := j.Tool.Carry(ctx, j.Input, draft, load); err != nil && !errors.Is(err, mp4.ErrUnsupported) {
			return fmt.Errorf("copying its metadata and data tracks: %w", err)
		}
	} else if tags := foreignTags(j.Container, p); len(tags) > 0 {
		return mp4.Edit(draft, func(m *mp4.Movie) error { m.AddTags(tags); return nil })
	}
	return nil
}

// foreignTags are those of the source that ffmpeg does not write, and that still hold.
func foreignTags(container *recipe.Container, p *plan.Plan) map[string]string {
	tags := container.ForeignTags(p.Source.TagValues)
	maps.DeleteFunc(tags, func(name, _ string) bool { return plan.LevelTag(name) && slices.ContainsFunc(p.Tracks, p.Levels) })
	return tags
}

// textFlags are those that the subtitles have in the source.
func textFlags(p *plan.Plan) (flags []mp4.TextFlags) {
	for _, t := range p.Tracks {
		if has := func(flag string) bool { return slices.Contains(t.Labels.Dispositions, flag) }; t.Kind == media.Subtitle {
			flags = append(flags, mp4.TextFlags{
				Default: has("default"), Forced: has("forced"), HearingImpaired: has("hearing_impaired"), Commentary: has("comment"),
			})
		}
	}
	return flags
}

// cargo is what to carry over from the source's boxes, if it has any that are needed.
func cargo(p *plan.Plan, intent inventory.Intent, contents *inventory.Inventory) (load mp4.Cargo, needed bool) {
	if contents == nil || !intent.Boxes || !strings.HasPrefix(contents.Format, "mov") || len(intent.Verbatim) == 0 && !contents.Takes(inventory.Boxes) {
		return load, false
	}
	load.Origin = p.Origin()
	made := slices.Insert(intent.Made, 0, contents.Video)
	for i, number := range made {
		rearranged := number == contents.Video && (p.Job.Recipe.Video.Filter != "" || p.Source.Video.Crops()) || slices.Contains(intent.Recoded, number)
		added := i > 0 && made[i-1] == number // a stereo mix
		load.Made = append(load.Made, mp4.Made{ID: contents.Streams[number].ID, Rearranged: rearranged || added})
	}
	for _, number := range intent.Verbatim {
		load.Tracks = append(load.Tracks, contents.Streams[number].ID)
	}
	return load, true
}
