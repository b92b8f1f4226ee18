package publish

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"headroom/internal/encode/join"
	"headroom/internal/encode/library"
	"headroom/internal/encode/seal"
	"headroom/internal/storage/files"
	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// JudgeReplacement says what is known against replacing a source before it is read.
func (t Target) JudgeReplacement() error {
	if err := t.checkRemovable(); err != nil {
		return err
	}
	for _, identity := range []media.Identity{t.Source.Identity, t.Source.Identity.Unsampled()} { // the second is version 1's
		if size, known := store.RecallSize(t.memoKey(identity)); known {
			return t.Site.CheckSaving(identity.Size, size)
		}
	}
	return nil
}

// CheckSaving skips a source, now and in later runs, whose draft saves too little to replace it.
func (t Target) CheckSaving(draft join.Draft) error {
	skip := t.Site.CheckSaving(t.Source.Identity.Size, draft.Bytes)
	if skip != nil {
		store.RememberSize(t.memoKey(t.Source.Identity), draft.Bytes)
	}
	return skip
}

func (t Target) memoKey(identity media.Identity) string {
	stamp := plan.Job{Identity: identity, Recipe: t.Site.Recipe}.Stamp()
	return strings.Join([]string{files.Absolute(t.Source.Name), t.Container.Name, stamp}, "\x00")
}

func notReplaceable(format string, args ...any) error {
	return diag.Errorf(diag.NotReplaceable, format, args...)
}

// checkRemovable says what else would suffer if the source went now.
func (t Target) checkRemovable() error {
	source := t.Source.Name
	switch err := files.Replaceable(source); {
	case errors.Is(err, files.ErrBusy):
		return notReplaceable("it %w; run again once that has finished", err)
	case err != nil:
		return notReplaceable("it %w; write a copy with `output`, and leave out `replace`", err)
	}
	if link := t.Site.Tree.links.To(source); link != "" && !files.Same(source, t.Output) {
		return notReplaceable("the link %s leads to it, and would lead nowhere once it is %s; remove the link first", link, t.Output)
	}
	if now, err := os.Stat(source); err != nil || !sameState(t.Source.Info, now) {
		return notReplaceable("it is still changing; run again once nothing writes to it")
	}
	return nil
}

// quiet is how long a source must have gone unchanged before it is replaced. Some programs open a file
// for each write, and those on another machine do not show as having it open.
const quiet = 3 * time.Second

// swap puts the checked draft in the source's place, and gives its size.
func (t Target) swap(ctx context.Context, draft string, notify diag.Notify, record Record) (size int64, _ error) {
	sum, err := seal.Hash(ctx, t.Source.Name)
	if err == nil {
		size, err = writeSeal(ctx, draft, sum, record)
	}
	if err != nil {
		return 0, err
	}
	if age := time.Since(t.Source.Info.ModTime()); age.Abs() < quiet {
		select {
		case <-time.After(min(quiet, quiet-age)):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	if err := t.inherit(draft, notify); err != nil {
		return 0, err
	}
	// What takes time comes before the last look at the two files.
	if err := cmp.Or(files.Flush(draft), t.checkPrior(ctx), t.checkRemovable()); err != nil {
		return 0, err
	}
	return size, t.Site.Storage.Publish(ctx, draft, t.Output, t.overwrites)
}

// inherit gives the draft all that the file system knows of the source, and no reader that its old place kept out.
func (t Target) inherit(draft string, notify diag.Notify) error {
	var readers files.Readers
	if !files.Shield(t.Source.Name, t.Output).Everyone() {
		readers = t.readers()
	}
	if t.prior != nil && !t.prior.itself {
		readers = readers.And(files.ReadersOf(t.Output, t.Output))
	}
	_ = os.Chtimes(draft, time.Time{}, t.Source.Info.ModTime()) // some shares refuse it
	lost, err := t.checkInherited(files.Inherit(draft, t.Source.Name, readers))
	if err != nil {
		return err
	}
	return t.Site.Warn(notify, lost...)
}

// checkInherited takes what files.Inherit says of the source.
func (t Target) checkInherited(attributes []string, err error) (lost []loss.Loss, _ error) {
	if err != nil {
		return nil, notReplaceable("it %w; run this as its owner, or write a copy with `output` and leave out `replace`", err)
	}
	for _, name := range attributes {
		lost = append(lost, loss.New(loss.Metadata, loss.WholeFile, "the extended attribute %s cannot be kept", name))
	}
	return lost, t.Site.CheckLosses(lost...)
}

// removeSource ends a replacement whose output, which is on disk by now, may have another name.
func (t Target) removeSource() error {
	if t.prior != nil && t.prior.itself {
		return nil
	}
	// After a power cut, the source may be gone only if the output has its name.
	err := cmp.Or(flushPath(t.Output), t.checkRemovable())
	if err == nil {
		err = errors.Unwrap(os.Remove(t.Source.Name))
	}
	if err != nil {
		return notReplaceable("%s is finished, but the source stays: %w", t.Output, err)
	}
	library.Follow(t.Source.Name, t.Output, t.Site.Tree.links)
	_ = flushPath(t.Source.Name) // at worst it is there again
	return nil
}
