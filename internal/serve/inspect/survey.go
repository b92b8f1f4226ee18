package inspect

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"headroom/internal/encode"
	"headroom/internal/encode/intake"
	"headroom/internal/encode/job"
	"headroom/internal/encode/library"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/video/rule"
)

// The videos of a folder are looked at so many at a time, which may take an ffprobe for each, and no more than so many in all.
const lookedAtOnce, mostLookedAt = 32, 512

// tally counts some files.
type tally struct {
	files int
	bytes int64
}

func (t *tally) add(bytes int64) { t.files, t.bytes = t.files+1, t.bytes+bytes }

// survey is what a job would do with its source, as far as that was looked at.
type survey struct {
	spec job.Spec
	// folder says that the source is one. excluded counts its videos that a rule leaves alone by name, size or age, and videos the rest.
	folder   bool
	excluded int
	videos   tally
	// seen are those that were looked at. Of them, taken would be encoded, and refused would fail.
	seen, taken, refused tally
	// names are those of the taken, in an order that has nothing to do with the files, and is the same each time.
	names []string
	// left is why one of the others gets no output: a failure, if there is one.
	left *encode.Result
}

// survey looks at videos until it has found so many that would be encoded.
func (i *Inspector) survey(ctx context.Context, spec job.Spec, wanted int) (*survey, error) {
	s, root := &survey{spec: spec}, spec.Sources[0]
	if s.folder = files.IsDir(root); !s.folder {
		err := s.look(ctx, i.engine, spec)
		s.videos, s.folder = s.seen, bucket.IsURL(root) && (s.seen.files > 1 || len(s.names) == 1 && s.names[0] != root)
		return s, err
	}
	names := s.list(ctx, library.At(root, spec.Output, spec.WorkDir), "")
	slices.SortFunc(names, byHash)
	for some := range slices.Chunk(names[:min(len(names), mostLookedAt)], lookedAtOnce) {
		if err := s.look(ctx, i.engine, s.only(some...)); err != nil {
			return nil, err
		} else if len(s.names) >= wanted {
			break
		}
	}
	return s, ctx.Err()
}

func byHash(a, b string) int {
	return cmp.Or(cmp.Compare(xxhash.Sum64String(filepath.Base(a)), xxhash.Sum64String(filepath.Base(b))), cmp.Compare(a, b))
}

// list gives the paths of the videos below a directory of the library.
func (s *survey) list(ctx context.Context, folder library.Folder, dir string) (paths []string) {
	var rules []rule.Rule
	for _, r := range s.spec.Rules {
		rules = append(rules, r.Rule)
	}
	// What cannot be listed is not counted. The job itself tells of it.
	_ = folder.List(dir, func(e library.Entry, info fs.FileInfo) {
		switch {
		case ctx.Err() != nil || (e.Link || e.Entered(info)) && s.spec.Bounds.Check(e.Path) != nil:
		case e.Entered(info):
			paths = append(paths, s.list(ctx, folder, e.Name)...)
		case !e.Video:
		case intake.Excludes(rules, s.spec.Sources[0], e, info.Size(), info.ModTime()) != nil:
			s.excluded++
		default:
			paths = append(paths, e.Path)
			s.videos.add(info.Size())
		}
	})
	return paths
}

func (s *survey) look(ctx context.Context, engine *encode.Engine, spec job.Spec) error {
	report, err := engine.Screen(ctx, spec)
	for _, outputs := range bySource(report.Results) {
		r := telling(outputs)
		switch s.seen.add(r.SourceBytes); {
		case r.Made():
			s.names = append(s.names, r.Source)
			s.taken.add(r.SourceBytes)
		case r.Err != nil:
			s.left = &r
			s.refused.add(r.SourceBytes)
		default:
			s.left = cmp.Or(s.left, &r)
		}
	}
	slices.SortFunc(s.names, byHash)
	return blame("", err)
}

// only is the job for some videos of the source.
func (s *survey) only(paths ...string) job.Spec {
	spec := s.spec
	switch root := spec.Sources[0]; {
	case !s.folder:
	case files.IsRemote(root):
		spec.Sources = paths
	default:
		spec.Only = new(job.Selection)
		for _, path := range paths {
			name, _ := filepath.Rel(root, path) // it was found below that
			spec.Only.Names = append(spec.Only.Names, name)
		}
	}
	return spec
}

// bySource groups the results, of which those of one source follow each other.
func bySource(results []encode.Result) (groups [][]encode.Result) {
	for i, r := range results {
		if i == 0 || r.Source != results[i-1].Source {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	return groups
}

// telling is the output that stands for its source: one that is made, or else one that fails.
func telling(outputs []encode.Result) encode.Result {
	at := slices.IndexFunc(outputs, encode.Result.Made)
	if at < 0 {
		at = max(0, slices.IndexFunc(outputs, func(r encode.Result) bool { return r.Err != nil }))
	}
	return outputs[at]
}
