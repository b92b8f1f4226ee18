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
	// Link says that it is a symbolic one.
	Link bool
	// Skip says why it is left alone, and Err why it could not be read.
	Skip string
	Err  error
}

var videoExtensions = strings.Fields(`.264 .265 .3g2 .3gp .asf .avi .dav .divx .dv .dvr-ms .f4v .flv .h264 .h265 .hevc .ivf .m1v .m2t .m2ts
	.m2v .m4v .mk3d .mkv .mod .mov .mp4 .mpe .mpeg .mpg .mts .mxf .nut .ogm .ogv .qt .rm .rmvb .tod .trp .ts .vob .vro .webm .wmv .wtv .y4m`)

// litter is what systems and file servers leave in directories: thumbnails, and deleted files.
var litter = []string{"@eadir", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "system volume information", "lost+found", ".ds_store"}

// Folder is a library on a disk.
type Folder struct {
	root  string
	avoid []fs.FileInfo
}

// At is the library under root. It leaves out the directories given, which may hold outputs.
func At(root string, avoid ...string) Folder {
	f := Folder{root: root}
	for _, dir := range avoid {
		if info, err := os.Stat(dir); err == nil {
			f.avoid = append(f.avoid, info)
		}
	}
	return f
}

// Walk lists the files of the library At a root in the order of their names. It stays out of hidden directories.
func Walk(root string, avoid ...string) []Entry { return At(root, avoid...).walk("", nil, nil) }

// Around is the part of Walk that bears on some names: the entries of their families.
func (f Folder) Around(names []string) []Entry {
	dirs, families := map[string]bool{}, map[string]bool{}
	for _, name := range names {
		families[Family(name)] = true
		for dir := filepath.Dir(name); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			dirs[strings.ToLower(dir)] = true
		}
	}
	return f.walk("", nil, func(name string, isDir bool) bool {
		return dirs[strings.ToLower(name)] || !isDir && families[Family(name)]
	})
}

func (f Folder) walk(dir string, entries []Entry, wanted func(name string, isDir bool) bool) []Entry {
	err := f.list(dir, wanted, func(e Entry, info fs.FileInfo) {
		if e.Entered(info) {
			entries = f.walk(e.Name, entries, wanted)
		} else {
			entries = append(entries, e)
		}
	})
	if err != nil {
		entries = append(entries, Entry{Path: filepath.Join(f.root, dir), Name: dir, Err: err})
	}
	return entries
}

// Entered reports whether an entry that List has given is a directory that a walk goes into.
func (e Entry) Entered(info fs.FileInfo) bool { return e.Err == nil && e.Skip == "" && info.IsDir() }

// Below is Walk for a list of URLs that start with a prefix.
func Below(prefix string, urls []string) (entries []Entry) {
	for _, url := range urls {
		e := Entry{Path: url, Name: strings.TrimPrefix(url, prefix), Video: IsVideo(url)}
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

// IsVideo reports whether a name has the extension of one.
func IsVideo(name string) bool {
	return slices.Contains(videoExtensions, strings.ToLower(filepath.Ext(name)))
}

// ignored takes a name in small letters. macOS keeps a file's attributes in ._NAME where the disk has no place for them.
func ignored(name string) bool {
	return slices.Contains(litter, name) || strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".headroom-")
}

// Ignored reports whether a library passes over a file or a directory of this name without a word.
func Ignored(base string) bool { return ignored(strings.ToLower(base)) }

func isHidden(name string) bool { return strings.HasPrefix(filepath.Base(name), ".") }

// List visits the entries of one directory in the order of their names, each with what it leads to unless it has an Err.
func (f Folder) List(dir string, visit func(Entry, fs.FileInfo)) error {
	return f.list(dir, nil, visit)
}

func (f Folder) list(dir string, wanted func(name string, isDir bool) bool, visit func(Entry, fs.FileInfo)) error {
	files, err := os.ReadDir(filepath.Join(f.root, dir))
	for _, file := range files {
		e := Entry{Name: filepath.Join(dir, file.Name()), Link: file.Type()&fs.ModeSymlink != 0}
		if wanted != nil && !wanted(e.Name, file.IsDir()) || Ignored(file.Name()) {
			continue
		}
		e.Path = filepath.Join(f.root, e.Name)
		info, err := os.Stat(e.Path)
		switch {
		case err != nil:
			e.Err = fmt.Errorf("cannot read it: %w", errors.Unwrap(err))
		case info.IsDir() && slices.ContainsFunc(f.avoid, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
			continue
		case info.IsDir() && isHidden(e.Name):
			e.Skip = "it is a hidden directory; name it as a source to have it walked"
		case file.IsDir():
		case info.IsDir():
			e.Skip = "it is a link to a directory; name it as a source to have it walked"
		case !info.Mode().IsRegular():
			e.Skip = "it is a pipe or a device"
		default:
			e.Video = IsVideo(e.Name)
		}
		visit(e, info)
	}
	if err != nil {
		return fmt.Errorf("cannot list it: %w", errors.Unwrap(err))
	}
	return nil
}
