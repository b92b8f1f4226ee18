package transcode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/storage/store"
	"headroom/internal/video/recipe"
)

// The keys of the store that are not derived from content.
const (
	planKey   = "plan.json"
	listKey   = "chunks.ffconcat"
	mendedKey = "mended.nut"
)

// scratch names the job's work directory, and the draft of its output, which must be on the output's
// file system. Both are named for the output, so that a second run finds them. The draft lies in a private directory:
// the work directory, or one of its own.
func (j *job) scratch() (workDir, draft string) {
	r := j.run
	dir, name := filepath.Split(j.Output)
	switch remote := bucket.IsURL(j.Output); {
	case r.shared != nil:
		workDir = filepath.Join(r.scratch, "headroom-"+j.unique)
		dir = filepath.Join(dir, files.Draft(r.draftPrefix()+j.unique))
	case r.WorkDir != "" || remote:
		workDir = filepath.Join(cmp.Or(r.WorkDir, store.CachedWork()), files.Hidden(files.Absolute(j.Output))[1:])
		dir = filepath.Join(dir, files.Draft(files.Hidden(workDir)))
	default:
		workDir = filepath.Join(dir, files.Hidden(name))
		dir = workDir
	}
	if bucket.IsURL(j.Output) {
		dir = workDir
	}
	return workDir, filepath.Join(dir, files.Draft("output"))
}

// draftDir is a directory on the file system that the output is joined on.
func (j *job) draftDir() string {
	_, draft := j.scratch()
	if !files.IsDir(filepath.Dir(draft)) { // in a stage that does not join
		return j.store.Root()
	}
	return filepath.Dir(draft)
}

// openStore locks the job's work directory, and finds out before the work whether the output can be put in place.
func (j *job) openStore() error {
	dir, draft := j.scratch()
	if j.run.DryRun {
		j.store = store.Peek(dir)
		return nil
	} else if j.run.Sample {
		return j.openSampleStore()
	}
	onDisk := !bucket.IsURL(j.Output) && j.team == nil
	if onDisk {
		if err := j.folder.MakeDir(filepath.Dir(j.Output)); err != nil {
			return fmt.Errorf("cannot write there (%w); choose another output", err)
		}
	}
	err := files.MakePrivate(dir)
	if err == nil {
		j.store, err = store.Open(dir)
	}
	switch {
	case errors.Is(err, store.ErrLocked):
		return fmt.Errorf("%s: %w; wait for that one, or choose another output", j.Output, err)
	case err != nil && filepath.Dir(draft) == dir && onDisk:
		return fmt.Errorf("cannot write there (%w); choose another output", err)
	case err != nil:
		return fmt.Errorf("cannot write the chunks (%w); choose another `workDir`", err)
	case !onDisk:
		return nil
	}
	if holder := filepath.Dir(draft); holder != dir {
		if err := cmp.Or(os.RemoveAll(holder), files.MakePrivate(holder)); err != nil {
			return fmt.Errorf("cannot write there (%w); choose another output", err)
		}
	}
	return j.tryPlace(filepath.Dir(draft))
}

func (j *job) openSampleStore() error {
	dir, err := j.run.WorkDir, error(nil)
	if dir != "" {
		err = os.MkdirAll(dir, 0o777)
	}
	if err == nil {
		dir, err = os.MkdirTemp(dir, "headroom-sample-")
	}
	if err == nil {
		j.store, err = store.Open(dir)
	}
	if err != nil {
		return fmt.Errorf("cannot write the samples (%w); choose another `workDir`", err)
	}
	return nil
}

// closeStore removes the work directory, unless it holds work that a second run can use.
func (j *job) closeStore() {
	if j.store == nil || j.run.DryRun {
		return
	}
	if dir, draft := j.scratch(); filepath.Dir(draft) != dir && !j.run.Sample {
		_ = os.RemoveAll(filepath.Dir(draft)) // the next run clears what stays
	}
	reusable := j.store.HoldsWork() && !recipe.ReadsFiles(j.run.Recipe.Video.Filter)
	if j.disprovedOldWork() {
		reusable = false
		j.note("the chunks that an earlier release left may be of another file, and are removed; a rerun starts afresh")
	}
	switch {
	case j.Err != nil && !j.run.Sample && j.run.shared == nil && (reusable || errors.Is(j.Err, errForeignWork)):
		_ = j.store.Close() // the lock ends with the process in any case
		if !errors.As(j.Err, new(Refusal)) {
			j.note("the finished chunks stay in %s; a rerun goes on from there, or remove them", j.store.Root())
		}
	default:
		if err := j.store.Destroy(); err != nil {
			j.note("could not remove the work directory: %v", err)
		}
	}
}

// accept stores a finished draft.
func (j *job) accept(ctx context.Context, key string, receipt store.Receipt) error {
	if err := j.store.Accept(key, receipt); err != nil || j.run.shared == nil {
		return j.blameDisk(err, j.store.Root())
	}
	err := j.run.shared.Push(ctx, j.store, key)
	if j.team != nil && key != mendedKey {
		j.store.Drop(key)
	}
	return j.blameDisk(err, j.run.WorkDir)
}

func (j *job) draftPath(key string) string { return j.store.Path(files.Draft(key)) }

// streamPath is where an encoder's program writes. Some tell the format by the extension.
func (j *job) streamPath(key string) string {
	return j.store.Path(key + "." + cmp.Or(map[string]string{"av1": "ivf", "vp9": "ivf", "h264": "264"}[j.Codec], j.Codec))
}
