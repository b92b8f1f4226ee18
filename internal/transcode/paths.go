package transcode

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/library"
	"headroom/internal/media"
	"headroom/internal/recipe"
	"headroom/internal/store"
)

// pair gives each source its output. What is wrong with one source is its job's error.
func (r *run) pair() error {
	if err := r.chooseDestination(); err != nil {
		return err
	}
	if _, err := r.Recipe.Video.CodecFor(r.container, false); err != nil {
		return err
	}
	for _, source := range r.Sources {
		switch {
		case isDir(source):
			if err := r.addLibrary(source); err != nil {
				return err
			}
		case r.directory:
			r.add(source, filepath.Join(r.Output, library.Stem(filepath.Base(source))+"."+r.container.Name))
		default:
			r.add(source, r.Output)
		}
	}
	// A file that is named twice, or lies in a directory that is named too, must not be replaced twice at once.
	seen := map[[2]string]bool{}
	r.jobs = slices.DeleteFunc(r.jobs, func(j *job) bool {
		key := [2]string{absolute(j.Source), absolute(j.Output)}
		defer func() { seen[key] = true }()
		return seen[key]
	})
	return nil
}

// chooseDestination settles whether the output is a directory, and what kind of file is written.
func (r *run) chooseDestination() (err error) {
	extension := filepath.Ext(r.Output)
	named, unnamed := recipe.FindContainer(extension)
	many := len(r.Sources) > 1 || isDir(r.Sources[0])
	switch {
	case r.Output == "", isDir(r.Output), os.IsPathSeparator(r.Output[len(r.Output)-1]), many && unnamed != nil:
		r.directory = true
		r.container, err = recipe.FindContainer(cmp.Or(r.Container, "mkv"))
		return err
	case len(r.Sources) > 1:
		return fmt.Errorf("%d sources cannot all become %s; give -o a directory", len(r.Sources), r.Output)
	case many:
		return fmt.Errorf("%s is a directory, and cannot become the one file %s; give -o a directory", r.Sources[0], r.Output)
	case extension == "":
		return fmt.Errorf("%s has no extension; end it in .mp4, .mkv, .webm or .mov, or in / for a directory", r.Output)
	case r.Container != "":
		if asked, _ := recipe.FindContainer(r.Container); asked != named {
			return fmt.Errorf("--container %s disagrees with %s; leave it out unless -o is a directory", r.Container, r.Output)
		}
	}
	r.container = named
	return unnamed
}

func (r *run) addLibrary(root string) error {
	mirror := r.Output
	if len(r.Sources) > 1 && mirror != "" {
		mirror = filepath.Join(mirror, filepath.Base(absolute(root)))
	}
	if sameFile(root, mirror) {
		if !r.Replace {
			return fmt.Errorf("%s would be mirrored onto itself; give -o another directory, or pass --replace", root)
		}
		mirror = ""
	}
	entries := library.Walk(root, r.Output, r.WorkDir)
	if !slices.ContainsFunc(entries, func(e library.Entry) bool { return e.Video || e.Err != nil }) {
		r.jobs = append(r.jobs, &job{run: r, Result: Result{Source: root, Err: refuse(errors.New("it holds no videos; check the path"))}})
		return nil
	}
	for i, name := range library.Mirror(entries, "."+r.container.Name) {
		switch e := entries[i]; {
		case e.Err != nil || e.Skip != "":
			r.jobs = append(r.jobs, &job{run: r, Result: Result{Source: e.Path, Err: refuse(e.Err), Skipped: e.Skip}})
		case e.Video && mirror == "":
			r.add(e.Path, "")
		case e.Video:
			r.add(e.Path, filepath.Join(mirror, name))
		case mirror != "":
			r.sidecars = append(r.sidecars, Result{Source: e.Path, Output: filepath.Join(mirror, name)})
		}
	}
	return nil
}

// add makes a job. With no output named, the output takes the source's place.
func (r *run) add(source, output string) {
	j := &job{run: r, container: r.container, Result: Result{Source: source, Output: output}}
	if output == "" || r.Output == "" {
		j.Output, j.container = r.inPlace(source)
	}
	var err error
	if j.info, err = os.Stat(source); err == nil {
		j.identity, j.SourceBytes = identify(j.info), j.info.Size()
	}
	j.Err = refuse(checkSource(source, j.info, err))
	r.jobs = append(r.jobs, j)
}

// checkSource takes what os.Stat gave.
func checkSource(path string, info fs.FileInfo, err error) error {
	switch {
	case err != nil && strings.Contains(path, "://"):
		return errors.New("sources must be files; download it first")
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("no such file; check the path")
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is a pipe or a device, and chunks need to seek; save it to a file first")
	case info.Size() == 0:
		return errors.New("not a video: the file is empty")
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read it: %w", errors.Unwrap(err))
	}
	return file.Close()
}

func identify(info fs.FileInfo) media.Identity {
	return media.Identity{Size: info.Size(), Revision: strconv.FormatInt(info.ModTime().UnixNano(), 10)}
}

// scratch names the job's work directory, and the draft of its output, which must be on the output's
// file system. Both are named for the output, so that a second run finds them.
func (j *job) scratch() (workDir, draft string) {
	dir, name := filepath.Split(j.Output)
	if j.run.WorkDir == "" {
		workDir = filepath.Join(dir, store.Hidden(name))
		return workDir, filepath.Join(workDir, store.Draft("output"))
	}
	workDir = filepath.Join(j.run.WorkDir, store.Hidden(absolute(j.Output))[1:])
	return workDir, filepath.Join(dir, store.Draft(store.Hidden(workDir)))
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path)
	return cmp.Or(whole, path)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
