package transcode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/storage/store"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// reading is a source as the planner needs it.
type reading struct {
	*ffmpeg.Probed
	decoded, mended bool
	// slowPath says why either was needed.
	slowPath string
}

// probe reads a source's header and packets, and refuses what cannot be encoded rightly.
func (j *job) probe(ctx context.Context) (*ffmpeg.Probed, error) {
	r := j.run
	probed, err := r.tool.ProbeAfter(ctx, j.seen, j.input, r.Recipe.Video.Stream)
	if err != nil {
		return nil, err
	}
	j.header = probed.Header()
	video := &probed.Source.Video
	if video.Colour.HighDynamicRange() {
		if err := r.tool.ReadHDR(ctx, j.input, video); err != nil {
			return nil, err
		}
	}
	if back := video.TimeBase.Duration(probed.Index.Rewind); probed.Retiming == nil && back > time.Second {
		return nil, fmt.Errorf("its clock runs back by %s, which its format does not allow; copy it to .mkv with ffmpeg -c copy, and check that", media.FormatTime(back))
	}
	return probed, nil
}

// list finds the frames that a source shows, by a slower way where its packets do not tell.
func (j *job) list(ctx context.Context, probed *ffmpeg.Probed, distrust bool) (read reading, err error) {
	read.Probed = probed
	if mend := probed.Retiming; mend != nil {
		read.mended, read.slowPath = true, jumps(mend)
		if j.Plan == nil {
			j.note("copying it with a steady clock first, because %s", read.slowPath)
		}
		if read.Probed, err = j.mend(ctx, probed); err != nil {
			return read, err
		}
	}
	if err := j.admit(read.Source); err != nil {
		return read, err
	}
	switch {
	case read.Source.Damage != nil:
		read.Index.Doubt = "it is damaged"
	case distrust && read.Index.Doubt == "":
		read.Index.Doubt = "its packets do not match the frames it shows"
	case read.Index.Doubt == "":
		return read, nil
	}
	if read.decoded = true; !read.mended {
		read.slowPath = read.Index.Doubt
	}
	if j.Plan == nil || !j.Plan.Decoded {
		j.note("decoding it once to list its frames, because %s", read.Index.Doubt)
	}
	return read, j.run.tool.Reindex(ctx, j.inputOf(read.mended), read.Probed)
}

// describePicture adds what only decoded frames, and a trial of the user's filter, can tell.
func (j *job) describePicture(ctx context.Context, read reading, unsteady bool) error {
	r, source, path := j.run, &read.Source, j.inputOf(read.mended)
	if err := r.tool.ReadFields(ctx, path, source); err != nil {
		return err
	}
	if err := r.tool.ReadAlpha(ctx, path, source); err != nil {
		return err
	}
	chosen, err := j.chooseEncoder(ctx, source.Video)
	if err != nil {
		return err
	}
	if !unsteady {
		if unsteady, err = r.tool.HidesAspectChange(ctx, chosen.Build, ffmpeg.Input{Path: path, Source: *source}); err != nil {
			return err
		}
	}
	if unsteady {
		if j.Plan == nil || !j.Plan.Source.Video.Surveyed {
			j.note("decoding it once before planning, because its size, shape, colours or interlacing changes midway")
		}
		if err := r.tool.Survey(ctx, path, source); err != nil {
			return err
		}
	}
	if filter := r.Recipe.Video.Filter; filter != "" {
		if err := r.tool.RequireFilters(ctx, recipe.FilterNames(filter)); err != nil {
			return err
		}
		source.Video.Filtered, err = r.tool.Filtered(ctx, source.Video, filter)
	}
	return err
}

func jumps(mend *media.Retiming) string {
	return "its clock jumps, first at " + media.FormatTime(mend.First)
}

func (j *job) mend(ctx context.Context, probed *ffmpeg.Probed) (*ffmpeg.Probed, error) {
	if err := needRoom(j.store.Root(), j.identity.Size*9/10); err != nil {
		return nil, err
	}
	copied, err := j.run.tool.Remux(ctx, probed, j.input, j.draftPath(mendedKey))
	if err != nil {
		return nil, err
	}
	j.mended = j.store.Path(mendedKey)
	return copied, j.accept(ctx, mendedKey, store.Receipt{})
}

// findMended reports whether the mended copy that an earlier run made is still there.
func (j *job) findMended(ctx context.Context) (bool, error) {
	shared := j.run.shared
	if shared == nil {
		_, whole := j.store.Receipt(mendedKey)
		j.mended = j.store.Path(mendedKey)
		return whole, nil
	}
	receipt, stored, err := shared.Receipt(ctx, mendedKey)
	if !stored {
		return false, err
	}
	found, err := j.run.locate(ctx, shared.Path(mendedKey, receipt))
	if j.mended = found.input; errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return found.identity.Size == receipt.Size, err
}

// inputOf is what a plan's commands read.
func (j *job) inputOf(mended bool) string {
	if mended {
		return j.mended
	}
	return j.input
}

// admit refuses a source whose output would not be right, unless the user has accepted that.
func (j *job) admit(source media.Source) error {
	if profile := source.Video.HDR.DolbyOnly; profile != 0 && !j.run.Force {
		return fmt.Errorf("it is Dolby Vision profile %d, whose colours would come out green and purple; pass `force` to encode it all the same", profile)
	}
	return j.checkDamage(source.Damage, source)
}
