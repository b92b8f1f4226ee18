package intake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"headroom/internal/encode/job"
	"headroom/internal/encode/library"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

// isLibrary reports whether a source is a directory, or a prefix that holds objects.
func (p *pairing) isLibrary(ctx context.Context, source string) (bool, error) {
	if !files.IsRemote(source) {
		return files.IsDir(source), nil
	}
	if object, err := p.Storage.Locate(ctx, source); !errors.Is(err, fs.ErrNotExist) {
		p.objects[source] = object
		return false, err
	}
	objects, err := p.Storage.Objects(ctx, source)
	for _, o := range objects {
		// A mirror inside its library holds outputs, not sources.
		if mirror := asPrefix(p.Output); !strings.HasPrefix(files.Real(o.Name), mirror) || strings.HasPrefix(asPrefix(source), mirror) {
			p.objects[o.Name], p.listings[source] = o, append(p.listings[source], o.Name)
		}
	}
	return len(objects) > 0 || bucket.IsPrefix(source), err
}

func asPrefix(name string) string { return bucket.Join(files.Real(name), "") }

// walk lists a library, leaving out what this job writes into it.
func (p *pairing) walk(root string) []library.Entry {
	if !files.IsRemote(root) {
		return library.Walk(root, p.Output, p.WorkDir)
	}
	return library.Below(bucket.Join(root, ""), p.listings[root])
}

func (p *pairing) addLibrary(ctx context.Context, root string) error {
	mirror := p.Output
	if len(p.Sources) > 1 && mirror != "" {
		mirror = files.Below(mirror, filepath.Base(files.Absolute(root)))
	}
	if files.Same(root, mirror) || files.IsRemote(root) && asPrefix(root) == asPrefix(mirror) {
		if !p.Replace {
			return fmt.Errorf("%s would be mirrored onto itself; give `output` another directory, or pass `replace`", root)
		}
		mirror = ""
	}
	entries := p.walk(root)
	p.Tree.AddLibrary(root, entries, p.Spec)
	if !slices.ContainsFunc(entries, func(e library.Entry) bool { return e.Video || e.Err != nil }) {
		p.leave(root, job.Skipf(diag.NoVideo, "it holds no videos"))
		return nil
	}
	// A directory of ladders is served to anyone, so nothing else of the library goes there.
	copies := mirror != "" && !p.container.Streams()
	for i, name := range library.Mirror(entries, "."+p.container.Name) {
		folder := files.Model{Path: files.Beside(entries[i].Path, ""), Depth: strings.Count(filepath.ToSlash(name), "/")}
		switch e := entries[i]; {
		case e.Err != nil:
			p.leave(e.Path, job.Refuse(diag.SourceUnreadable, e.Err))
		case e.Skip != "":
			p.leave(e.Path, job.Skipf(diag.Ignored, "%s", e.Skip))
		case e.Video && p.Replace && library.Bundle(files.Absolute(e.Path)) != "":
			p.leave(e.Path, job.Skipf(diag.Ignored, "it is a part of %s, which would no longer open; name the file itself to replace it all the same",
				library.Bundle(files.Absolute(e.Path))))
		case e.Video && mirror == "":
			p.add(ctx, e.Path, "").found = true
		case e.Video:
			it := p.add(ctx, e.Path, files.Below(mirror, name))
			if it.found, it.Folder = true, folder; copies {
				it.copyTo = files.Below(mirror, e.Name)
			}
		case copies:
			sidecar := p.item(e.Path, files.Below(mirror, name))
			sidecar.Folder = folder
			p.Sidecars = append(p.Sidecars, sidecar)
		}
	}
	return nil
}
