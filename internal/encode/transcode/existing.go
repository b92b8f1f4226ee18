package transcode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/ladder"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/video/manifest"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// judgeOutput says whether the output may be written, and skips the job if it has been. The sources are by size.
func (j *job) judgeOutput(ctx context.Context, sources map[int64][]fs.FileInfo) error {
	r := j.run
	if r.Sample && r.Output == "" {
		return nil
	}
	if !j.beside {
		if err := r.tree.checkIntrusion(j.Output); err != nil {
			return err
		}
	}
	j.guarded = r.Replace || r.tree.holds(j.Output)
	siblings, err := j.judgeOtherManifests(ctx)
	if err != nil {
		return err
	}
	out, err := j.findOutput(ctx, sources)
	switch {
	case err != nil:
		return err
	case out == nil:
		j.overwrites = r.Overwrite && !j.guarded
		return j.checkBucket(ctx)
	case r.Replace && out.itself:
		return j.overwrite(out)
	}
	// What made it does not matter where it is the one file that the user named, and said to overwrite.
	if !r.Overwrite || j.guarded || r.directory || r.shared != nil {
		if err := j.readStamp(ctx, out); err != nil {
			return err
		}
	}
	out.cutShort = out.cutShort || out.sameSource && out.sameRecipe && !siblings
	if err := j.protectSources(ctx, out); err != nil || j.resumesSwap {
		return err
	}
	return j.judgeExisting(ctx, out)
}

// existing is a file that has the output's name.
type existing struct {
	file
	// itself says that it is the job's source, and isSource that it is any job's.
	itself, isSource bool
	// stamped says that Headroom made it, and the next two from what.
	stamped, sameSource, sameRecipe, cutShort bool
	// knowsContent says that the stamp is not one of version 1, and sealed that the file has proved to be as it was made.
	knowsContent, sealed bool
}

// findOutput returns nil where nothing has the output's name.
func (j *job) findOutput(ctx context.Context, sources map[int64][]fs.FileInfo) (*existing, error) {
	found, err := j.run.locate(ctx, j.Output)
	out := &existing{file: found, itself: j.Output == j.Source}
	out.isSource = j.run.tree.files[files.Real(j.Output)]
	switch link, _ := os.Lstat(j.Output); {
	case errors.Is(err, fs.ErrNotExist) && link == nil:
		return nil, nil
	case errors.Is(err, fs.ErrNotExist): // a link to nowhere
	case err != nil:
		return nil, fmt.Errorf("cannot write %s: %w; choose another output", j.Output, err)
	case out.info == nil:
	case !out.info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is there and is not a file; choose another output", j.Output)
	default:
		out.itself = j.info != nil && os.SameFile(j.info, out.info)
		out.isSource = out.isSource || slices.ContainsFunc(sources[out.info.Size()], func(source fs.FileInfo) bool { return os.SameFile(source, out.info) })
	}
	return out, nil
}

// readStamp fails only where S3 is away: what cannot be read otherwise has no stamp.
func (j *job) readStamp(ctx context.Context, out *existing) (err error) {
	var seen ffmpeg.Summary
	if j.container.Streams() {
		var mark manifest.Mark
		mark, err = ladder.ReadMark(ctx, j.run.files, j.Output)
		seen.Encoder, out.identity.Size = mark.Stamp, mark.Bytes
		if mark.Directory != "" {
			seen.CutShort, err = ladder.CutShort(ctx, j.run.files, j.Output, mark)
		}
	} else {
		seen, err = j.run.tool.ProbeHeader(ctx, out.input)
	}
	if errors.Is(err, bucket.ErrUnavailable) {
		return err
	}
	out.stamped, out.knowsContent, out.cutShort = plan.IsStamp(seen.Encoder), plan.KnowsContent(seen.Encoder), seen.CutShort
	out.sameSource, out.sameRecipe = j.stamper().Stamped(seen.Encoder)
	return nil
}

// protectSources refuses an output whose name a source has, or what has replaced one.
func (j *job) protectSources(ctx context.Context, out *existing) error {
	replace := j.run.Replace
	if replace && out.stamped {
		if doubt := j.doubt(ctx, out); doubt != "" {
			return fmt.Errorf("%s %s, and `replace` never overwrites that; rename or remove it", j.Output, doubt)
		}
	}
	switch {
	case replace && out.sameSource && out.sameRecipe:
		// A run was killed before it removed the source, and has left its chunks; or it was not told to replace.
		j.resumesSwap = true
		return j.overwrite(out)
	case out.itself:
		return fmt.Errorf("%s is the source; choose another output, or pass `replace`", j.Output)
	case out.isSource:
		return fmt.Errorf("%s is another source; choose another output", j.Output)
	}
	return nil
}

// judgeExisting says whether an output that is there is finished, may go, or is in the way.
func (j *job) judgeExisting(ctx context.Context, out *existing) error {
	r := j.run
	workDir, _ := j.scratch()
	// A library or a cluster skips what is finished even under --overwrite. So does a run that was killed after publishing.
	skips := (r.directory || r.shared != nil) && (!r.Overwrite || !recipe.ReadsFiles(r.Recipe.Video.Filter)) || !r.Overwrite && files.IsDir(workDir)
	switch {
	case out.sameSource && out.sameRecipe && !out.cutShort && skips:
		j.Skipped, j.Bytes = Finished, out.identity.Size
	case r.Sample:
	case (j.beside || r.tree.holds(j.Output)) && j.doubt(ctx, out) != "":
		return fmt.Errorf("%s lies among the sources and %s; rename or remove it, or choose another output", j.Output, j.doubt(ctx, out))
	case r.directory && out.stamped && !out.cutShort && j.doubt(ctx, out) == edited:
		return fmt.Errorf("%s %s; rename or remove it to have it made anew", j.Output, edited)
	case r.Overwrite:
		return j.overwrite(out)
	case out.cutShort:
		return fmt.Errorf("%s is cut short; pass `overwrite` to make it anew", j.Output)
	case r.directory && out.sameSource && !out.sameRecipe:
		return fmt.Errorf("%s was made with other settings; pass `overwrite` to make it anew", j.Output)
	case r.directory && out.sameRecipe && !out.sameSource:
		return fmt.Errorf("%s was made from another file, or before this one changed; pass `overwrite` to make it anew", j.Output)
	default:
		return files.Taken(j.Output)
	}
	return nil
}

// judgeOtherManifests keeps a manifest of the other kind from being overwritten unasked.
// It reports whether each is there, and this job's.
func (j *job) judgeOtherManifests(ctx context.Context) (finished bool, _ error) {
	kinds := j.run.Recipe.Manifests(j.container)
	finished = true
	for _, kind := range kinds[:len(kinds)-1] {
		path := ladder.ManifestPath(j.Output, kind)
		mark, err := ladder.ReadMark(ctx, j.run.files, path)
		switch source, recipe := j.stamper().Stamped(mark.Stamp); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return false, fmt.Errorf("cannot write %s: %w; choose another output", path, err)
		case source && recipe:
			continue
		case j.run.Sample:
		case j.run.tree.holds(path) && !plan.KnowsContent(mark.Stamp):
			return false, errAmongSources(path)
		case !j.run.Overwrite:
			return false, files.Taken(path)
		default:
			if err := checkReplaceable(path); err != nil {
				return false, err
			}
		}
		finished = false
	}
	return finished, nil
}
