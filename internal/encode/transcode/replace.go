package transcode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"headroom/internal/encode/library"
	"headroom/internal/encode/seal"
	"headroom/internal/storage/files"
	"headroom/internal/storage/store"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// inPlace is the output that takes a source's place. It keeps the name where it can, so that the swap is one rename.
func (r *run) inPlace(source string) (string, *recipe.Container) {
	own, err := recipe.FindContainer(filepath.Ext(source))
	if err == nil {
		_, err = r.codecFor(own, false)
	}
	if err == nil && (own == r.container || r.Container == "" && r.Replace) {
		return source, own
	}
	return library.Stem(source) + "." + r.container.Name, r.container
}

// judgeReplacement says what is known against replacing a source before it is read.
func (j *job) judgeReplacement() error {
	switch err := j.checkRemovable(); {
	case err != nil && j.found:
		j.Skipped = err.Error()
		return nil
	case err != nil:
		return err
	}
	for _, identity := range []media.Identity{j.identity, j.identity.Unsampled()} { // the second is version 1's
		if bytes, known := store.RecallSize(j.memoKey(identity)); known {
			j.Skipped = j.tooLarge(bytes)
			break
		}
	}
	return nil
}

// checkRemovable says what else would suffer if the source went now.
func (j *job) checkRemovable() error {
	switch err := files.Replaceable(j.Source); {
	case errors.Is(err, files.ErrBusy):
		return fmt.Errorf("it %w; run again once that has finished", err)
	case err != nil:
		return fmt.Errorf("it %w; write a copy with `output`, and leave out `replace`", err)
	}
	if link := j.run.tree.links.To(j.Source); link != "" && !files.Same(j.Source, j.Output) {
		return fmt.Errorf("the link %s leads to it, and would lead nowhere once it is %s; remove the link first", link, j.Output)
	}
	if now, err := os.Stat(j.Source); err != nil || !sameState(j.info, now) {
		return errors.New("it is still changing; run again once nothing writes to it")
	}
	return nil
}

func (j *job) memoKey(identity media.Identity) string {
	stamp := plan.Job{Identity: identity, Recipe: j.run.Recipe}.Stamp()
	return strings.Join([]string{files.Absolute(j.Source), j.container.Name, stamp}, "\x00")
}

// tooLarge says why an output of this size does not replace the source, if so.
func (j *job) tooLarge(bytes int64) string {
	if share := 100 * float64(bytes) / float64(j.identity.Size); 100-share < j.run.MinSaving {
		return fmt.Sprintf("its output comes to %.1f%% of its size, and `minSaving` is %g%%", share, j.run.MinSaving)
	}
	return ""
}

// weigh skips a job, now and in later runs, whose joined file saves too little to replace its source.
func (j *job) weigh(context.Context) error {
	if !j.run.Replace {
		return nil
	}
	if j.Skipped = j.tooLarge(j.Bytes); j.Skipped != "" {
		store.RememberSize(j.memoKey(j.identity), j.Bytes)
	}
	return nil
}

// quiet is how long a source must have gone unchanged before it is replaced. Some programs open a file
// for each write, and those on another machine do not show as having it open.
const quiet = 3 * time.Second

// swap puts the checked draft in the source's place.
func (j *job) swap(ctx context.Context) error {
	sum, err := seal.Hash(j.Source)
	if err != nil {
		return err
	}
	if err := j.seal(sum); err != nil {
		return err
	}
	if age := time.Since(j.info.ModTime()); age.Abs() < quiet {
		select {
		case <-time.After(min(quiet, quiet-age)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := j.inherit(); err != nil {
		return err
	}
	// What takes time comes before the last look at the two files.
	if err := cmp.Or(files.Flush(j.draft), j.checkPrior(ctx), j.checkRemovable()); err != nil {
		return err
	}
	if err := j.run.files.Publish(ctx, j.draft, j.Output, j.overwrites); err != nil {
		return err
	}
	j.checkExposure()
	return j.removeSource()
}

// inherit gives the draft all that the file system knows of the source, and no reader that its old place kept out.
func (j *job) inherit() error {
	var readers files.Readers
	if !files.Shield(j.Source, j.Output).Everyone() {
		readers = j.readers()
	}
	if j.prior != nil && !j.prior.itself {
		readers = readers.And(files.ReadersOf(j.Output, j.Output))
	}
	_ = os.Chtimes(j.draft, time.Time{}, j.info.ModTime()) // some shares refuse it
	losses, err := j.checkInherited(files.Inherit(j.draft, j.Source, readers))
	for _, lost := range losses {
		j.note("%s", lost.Message)
	}
	return err
}

// checkInherited takes what files.Inherit says of the source.
func (j *job) checkInherited(attributes []string, err error) (losses []loss.Loss, _ error) {
	if err != nil {
		return nil, fmt.Errorf("it %w; run this as its owner, or write a copy with `output` and leave out `replace`", err)
	}
	for _, name := range attributes {
		losses = append(losses, loss.New(loss.Metadata, loss.WholeFile, "the extended attribute %s cannot be kept", name))
	}
	if err := j.checkLosses(losses...); err != nil {
		return nil, err
	}
	return losses, nil
}

// removeSource ends a replacement whose output, which is on disk by now, has another name.
func (j *job) removeSource() error {
	if j.prior == nil || !j.prior.itself {
		err := j.checkRemovable()
		if err == nil {
			err = errors.Unwrap(os.Remove(j.Source))
		}
		if err != nil {
			return fmt.Errorf("%s is finished, but the source stays: %w", j.Output, err)
		}
		library.Follow(j.Source, j.Output, j.run.tree.links)
	}
	j.Replaced = true
	return nil
}
