package transcode

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"headroom/internal/storage/files"
	"headroom/internal/storage/store"
	"headroom/internal/video/plan"
)

// triage finds the jobs that need no work, and those whose output may not be written. It reads headers and samples only,
// unless a file is to be written over on the word of its seal.
func (r *run) triage(ctx context.Context) {
	sources := map[int64][]fs.FileInfo{} // by size
	for _, j := range r.jobs {
		if j.info != nil {
			sources[j.info.Size()] = append(sources[j.info.Size()], j.info)
		}
	}
	var group errgroup.Group
	group.SetLimit(r.host.Supply().Allowed.Size())
	for _, j := range r.jobs {
		group.Go(func() error {
			if j.pending() {
				j.Err = refuse(j.identify(ctx))
			}
			if j.pending() {
				j.Err = refuse(j.judgeSource(ctx))
			}
			if j.pending() {
				j.Err = refuse(j.judgeOutput(ctx, sources))
			}
			j.Err = j.excuseSound(ctx, j.Err)
			j.Err = cmp.Or(ctx.Err(), j.Err)
			return nil
		})
	}
	_ = group.Wait() // each job has its own error
	r.refuseClashes()
	r.tidyFinished()
}

func (r *run) refuseClashes() {
	// Names that differ only in letter case are one file on macOS and Windows.
	name := func(j *job) string { return strings.ToLower(files.Entry(j.Output)) }
	taken := map[string]string{}
	for _, j := range r.jobs {
		if j.Skipped == Finished {
			taken[name(j)] = j.Source
		}
	}
	for _, j := range r.jobs {
		switch {
		case !j.pending() || r.Sample:
		case taken[name(j)] != "" && !j.resumesSwap:
			j.Err = refuse(fmt.Errorf("%s is also the output of %s; encode one of them to another directory", j.Output, taken[name(j)]))
		default:
			taken[name(j)] = j.Source
		}
	}
	copies := map[string]string{}
	for i := range r.sidecars {
		s := &r.sidecars[i]
		name := files.Entry(s.Output)
		if other := cmp.Or(taken[strings.ToLower(name)], copies[name]); other == "" {
			copies[name] = s.Source
		} else if !files.Same(other, s.Source) {
			s.Skipped = s.Output + " is also the place of " + other + "; mirror one of them to another directory"
		}
	}
}

// stamper is as much of the job as its stamp depends on.
func (j *job) stamper() plan.Job { return plan.Job{Identity: j.identity, Recipe: j.run.Recipe} }

// keptHeaders is the most sources whose headers, of some kilobytes each, are kept for planning.
const keptHeaders = 500

func (j *job) judgeSource(ctx context.Context) error {
	r := j.run
	if !r.Replace && !r.SkipSameCodec {
		return nil
	}
	j.foreseeEncoder(ctx)
	seen, err := r.tool.ProbeHeader(ctx, j.input)
	if err != nil {
		return err
	} else if len(r.jobs) <= keptHeaders {
		j.seen = seen
	}
	c, err := j.chooseCodec(seen.Video)
	_, sameRecipe := j.stamper().Stamped(seen.Encoder)
	switch {
	case err != nil:
		return err
	case r.Replace && sameRecipe && files.Same(j.Source, j.Output):
		j.Skipped = Finished
	case r.Replace && plan.IsStamp(seen.Encoder) && seen.Codec == c.Name && !r.Overwrite:
		j.Skipped = "Headroom made it with other settings; pass `overwrite` to encode it a second time"
	case r.SkipSameCodec && seen.Codec == c.Name:
		j.Skipped = "it is " + c.Name + " already"
	case r.Replace:
		return j.judgeReplacement()
	}
	return nil
}

// tidyFinished removes what a run left that was killed just after publishing.
func (r *run) tidyFinished() {
	swapping := map[string]bool{}
	for _, j := range r.jobs {
		if j.resumesSwap {
			swapping[files.Absolute(j.Output)] = true
		}
	}
	for _, j := range r.jobs {
		if j.Skipped != Finished || !r.writes() || swapping[files.Absolute(j.Output)] {
			continue
		}
		if workDir, draft := j.scratch(); files.IsDir(workDir) {
			if left, err := store.Open(workDir); err == nil {
				_, _ = left.Destroy(), os.RemoveAll(filepath.Dir(draft)) // what stays is tried again next time
			}
		}
	}
}
