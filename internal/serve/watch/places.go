package watch

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"

	folders "headroom/internal/encode/library"
	"headroom/internal/serve/resource"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

// places tell a library's folder and destination from the bare mount points beneath them.
type places struct {
	// The mounts are the one that each lies on, and those inside it, as EscapePath gives them.
	SourceMounts []string `json:"sourceMounts,omitempty"`
	OutputMounts []string `json:"outputMounts,omitempty"`
	// Destination is that folder's inode. In a container, a bare mount point of the host's is a mount like any other.
	Destination uint64 `json:"destination,omitempty"`
	// Epoch counts the forced scans.
	Epoch int `json:"epoch,omitempty"`
}

const orForce = "or scan with `force` to go on as it is"

func (l *library) mirrorsOnDisk() bool { return l.output != "" && !files.IsRemote(l.output) }

// findPlaces takes the folder, the destination or both as they are now. It is the only maker of the destination.
func (l *library) findPlaces(source, output bool) error {
	if source {
		l.places.SourceMounts, l.trustsEmpty = nil, true
	}
	if output {
		l.places.OutputMounts, l.places.Destination = nil, 0
	}
	if output && l.mirrorsOnDisk() {
		if err := (files.Model{Path: l.root}).MakeDir(l.output); err != nil && (!l.Cluster || !errors.Is(err, syscall.EROFS)) {
			return diag.Errorf(diag.OutputUnwritable, "`output` %s cannot be made (%w); choose another folder", l.Output, err)
		}
	}
	if !source && !output {
		return nil
	} else if now, _, err := l.survey(l.places); err == nil { // otherwise its status will tell
		l.places = now
	}
	return nil
}

// survey gives the places as they are now, unless one of those known has gone. empty says that of the library's folder.
func (l *library) survey(known places) (now places, empty bool, err error) {
	if err := l.Bounds.Check(l.root); err != nil {
		return now, false, err
	}
	wanted := slices.Concat(known.SourceMounts, known.OutputMounts)
	for _, mount := range wanted {
		_, _ = os.Stat(resource.UnescapePath(mount) + "/.") // which has an automounter mount it
	}
	table, err := mountinfo.GetMounts(nil)
	if err != nil && len(wanted) > 0 {
		return now, false, diag.Errorf(diag.FolderUnavailable, "cannot read the mounts (%w); mend that, "+orForce, err)
	}
	var mounts []string
	for _, mount := range table {
		mounts = append(mounts, mount.Mountpoint)
	}
	for _, mount := range wanted {
		if !slices.Contains(mounts, resource.UnescapePath(mount)) {
			return now, false, diag.Errorf(diag.FolderUnavailable, "%s is no longer mounted; mount it again, "+orForce, mount)
		}
	}
	if empty, err = isEmpty(l.root); err != nil {
		return now, false, diag.Errorf(diag.FolderUnavailable, "`source` %s cannot be listed (%w); mount it, or let the server's user read it", l.Source, err)
	}
	now = places{SourceMounts: mountsOf(l.root, mounts), Epoch: known.Epoch}
	if l.mirrorsOnDisk() {
		now.OutputMounts = mountsOf(l.output, mounts)
		now.Destination, err = l.findDestination(known.Destination)
	}
	return now, empty, err
}

// findDestination lets it be emptied, as by a program that takes the outputs away, but not swapped for an empty one.
func (l *library) findDestination(known uint64) (inode uint64, _ error) {
	info, err := os.Stat(l.output)
	if l.Cluster && known == 0 && errors.Is(err, fs.ErrNotExist) { // the first Transcode makes it
		return 0, nil
	} else if err != nil {
		return 0, diag.Errorf(diag.FolderUnavailable, "`output` %s cannot be found (%w); mount it again, "+orForce, l.Output, errors.Unwrap(err))
	}
	if inode = inodeOf(info); known != 0 && inode != known {
		if empty, err := isEmpty(l.output); empty || err != nil {
			return 0, diag.Errorf(diag.FolderUnavailable, "`output` %s is now another folder, and empty, as a bare mount point is; mount it again, "+orForce, l.Output)
		}
	}
	return inode, nil
}

// mountsOf picks the mount that a folder lies on, and those inside it. Hidden ones, such as ZFS's snapshots, come and go.
func mountsOf(dir string, mounts []string) (own []string) {
	dir = files.Real(dir)
	nearest := string(filepath.Separator)
	for _, mount := range mounts {
		if _, holds := below(mount, dir); holds && len(mount) > len(nearest) {
			nearest = mount
		} else if name, inside := below(dir, mount); inside && !slices.ContainsFunc(strings.Split(name, string(filepath.Separator)), unwalked) {
			own = append(own, resource.EscapePath(mount))
		}
	}
	if len(nearest) > 1 {
		own = append(own, resource.EscapePath(nearest))
	}
	slices.Sort(own)
	return slices.Compact(own)
}

func unwalked(name string) bool { return strings.HasPrefix(name, ".") || folders.Ignored(name) }

func isEmpty(dir string) (bool, error) {
	opened, err := os.Open(dir)
	if err != nil {
		return false, errors.Unwrap(err)
	}
	defer opened.Close()
	for {
		switch names, err := opened.Readdirnames(16); {
		case errors.Is(err, io.EOF):
			return true, nil
		case err != nil:
			return false, errors.Unwrap(err)
		case slices.ContainsFunc(names, func(name string) bool { return !folders.Ignored(name) }):
			return false, nil
		}
	}
}

// available says why the library's folders cannot be used now. Any goroutine may ask.
func (l *library) available(ctx context.Context) (now places, err error) {
	var trusts, empty bool
	l.locked(func() { now, trusts = l.places, l.trustsEmpty })
	if now, empty, err = l.survey(now); err != nil || !empty || trusts {
		return now, err
	}
	// A job that replaces into another folder may have taken the last file.
	var had bool
	err = l.DB.Reader.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM library_files WHERE library = ? AND NOT (state = 'queued' AND ?))",
		l.seq, l.Replace && l.output != "").Scan(&had)
	if had {
		err = diag.Errorf(diag.FolderUnavailable, "`source` %s is suddenly empty, as a bare mount point is; mount it again, put a file into it, "+orForce, l.Source)
	}
	return now, err
}

// checkPlaces is available, and remembers what is new.
func (w *worker) checkPlaces(ctx context.Context) error {
	now, err := w.available(ctx)
	if err != nil || reflect.DeepEqual(now, w.places) {
		return err
	}
	w.dropTree() // its watches may be of folders that are now covered
	err = w.update(ctx, w.DB.Update, func(tx *sql.Tx) error {
		_, err := tx.Exec("UPDATE libraries SET places = ? WHERE seq = ? AND settings = ?", asJSON(now), w.seq, asJSON(w.LibrarySettings))
		return err
	})
	if err == nil {
		w.locked(func() { w.places = now })
	}
	return err
}
