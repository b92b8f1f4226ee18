package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/job"
	"headroom/internal/encode/ladder"
	"headroom/internal/encode/seal"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/video/manifest"
	"headroom/internal/video/plan"
)

// existing is a file that has the output's name.
type existing struct {
	files.File
	// itself says that it is the target's source, and isSource that it is any of the job's.
	itself, isSource bool
	// stamped says that Headroom made it, and the next two from what.
	stamped, sameSource, sameRecipe, cutShort bool
	// knowsContent says that the stamp is not one of version 1, and sealed that the file has proved to be as it was made.
	knowsContent, sealed bool
}

// Judge says whether the output may be written, and skips a source whose output has been.
func (t Target) Judge(ctx context.Context, tool ffmpeg.Tool) (Target, error) {
	err := t.judge(ctx, tool)
	return t, err
}

func (t *Target) judge(ctx context.Context, tool ffmpeg.Tool) error {
	s := t.Site
	if s.Mode == job.Sample && s.Output == "" {
		return nil
	}
	if err := s.Tree.CheckIntrusion(t.Output); err != nil && !t.Beside {
		return err
	}
	t.guarded = s.Replace || s.Tree.Holds(t.Output)
	siblings, err := t.judgeOtherManifests(ctx)
	if err != nil {
		return err
	}
	out, err := t.findOutput(ctx)
	switch {
	case err != nil:
		return err
	case out == nil:
		t.overwrites = s.Overwrite && !t.guarded
		return t.tryWrite(ctx)
	case s.Replace && out.itself:
		return t.overwrite(out)
	}
	// What made it does not matter where it is the one file that the user named, and said to overwrite.
	if !s.Overwrite || t.guarded || s.Library || s.Cluster {
		if err := t.readStamp(ctx, tool, out); err != nil {
			return err
		}
	}
	out.cutShort = out.cutShort || out.sameSource && out.sameRecipe && !siblings
	found := situation{
		existing: *out, amongSources: t.Beside || s.Tree.Holds(t.Output), workLeft: files.IsDir(t.WorkDir().Dir),
		doubt: sync.OnceValue(func() string { return t.doubt(ctx, out) }),
	}
	switch verdict, err := s.decide(found); verdict {
	case finished:
		t.FinishedBytes = out.Identity.Size
		return job.ErrFinished
	case resumeSwap, overwrite:
		t.ResumesSwap = verdict == resumeSwap
		return t.overwrite(out)
	default:
		return err
	}
}

func (t Target) tryWrite(ctx context.Context) error {
	if t.Site.Mode != job.Transcode {
		return nil
	}
	if err := t.Site.Storage.TryWrite(ctx, t.Output); err != nil {
		return fmt.Errorf("cannot write %s: %w", t.Output, err)
	}
	return nil
}

// overwrite settles that the output takes the place of a file that is there.
func (t *Target) overwrite(out *existing) error {
	t.prior, t.overwrites = out, true
	if out.Info != nil && !t.readers().Everyone() && files.StrangerOwns(out.Info, t.Source.Info) {
		return inTheWay(t.Output, errors.New("belongs to another user, who would own the copy of a source that not everyone can read"))
	}
	return checkReplaceable(t.Output)
}

// findOutput returns nil where nothing has the output's name.
func (t Target) findOutput(ctx context.Context) (*existing, error) {
	found, err := t.Site.Storage.Locate(ctx, t.Output)
	out := &existing{File: found, itself: t.Output == t.Source.Name, isSource: t.Site.Tree.files[files.Real(t.Output)]}
	out.Name = t.Output
	switch link, _ := os.Lstat(t.Output); {
	case errors.Is(err, fs.ErrNotExist) && link == nil:
		return nil, nil
	case errors.Is(err, fs.ErrNotExist): // a link to nowhere
	case err != nil:
		return nil, fmt.Errorf("cannot write %s: %w; choose another output", t.Output, err)
	case out.Info == nil:
	case !out.Info.Mode().IsRegular():
		return nil, conflict("%s is there and is not a file; choose another output", t.Output)
	default:
		out.itself = t.Source.Info != nil && os.SameFile(t.Source.Info, out.Info)
		out.isSource = out.isSource || t.Site.Tree.isSource(out.Info)
	}
	return out, nil
}

// readStamp fails only where S3 is away: what cannot be read otherwise has no stamp.
func (t Target) readStamp(ctx context.Context, tool ffmpeg.Tool, out *existing) (err error) {
	var seen ffmpeg.Summary
	if t.Container.Streams() {
		var mark manifest.Mark
		mark, err = ladder.ReadMark(ctx, t.Site.Storage, t.Output)
		seen.Encoder, out.Identity.Size = mark.Stamp, mark.Bytes
		if mark.Directory != "" {
			seen.CutShort, err = ladder.CutShort(ctx, t.Site.Storage, t.Output, mark)
		}
	} else {
		seen, err = tool.ProbeHeader(ctx, out.Input)
	}
	if errors.Is(err, bucket.ErrUnavailable) {
		return err
	}
	out.stamped, out.knowsContent, out.cutShort = plan.IsStamp(seen.Encoder), plan.KnowsContent(seen.Encoder), seen.CutShort
	out.sameSource, out.sameRecipe = t.Stamped(seen.Encoder)
	return nil
}

// doubt says why a file with the output's name may hold something that is nowhere else. It is empty
// for one that is as Headroom made it, unless that was to replace a source other than this one.
func (t Target) doubt(ctx context.Context, out *existing) string {
	const onlyCopy = "may be all that is left of another source"
	switch {
	case !out.stamped:
		return "is not known to be Headroom's"
	case t.Site.Replace && !out.sameSource:
		return onlyCopy
	case !out.knowsContent:
		return "was made by an earlier release, whose stamp cannot show that it is unchanged"
	case t.Container.Streams():
		return ""
	}
	replaced, intact := t.checkSeal(ctx, out.File)
	if !intact {
		return edited
	}
	// A sample can miss where two files differ.
	if replaced != 0 {
		if sum, err := seal.Hash(ctx, t.Source.Name); err != nil || sum != replaced {
			return onlyCopy
		}
	}
	out.sealed = true
	return ""
}

// checkSeal finds a file that cannot be read not to be intact.
func (t Target) checkSeal(ctx context.Context, out files.File) (replaced seal.Sum, intact bool) {
	_ = t.Site.Storage.Read(ctx, out, func(content io.ReaderAt, size int64) { replaced, intact = seal.Check(ctx, content, size) })
	return replaced, intact
}

// judgeOtherManifests keeps a manifest of the other kind from being overwritten unasked.
// It reports whether each is there, and this job's.
func (t Target) judgeOtherManifests(ctx context.Context) (done bool, _ error) {
	s, kinds := t.Site, t.Site.Recipe.Manifests(t.Container)
	done = true
	for _, kind := range kinds[:len(kinds)-1] {
		path := ladder.ManifestPath(t.Output, kind)
		mark, err := ladder.ReadMark(ctx, s.Storage, path)
		switch sameSource, sameRecipe := t.Stamped(mark.Stamp); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return false, fmt.Errorf("cannot write %s: %w; choose another output", path, err)
		case sameSource && sameRecipe:
			continue
		case s.Mode == job.Sample:
		case s.Tree.Holds(path) && !plan.KnowsContent(mark.Stamp):
			return false, errAmongSources(path)
		case !s.Overwrite:
			return false, files.Taken(path)
		default:
			if err := checkReplaceable(path); err != nil {
				return false, err
			}
		}
		done = false
	}
	return done, nil
}
