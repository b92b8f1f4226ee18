package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	folders "headroom/internal/encode/library"
)

// events gathers what the system tells of a library's folders.
type events struct {
	// watcher is nil once there is a failure, which leaves the library to its scans.
	watcher *fsnotify.Watcher
	failure error
	root    string
	// rulesFile may lie outside.
	rulesFile string
	wake      func()

	mu     sync.Mutex
	heard  news
	waking bool
}

// news has names from the library's folder.
type news struct {
	// changed are folders in which something has, and moved are names that have come or gone.
	changed, moved map[string]bool
	// lost says that these are not all.
	lost bool
}

const (
	// gather is how long events are left to add up: a copy sends one for each write.
	gather   = 200 * time.Millisecond
	mostNews = 50_000
)

func listen(root, rulesFile string, wake func()) *events {
	e := &events{root: root, rulesFile: rulesFile, wake: wake}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		e.giveUp(err)
		return e
	}
	go func() {
		for {
			select {
			case event, open := <-watcher.Events:
				if !open {
					return
				}
				e.hear(event)
			case err := <-watcher.Errors:
				if errors.Is(err, fsnotify.ErrEventOverflow) {
					e.note(func(n *news) { n.lost = true })
				}
			}
		}
	}()
	if e.watcher = watcher; rulesFile != "" {
		e.watch(filepath.Dir(rulesFile)) // an editor puts another file in its place
	}
	return e
}

func (e *events) hear(event fsnotify.Event) {
	name, inside := below(e.root, event.Name)
	if !inside && event.Name != e.rulesFile || folders.Ignored(filepath.Base(name)) {
		return
	}
	e.note(func(n *news) {
		moves := event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename)
		if n.lost = n.lost || inside && name == "" && moves || len(n.moved) > mostNews; !inside || n.lost {
			return
		}
		if n.changed[parentOf(name)] = true; moves {
			n.moved[name] = true
		}
	})
}

func (e *events) note(add func(*news)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.heard.changed == nil {
		e.heard = news{changed: map[string]bool{}, moved: map[string]bool{}}
	}
	if add(&e.heard); !e.waking {
		e.waking = true
		time.AfterFunc(gather, e.wake)
	}
}

// take gives the news since it was last called.
func (e *events) take() (heard news) {
	e.mu.Lock()
	defer e.mu.Unlock()
	heard, e.heard, e.waking = e.heard, news{}, false
	return heard
}

// watch passes over a folder that cannot be read, as its listing will tell.
func (e *events) watch(dir string) {
	if e.watcher == nil {
		return
	} else if err := e.watcher.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		e.giveUp(err)
	}
}

func (e *events) unwatch(dir string) {
	if e.watcher != nil {
		_ = e.watcher.Remove(dir) // the system may have done it
	}
}

// giveUp also gives back the watches that it has, which the user's other programs need.
func (e *events) giveUp(cause error) {
	const scans = "new files are found by scans alone, since "
	switch e.close(); {
	case errors.Is(cause, syscall.ENOSPC):
		e.failure = errors.New(scans + "it has more folders than the system will watch; raise the sysctl fs.inotify.max_user_watches, and scan")
	case errors.Is(cause, syscall.EMFILE):
		e.failure = errors.New(scans + "the system allows no more watchers; raise the sysctl fs.inotify.max_user_instances or the limit on open files, and scan")
	default:
		e.failure = fmt.Errorf(scans+"it cannot be watched: %w", cause)
	}
}

func (e *events) close() {
	if e.watcher != nil {
		e.watcher.Close()
	}
	e.watcher = nil
}
