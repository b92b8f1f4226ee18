// Package workdir is where the stages leave one source's plan, chunks and draft for each other, and for a later run.
package workdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"headroom/internal/storage/files"
	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
)

// The keys that are not derived from content.
const (
	planKey = "plan.json"
	// RemuxedKey is the copy of a source whose clock jumps.
	RemuxedKey = "mended.nut"
)

// Dir is an open work directory.
type Dir struct {
	*store.Dir
	Paths Paths
	// Shared is where a job on several machines keeps all that it has made.
	Shared *store.Shared
}

// Peek is for reading what an earlier run left. It creates nothing.
func Peek(p Paths) *Dir { return &Dir{Dir: store.Peek(p.Dir), Paths: p} }

// Temporary is a new one, below a directory if that is not empty.
func Temporary(below string) (_ *Dir, err error) {
	var opened *store.Dir
	if below != "" {
		err = os.MkdirAll(below, 0o777)
	}
	if err == nil {
		below, err = os.MkdirTemp(below, "headroom-sample-")
	}
	if err == nil {
		opened, err = store.Open(below)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the samples (%w); choose another `workDir`", err)
	}
	return &Dir{Dir: opened, Paths: inside(below)}, nil
}

// Try makes a directory that is to hold work directories, and says why it cannot.
func Try(below string) error {
	err := os.MkdirAll(below, 0o777)
	if err == nil {
		below, err = os.MkdirTemp(below, "headroom-")
	}
	if err != nil {
		return diag.Errorf(diag.OutputUnwritable, "`workDir` cannot be written (%w); choose another directory", err)
	}
	return os.Remove(below)
}

// Open makes and locks a work directory, the output's directory like a model, and the draft's.
func Open(p Paths, folder files.Model) (*Dir, error) {
	unwritable := func(err error) error { return fmt.Errorf("cannot write there (%w); choose another output", err) }
	if p.onDisk {
		if err := folder.MakeDir(filepath.Dir(p.Output)); err != nil {
			return nil, unwritable(err)
		}
	}
	d, holder := &Dir{Paths: p}, filepath.Dir(p.Draft)
	err := files.MakePrivate(p.Dir)
	if err == nil {
		d.Dir, err = store.Open(p.Dir)
	}
	switch {
	case errors.Is(err, store.ErrLocked):
		return nil, fmt.Errorf("%s: %w; wait for that one, or choose another output", p.Output, err)
	case err != nil && holder == p.Dir && p.onDisk:
		return nil, unwritable(err)
	case err != nil:
		return nil, fmt.Errorf("cannot write the chunks (%w); choose another `workDir`", err)
	case holder != p.Dir:
		if err := cmp.Or(os.RemoveAll(holder), files.MakePrivate(holder)); err != nil {
			return nil, errors.Join(unwritable(err), d.Release(d.HoldsWork()))
		}
	}
	return d, nil
}

// Release removes the draft, and the directory unless it is to be kept.
func (d *Dir) Release(keep bool) error {
	_ = os.RemoveAll(d.Paths.Draft) // the next run clears what stays
	if d.DraftDir() != d.Paths.Dir {
		_ = os.RemoveAll(d.DraftDir())
	}
	if keep {
		_ = d.Close() // the lock ends with the process in any case
		return nil
	}
	return d.Destroy()
}

// Tidy removes what a run has left, unless another has it open by now. A draft can outlast a work directory that was in memory.
func Tidy(p Paths) error {
	if holder := filepath.Dir(p.Draft); !files.IsDir(p.Dir) && !files.IsDir(holder) || cmp.Or(files.RefuseLinks(p.Dir), files.RefuseLinks(holder)) != nil {
		return nil //nolint:nilerr // one that holds a link is no run's
	}
	left, err := store.Open(p.Dir)
	if errors.Is(err, store.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	return (&Dir{Dir: left, Paths: p}).Release(false)
}

// DraftDir is the directory that the output is joined in.
func (d *Dir) DraftDir() string { return filepath.Dir(d.Paths.Draft) }

// DraftOf is where to write an object until it is whole.
func (d *Dir) DraftOf(key string) string { return d.Path(files.Draft(key)) }

// Store turns the draft of a key into the object, for every machine, and completes its receipt.
func (d *Dir) Store(ctx context.Context, key string, receipt *store.Receipt) error {
	err := d.Accept(key, *receipt)
	if receipt.Size = d.Size(key); err != nil || d.Shared == nil {
		return BlameDisk(err, d.Root())
	}
	return BlameDisk(d.Shared.Push(ctx, d.Dir, key), files.Beside(d.Shared.Path(key, *receipt), ""))
}

// ReadPlan gives nil if none is stored.
func (d *Dir) ReadPlan(ctx context.Context) ([]byte, error) {
	if d.Shared != nil {
		return d.Shared.Get(ctx, planKey)
	}
	return d.StoredPlan()
}

// StoredPlan is ReadPlan on one machine.
func (d *Dir) StoredPlan() ([]byte, error) { return d.Get(planKey) }

// WritePlan stores a plan.
func (d *Dir) WritePlan(ctx context.Context, data []byte) error {
	if d.Shared != nil {
		return d.Shared.Put(ctx, planKey, data)
	}
	return BlameDisk(d.Put(planKey, data), d.Root())
}
