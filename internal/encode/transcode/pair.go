package transcode

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"headroom/internal/encode/library"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/text/redact"
	"headroom/internal/video/recipe"
)

// pair gives each source its output. What is wrong with one source is its job's error.
func (r *run) pair(ctx context.Context) error {
	libraries := make([]bool, len(r.Sources))
	for i, source := range r.Sources {
		var err error
		if libraries[i], err = r.isLibrary(ctx, source); err != nil {
			return err
		}
	}
	if err := r.chooseDestination(len(r.Sources) > 1 || libraries[0]); err != nil {
		return err
	}
	_, err := r.codecFor(r.container, false)
	if err = cmp.Or(err, r.Recipe.Fits(r.container)); err != nil {
		return err
	}
	if r.Replace && r.container.Streams() {
		return errors.New("`replace` swaps one file for another, and a stream is many; write it with `output`, and remove the source afterwards")
	}
	top := r.modelOfOutput()
	for i, source := range r.Sources {
		switch {
		case foreignURL(source):
			err := refuse(errors.New("sources must be files, or objects in S3; download it first"))
			r.jobs = append(r.jobs, &job{run: r, Result: Result{Source: redact.Name(source), Err: err}})
		case libraries[i]:
			if err := r.addLibrary(ctx, source); err != nil {
				return err
			}
		case r.directory:
			r.add(ctx, source, files.Below(r.Output, library.Stem(filepath.Base(source))+"."+r.container.Name)).folder = top
		default:
			r.add(ctx, source, r.Output).folder = top
		}
	}
	// A file that is named twice, or lies in a directory that is named too, must not be replaced twice at once.
	seen := map[[2]string]bool{}
	r.jobs = slices.DeleteFunc(r.jobs, func(j *job) bool {
		key := [2]string{files.Entry(j.Source), files.Entry(j.Output)}
		defer func() { seen[key] = true }()
		return seen[key]
	})
	return nil
}

// chooseDestination settles whether the output is a directory, and what kind of file is written.
func (r *run) chooseDestination(many bool) (err error) {
	extension := filepath.Ext(r.Output)
	named, unnamed := recipe.FindContainer(extension)
	switch {
	case r.Output == "", files.IsDir(r.Output), bucket.IsPrefix(r.Output), os.IsPathSeparator(r.Output[len(r.Output)-1]), many && unnamed != nil:
		r.directory = true
		r.container, err = recipe.FindContainer(cmp.Or(r.Container, r.Recipe.UsualContainer()))
		return err
	case len(r.Sources) > 1:
		return fmt.Errorf("%d sources cannot all become %s; give `output` a directory", len(r.Sources), r.Output)
	case many:
		return fmt.Errorf("%s is a directory, and cannot become the one file %s; give `output` a directory", r.Sources[0], r.Output)
	case extension == "":
		return fmt.Errorf("%s has no extension; end it in .mp4, .mkv, .webm, .mov, .m3u8 or .mpd, or in / for a directory", r.Output)
	case r.Container != "":
		if asked, _ := recipe.FindContainer(r.Container); asked != named {
			return fmt.Errorf("`container` %s disagrees with %s; leave it out unless `output` is a directory", r.Container, r.Output)
		}
	}
	r.container = named
	return unnamed
}

// modelOfOutput is what the directory of the named files' outputs is made like. It is open to all if any of them is.
func (r *run) modelOfOutput() files.Model {
	if slices.ContainsFunc(r.Sources, func(source string) bool { return files.ReadersOf(source, r.Output).Everyone() }) {
		return files.Model{}
	}
	return files.Model{Path: r.Sources[0]}
}

func (r *run) addLibrary(ctx context.Context, root string) error {
	mirror := r.Output
	if len(r.Sources) > 1 && mirror != "" {
		mirror = files.Below(mirror, filepath.Base(files.Absolute(root)))
	}
	if files.Same(root, mirror) || bucket.IsURL(root) && bucket.Join(files.Real(root), "") == bucket.Join(files.Real(mirror), "") {
		if !r.Replace {
			return fmt.Errorf("%s would be mirrored onto itself; give `output` another directory, or pass `replace`", root)
		}
		mirror = ""
	}
	entries := r.walk(root)
	r.tree.addLibrary(root, entries, r.Request)
	if !slices.ContainsFunc(entries, func(e library.Entry) bool { return e.Video || e.Err != nil }) {
		r.jobs = append(r.jobs, &job{run: r, Result: Result{Source: root, Skipped: "it holds no videos"}})
		return nil
	}
	// A directory of ladders is served to anyone, so nothing else of the library goes there.
	copies := mirror != "" && !r.container.Streams()
	for i, name := range library.Mirror(entries, "."+r.container.Name) {
		folder := files.Model{Path: files.Beside(entries[i].Path, ""), Depth: strings.Count(filepath.ToSlash(name), "/")}
		switch e := entries[i]; {
		case e.Err != nil || e.Skip != "":
			r.jobs = append(r.jobs, &job{run: r, Result: Result{Source: e.Path, Err: refuse(e.Err), Skipped: e.Skip}})
		case e.Video && r.Replace && library.Bundle(files.Absolute(e.Path)) != "":
			why := "it is a part of " + library.Bundle(files.Absolute(e.Path)) + ", which would no longer open; name the file itself to replace it all the same"
			r.jobs = append(r.jobs, &job{run: r, Result: Result{Source: e.Path, Skipped: why}})
		case e.Video && mirror == "":
			r.add(ctx, e.Path, "").found = true
		case e.Video:
			j := r.add(ctx, e.Path, files.Below(mirror, name))
			if j.found, j.folder = true, folder; copies {
				j.copyTo = files.Below(mirror, e.Name)
			}
		case copies:
			r.sidecars = append(r.sidecars, sidecar{Result{Source: e.Path, Output: files.Below(mirror, name)}, folder})
		}
	}
	return nil
}

// add makes a job. With no output named, the output takes the source's place.
func (r *run) add(ctx context.Context, source, output string) *job {
	j := &job{run: r, unique: rand.Text(), queued: func() {}, container: r.container, Result: Result{Source: source, Output: output}}
	if output == "" || r.Output == "" {
		j.Output, j.container = r.inPlace(source)
		j.beside = true
	}
	r.tree.addFile(source, r.Request)
	var err error
	if object, listed := r.objects[source]; listed {
		j.file = fileOf(object)
	} else {
		j.file, err = r.locate(ctx, source)
	}
	j.SourceBytes, j.Err = j.identity.Size, refuse(checkSource(source, j.file, err))
	r.jobs = append(r.jobs, j)
	return j
}

// checkSource takes what locate gave.
func checkSource(name string, source file, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("no such file; check the path")
	case err != nil:
		return err
	case source.info != nil && !source.info.Mode().IsRegular():
		return errors.New("it is a pipe or a device, and chunks need to seek; save it to a file first")
	case source.identity.Size == 0:
		return errors.New("not a video: the file is empty")
	case source.info == nil:
		return nil
	}
	opened, err := os.Open(name)
	if err != nil {
		return fmt.Errorf("cannot read it: %w", errors.Unwrap(err))
	}
	return opened.Close()
}
