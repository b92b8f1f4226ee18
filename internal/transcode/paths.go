package transcode

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"headroom/internal/media"
	"headroom/internal/recipe"
)

// jobs pairs each source with its output. What is wrong with one pair is that job's error.
func (r *run) jobs() ([]*job, error) {
	directory, container, err := r.destination()
	if err != nil {
		return nil, err
	}
	if _, err := r.Recipe.Video.CodecFor(container, false); err != nil {
		return nil, err
	}
	var jobs []*job
	sources := map[int64][]fs.FileInfo{} // by size
	for _, source := range r.Sources {
		j := &job{run: r, container: container, Result: Result{Source: source, Output: r.Output}}
		if directory {
			name := filepath.Base(source)
			j.Output = filepath.Join(r.Output, strings.TrimSuffix(name, filepath.Ext(name))+"."+container.Name)
		}
		info, err := os.Stat(source)
		if err == nil {
			j.identity, sources[info.Size()] = identify(info), append(sources[info.Size()], info)
		}
		j.Err = refuse(checkSource(source, info, err))
		jobs = append(jobs, j)
	}
	taken := map[string]string{}
	for _, j := range jobs {
		if j.Err != nil {
			continue
		}
		// Names that differ only in letter case are one file on macOS and Windows.
		if other, clash := taken[strings.ToLower(j.Output)]; clash {
			j.Err = refuse(fmt.Errorf("%s is also the output of %s; encode one of them to another directory", j.Output, other))
		} else {
			taken[strings.ToLower(j.Output)] = j.Source
			j.Err = refuse(r.checkOutput(j.Output, sources))
		}
	}
	return jobs, nil
}

// destination says whether the output is a directory, and what kind of file is written.
func (r *run) destination() (directory bool, container *recipe.Container, err error) {
	info, statErr := os.Stat(r.Output)
	extension := filepath.Ext(r.Output)
	named, err := recipe.FindContainer(extension)
	switch {
	case statErr == nil && info.IsDir(), os.IsPathSeparator(r.Output[len(r.Output)-1]), len(r.Sources) > 1 && err != nil:
		container, err = recipe.FindContainer(cmp.Or(r.Container, "mkv"))
		return true, container, err
	case len(r.Sources) > 1:
		return false, nil, fmt.Errorf("%d sources cannot all become %s; give -o a directory", len(r.Sources), r.Output)
	case extension == "":
		return false, nil, fmt.Errorf("%s has no extension; end it in .mp4, .mkv, .webm or .mov, or in / for a directory", r.Output)
	case r.Container != "":
		if asked, _ := recipe.FindContainer(r.Container); asked != named {
			return false, nil, fmt.Errorf("--container %s disagrees with %s; leave it out unless -o is a directory", r.Container, r.Output)
		}
	}
	return false, named, err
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
	case info.IsDir():
		return fmt.Errorf("it is a directory; name the videos in it, as in %s", filepath.Join(path, "*.mp4"))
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

func (r *run) checkOutput(path string, sources map[int64][]fs.FileInfo) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot write %s: %w; choose another output", path, errors.Unwrap(err))
	}
	if info, err := os.Stat(path); err == nil {
		for _, source := range sources[info.Size()] {
			if os.SameFile(source, info) {
				return fmt.Errorf("%s is a source, and a source is never replaced; choose another output", path)
			}
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is there and is not a file; choose another output", path)
		}
	}
	if !r.Overwrite {
		return errExists(path)
	}
	return nil
}

func errExists(path string) error {
	return fmt.Errorf("%s exists; pass --overwrite to replace it", path)
}

// scratch names the job's work directory, and the draft of its output, which must be on the output's
// file system. Both are named for the output, so that a second run finds them.
func (j *job) scratch() (workDir, draft string) {
	dir, name := filepath.Split(j.Output)
	hidden := func(of string) string { return fmt.Sprintf(".headroom-%.6x", sha256.Sum256([]byte(of))) }
	if j.run.WorkDir == "" {
		workDir = filepath.Join(dir, hidden(name))
		return workDir, filepath.Join(workDir, "output.part")
	}
	absolute, _ := filepath.Abs(j.Output)
	workDir = filepath.Join(j.run.WorkDir, hidden(absolute)[1:])
	return workDir, filepath.Join(dir, hidden(workDir)+".part")
}
