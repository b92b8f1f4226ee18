// Package library finds the videos under a directory, and says where each file goes in its mirror.
package library

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Entry is a file of a library.
type Entry struct {
	// Path starts with the library's root, and Name is the rest.
	Path, Name string
	// Video is told by the extension. Every other file is a sidecar.
	Video bool
	// Skip says why it is left alone, and Err why it could not be read.
	Skip string
	Err  error
}

var videoExtensions = strings.Fields(`.264 .265 .3g2 .3gp .asf .avi .dav .divx .dv .dvr-ms .f4v .flv .h264 .h265 .hevc .ivf .m1v .m2t .m2ts
	.m2v .m4v .mk3d .mkv .mod .mov .mp4 .mpe .mpeg .mpg .mts .mxf .nut .ogm .ogv .qt .rm .rmvb .tod .trp .ts .vob .vro .webm .wmv .wtv .y4m`)

// litter is what systems and file servers leave in directories: thumbnails, and deleted files.
var litter = []string{"@eadir", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "system volume information", "lost+found", ".ds_store"}

// Walk lists the files under root in the order of their names. It stays out of hidden directories,
// and of those given, which may hold outputs.
func Walk(root string, avoid ...string) []Entry {
	w := walker{root: root}
	for _, dir := range avoid {
		if info, err := os.Stat(dir); err == nil {
			w.avoid = append(w.avoid, info)
		}
	}
	w.walk("")
	return w.entries
}

// Below is Walk for a list of URLs that start with a prefix.
func Below(prefix string, urls []string) (entries []Entry) {
	for _, url := range urls {
		e := Entry{Path: url, Name: strings.TrimPrefix(url, prefix), Video: isVideo(url)}
		switch parts := strings.Split(strings.ToLower(e.Name), "/"); {
		case slices.ContainsFunc(parts, ignored):
			continue
		case !filepath.IsLocal(e.Name) || slices.Contains(parts, ".."):
			e.Skip = "its key would lead out of the mirror; name it as a source, with an output of its own"
		case slices.ContainsFunc(parts[:len(parts)-1], func(dir string) bool { return strings.HasPrefix(dir, ".") }):
			continue
		}
		entries = append(entries, e)
	}
	return entries
}

func isVideo(name string) bool {
	return slices.Contains(videoExtensions, strings.ToLower(filepath.Ext(name)))
}

// ignored takes a name in small letters. macOS keeps a file's attributes in ._NAME where the disk has no place for them.
func ignored(name string) bool {
	return slices.Contains(litter, name) || strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".headroom-")
}

type walker struct {
	root    string
	avoid   []fs.FileInfo
	entries []Entry
}

func (w *walker) walk(dir string) {
	files, err := os.ReadDir(filepath.Join(w.root, dir))
	if err != nil {
		w.entries = append(w.entries, Entry{Path: filepath.Join(w.root, dir), Name: dir, Err: fmt.Errorf("cannot list it: %w", errors.Unwrap(err))})
	}
	for _, file := range files {
		base := strings.ToLower(file.Name())
		if ignored(base) {
			continue
		}
		e := Entry{Name: filepath.Join(dir, file.Name())}
		e.Path = filepath.Join(w.root, e.Name)
		switch info, err := os.Stat(e.Path); {
		case err != nil:
			e.Err = fmt.Errorf("cannot read it: %w", errors.Unwrap(err))
		case info.IsDir() && slices.ContainsFunc(w.avoid, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
			continue
		case info.IsDir() && base[0] == '.':
			e.Skip = "it is a hidden directory; name it as a source to have it walked"
		case file.IsDir():
			w.walk(e.Name)
			continue
		case info.IsDir():
			e.Skip = "it is a link to a directory; name it as a source to have it walked"
		case !info.Mode().IsRegular():
			e.Skip = "it is a pipe or a device"
		default:
			e.Video = isVideo(base)
		}
		w.entries = append(w.entries, e)
	}
}
