package planner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"headroom/internal/encode/asset"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/job"
	"headroom/internal/encode/workdir"
	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
	"headroom/internal/text/redact"
	"headroom/internal/video/cue"
	"headroom/internal/video/loss"
)

// prepareOverlays gives a plan's commands what they draw over the video, from files on this machine.
func (p Planner) prepareOverlays(ctx context.Context, made *Planned) (err error) {
	asked := p.Recipe.Video
	if !asked.Draws() {
		return nil
	}
	d := drawing{Planner: p, FFmpeg: made.FFmpeg, scratch: p.Dir}
	if p.Mode == job.DryRun { // which tries the user's files all the same
		if d.scratch, err = workdir.Temporary(""); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, d.scratch.Release(false)) }()
	}
	drawn := &made.FFmpeg.Drawn
	if asked.Logo != "" {
		if drawn.Logo, err = d.logo(ctx); err != nil {
			return err
		}
	}
	if asked.BurnSubtitles != "" {
		if err := d.subtitles(ctx, drawn); err != nil {
			return err
		}
	}
	if drawn.Text != "" && p.Mode != job.DryRun {
		if err := p.checkFonts(ctx, made.FFmpeg); err != nil {
			return err
		}
	}
	if drawn.Logo != "" || drawn.Pictures != "" {
		_, _, err = made.FFmpeg.OverlayFormats()
	}
	return err
}

// checkFonts warns of subtitles that would be drawn as empty boxes, or not at all.
func (p Planner) checkFonts(ctx context.Context, commands ffmpeg.Job) error {
	missing, err := commands.MissingGlyph(ctx)
	if err != nil {
		return fmt.Errorf("trying `recipe.video.burnSubtitles`: %w", err)
	} else if missing == 0 {
		return nil
	}
	return p.Warn(p.Notify, loss.New(loss.Subtitles, loss.WholeFile,
		"the burnt subtitles lack characters such as %#U, which no font here has; install one that does, such as Noto", missing))
}

// drawing makes the files of ffmpeg.Drawn in a scratch directory.
type drawing struct {
	Planner
	FFmpeg  ffmpeg.Job
	scratch *workdir.Dir
}

func (d drawing) path(key string) string { return ffmpeg.Absolute(d.Dir.Path(key)) }

func (d drawing) logo(ctx context.Context) (string, error) {
	name, key := d.Recipe.Video.Logo, d.FFmpeg.Plan.DrawnKey("png")
	image, err := asset.Read(ctx, d.Storage, name)
	if err != nil {
		return "", diag.Errorf(diag.InvalidRecipe, "`recipe.video.logo` %w", err)
	}
	if err := d.FFmpeg.ShrinkLogo(ctx, image, d.scratch.DraftOf(key)); err != nil {
		return "", diag.Errorf(diag.InvalidRecipe, "`recipe.video.logo` %s cannot be read as an image (%w); give a PNG, JPEG, GIF, BMP or still WebP", redact.Name(name), err)
	}
	return d.path(key), d.scratch.Commit(key)
}

func (d drawing) subtitles(ctx context.Context, drawn *ffmpeg.Drawn) (err error) {
	extracted, key := d.FFmpeg.Plan.DrawnKey("mks"), d.FFmpeg.Plan.DrawnKey("drawn")
	track, inSource := d.FFmpeg.Plan.Burnt()
	text := track.Worded()
	if !inSource {
		text, err = d.wrap(ctx, extracted)
	} else if d.Mode != job.DryRun {
		if err = d.extract(ctx, extracted); errors.Is(err, ffmpeg.ErrNoCues) { // as in a range where nobody speaks
			return nil
		}
	}
	if err == nil && text {
		err = diag.Wrap(diag.FFmpegUnusable, d.Tool.RequireLibass(ctx))
	}
	finish := d.FFmpeg.RecolourSubtitles
	switch {
	case err != nil:
		return err
	case !text:
		drawn.Pictures, finish = d.path(key), d.FFmpeg.RenderSubtitles
	case d.FFmpeg.Plan.Canvas().Colour.HighDynamicRange():
		drawn.Text = d.path(key)
	default:
		drawn.Text = d.path(extracted)
		return nil
	}
	if d.Mode == job.DryRun {
		return nil
	}
	if err := finish(ctx, d.path(extracted), d.Dir.DraftOf(key)); err != nil {
		return fmt.Errorf("drawing `recipe.video.burnSubtitles`: %w", workdir.BlameDisk(err, d.Dir.Root()))
	}
	return d.Dir.Commit(key)
}

// wrap takes the subtitles from the user's file, and reports whether they are text.
func (d drawing) wrap(ctx context.Context, key string) (text bool, _ error) {
	name := d.Recipe.Video.BurnSubtitles
	file, err := asset.Read(ctx, d.Storage, name)
	if err != nil {
		return false, diag.Errorf(diag.InvalidRecipe, "`recipe.video.burnSubtitles` %w", err)
	}
	decoded, guessed := "", false
	if text = !ffmpeg.IsPGS(file); text {
		decoded, guessed = cue.FileText(file)
		file = []byte(decoded)
	}
	if err := d.Tool.WrapSubtitles(ctx, file, "", d.scratch.DraftOf(key)); err != nil {
		return false, diag.Errorf(diag.InvalidRecipe, "`recipe.video.burnSubtitles` %s cannot be read (%w); give SRT, ASS, WebVTT or PGS",
			redact.Name(name), err)
	} else if guessed {
		d.Notify.Printf(diag.TrackConverted, "%s is not UTF-8 or UTF-16, and is read as Windows-1252, which is right only for Western European languages",
			asset.Base(name))
	}
	return text, d.scratch.Commit(key)
}

// extract takes the subtitles from the source, unless an earlier run or another machine has.
func (d drawing) extract(ctx context.Context, key string) error {
	if shared := d.Dir.Shared; shared != nil {
		if err := shared.Pull(ctx, d.Dir.Dir, key); err != nil {
			return err
		}
	}
	if _, whole := d.Dir.Receipt(key); whole {
		// The subtitles filter opens any format, and whoever can write to a shared store might have left a playlist there.
		if data, err := os.ReadFile(d.Dir.Path(key)); err != nil || bytes.HasPrefix(data, []byte("\x1a\x45\xdf\xa3")) {
			return err
		}
	}
	track, _ := d.FFmpeg.Plan.Burnt()
	if err := d.FFmpeg.ExtractSubtitles(ctx, track, d.Dir.DraftOf(key)); err != nil {
		return fmt.Errorf("reading `recipe.video.burnSubtitles`: %w", workdir.BlameDisk(err, d.Dir.Root()))
	}
	return d.Dir.Store(ctx, key, new(store.Receipt))
}
