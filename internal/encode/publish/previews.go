package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"headroom/internal/encode/preview"
	"headroom/internal/encode/workdir"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

// Claims gives each name that a preview may want to the first file of a job that it is for: a sidecar, or an output.
type Claims map[string]Target

// ErrSiblingsPreview means that another output of the same source has the name of a preview, which then serves both.
var ErrSiblingsPreview = errors.New("another output has it")

// Names that differ only in letter case are one file on macOS and Windows.
func claimKey(name string) string { return strings.ToLower(files.Entry(name)) }

// Add claims a name, unless that has been done.
func (c Claims) Add(name string, holder Target) {
	if _, taken := c[claimKey(name)]; !taken {
		c[claimKey(name)] = holder
	}
}

// JudgePreview says why a kind of preview may not be written, if so.
func (t Target) JudgePreview(ctx context.Context, kind preview.Kind, claims Claims) error {
	paths := kind.Paths(t.Output)
	for _, path := range paths {
		switch holder, taken := claims[claimKey(path)]; {
		case !taken || holder.Output == t.Output:
		case holder.Source.Name == t.Source.Name:
			return ErrSiblingsPreview
		default:
			return conflict("%s is kept for %s", path, holder.Source.Name)
		}
	}
	for i, path := range paths {
		if there, err := t.judgePreviewFile(ctx, path); err != nil || !there && i > 0 {
			return err
		}
	}
	return nil
}

// judgePreviewFile lets a file be written over that is as Headroom made it, and any other only if the job says so.
func (t Target) judgePreviewFile(ctx context.Context, path string) (there bool, _ error) {
	data, err := t.Site.Storage.Head(ctx, path, preview.MostBytes)
	switch link, _ := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist) && link == nil:
		return false, nil
	case err != nil && link == nil:
		return false, fmt.Errorf("cannot write %s: %w", path, err)
	case preview.Made(data):
	case t.Site.Tree.Holds(path):
		return true, conflict("%s lies among the sources, and is not Headroom's", path)
	case !t.Site.Overwrite:
		return true, files.Taken(path)
	}
	return true, checkReplaceable(path)
}

// HasPreview reports whether all the files of a kind are there, as they were made for this output.
func (t Target) HasPreview(ctx context.Context, kind preview.Kind) bool {
	for i, count := 0, 1; i < count; i++ {
		data, _ := t.Site.Storage.Head(ctx, kind.Paths(t.Output)[i], preview.MostBytes) // what cannot be read has no stamp
		// A source that was replaced is gone, and the output has taken its name.
		if sameSource, sameRecipe := t.Stamped(preview.Stamp(data)); !sameRecipe || !sameSource && !files.Same(t.Source.Name, t.Output) {
			return false
		} else if i == 0 {
			count = kind.Count(data)
		}
	}
	return true
}

// PublishPreview puts a kind's files beside an output that is in its place, for no more readers than that has.
// The WebVTT comes after its sheets, and then those go that an earlier one had more.
func (t Target) PublishPreview(ctx context.Context, kind preview.Kind, made [][]byte, draftDir string) (names []string, err error) {
	paths, there := kind.Paths(t.Output), make([]bool, len(made))
	for i := range made {
		if there[i], err = t.judgePreviewFile(ctx, paths[i]); err != nil {
			return nil, err
		}
		names = append(names, filepath.Base(paths[i]))
	}
	readers, draft := files.ReadersOf(t.Output, paths[0]), filepath.Join(draftDir, files.Draft("preview"))
	for i, data := range slices.Backward(made) {
		if err := os.WriteFile(draft, data, 0o666); err != nil {
			return nil, workdir.BlameDisk(err, draftDir)
		}
		if err := t.Site.Storage.PublishFor(ctx, readers, draft, paths[i], there[i]); err != nil {
			return nil, diag.Wrap(diag.PublishFailed, err)
		}
	}
	for _, path := range paths[len(made):] {
		if data, _ := t.Site.Storage.Head(ctx, path, preview.MostBytes); !preview.Made(data) || t.Site.Storage.Remove(ctx, path) != nil {
			break
		}
	}
	return names, nil
}
