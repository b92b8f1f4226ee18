// Package files publishes, copies, lists and removes files by name. A file appears whole or not at all.
//
// The functions work on a disk. The methods of System also take s3:// URLs, and read https:// ones.
package files

import (
	"context"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"headroom/internal/storage/bucket"
	"headroom/internal/storage/relay"
	"headroom/internal/storage/web"
	"headroom/internal/video/media"
)

// System is the disks, one S3 server, and the web.
type System struct {
	client *bucket.Client
	web    *web.Client
	relay  *relay.Relay
	bounds Bounds

	// mu guards the outcome of TryWrite.
	mu         sync.Mutex
	tried      bool
	unwritable error
}

// Lazy is a System that looks for S3's keys when it first needs them. It has no relay, so ffmpeg cannot read its objects.
func Lazy(config bucket.Config) *System { return &System{client: bucket.Lazy(config), web: web.New()} }

// Connect starts the relay if one of the names is remote, and finds S3's keys if one is there.
func Connect(config bucket.Config, names ...string) (s *System, err error) {
	if s = Lazy(config); !slices.ContainsFunc(names, IsRemote) {
		return s, nil
	}
	if slices.ContainsFunc(names, bucket.IsURL) {
		if s.client, err = bucket.Connect(config); err != nil {
			return nil, err
		}
	}
	if s.relay, err = relay.New(); err != nil {
		return nil, err
	}
	return s, nil
}

// Close stops the relay.
func (s *System) Close() {
	if s.relay != nil {
		s.relay.Close()
	}
	s.web.Close()
}

// Introduce gives the names to know some sources by. The query and the password of a URL on the web stay with the System.
func (s *System) Introduce(sources []string) (names []string, err error) {
	for _, name := range sources {
		if IsWeb(name) {
			if name, err = s.web.Introduce(name); err != nil {
				return nil, err
			}
		}
		names = append(names, name)
	}
	return names, nil
}

// Relay is how ffmpeg reads objects, or nil.
func (s *System) Relay() *relay.Relay { return s.relay }

// File is a file or an object as it was when it was found.
type File struct {
	Name string
	// Identity lacks its Sample.
	Identity media.Identity
	// Info is nil for an object.
	Info fs.FileInfo
	// Input is what ffmpeg opens.
	Input string
	// Modified is when it was last written, or zero where a web server does not say.
	Modified time.Time
}

// Locate fails with fs.ErrNotExist where there is no such file.
func (s *System) Locate(ctx context.Context, name string) (File, error) {
	if err := s.bounds.Check(name); err != nil {
		return File{}, err
	}
	file, err := s.Backend(name).stat(ctx, name)
	if err != nil {
		return File{}, err
	}
	return s.relayed(file), nil
}

// Objects gives all objects below an S3 prefix, from one listing.
func (s *System) Objects(ctx context.Context, prefix string) (found []File, _ error) {
	objects, err := s.client.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		found = append(found, s.relayed(fileOf(o)))
	}
	return found, nil
}

// relayed gives an Input to a file that ffmpeg cannot open by its name.
func (s *System) relayed(file File) File {
	if b, remote := s.Backend(file.Name).(ranger); remote && s.relay != nil {
		found := file
		fetch := func(ctx context.Context, w io.Writer, from, length int64) error {
			return b.copyRange(ctx, w, found, from, length)
		}
		file.Input = s.relay.Add(relay.File{Extension: path.Ext(file.Name), Size: file.Identity.Size, Copy: fetch})
	}
	return file
}

// Read lends a file's bytes to one goroutine. It fails only where the file cannot be opened.
func (s *System) Read(ctx context.Context, file File, use func(content io.ReaderAt, size int64)) error {
	if _, relayed := relay.URL(file.Input); relayed { // the relay reads ahead, and holds what ffmpeg has read
		use(s.relay.Open(ctx, file.Input))
		return nil
	}
	c, err := s.Backend(file.Name).open(ctx, file)
	if err != nil {
		return err
	}
	defer c.close()
	use(c, c.Size())
	return nil
}

// Head reads up to so many of a file's first bytes. It fails with fs.ErrNotExist where there is no such file.
func (s *System) Head(ctx context.Context, name string, most int64) ([]byte, error) {
	if err := s.bounds.Check(name); err != nil {
		return nil, err
	}
	c, err := open(ctx, s.Backend(name), name)
	if err != nil {
		return nil, err
	}
	defer c.close()
	head := make([]byte, min(c.Size(), most))
	n, err := io.ReadFull(c, head)
	return head[:n], err
}

// List gives the names and the bytes of what a flat directory holds.
func (s *System) List(ctx context.Context, dir string) (names []string, size int64, err error) {
	if err := s.bounds.Check(dir); err != nil {
		return nil, 0, err
	}
	return s.Backend(dir).List(ctx, dir, true)
}

// Remove removes files that are all on disks or all in S3. It succeeds also where there is no such file.
func (s *System) Remove(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	if err := s.bounds.Check(names...); err != nil {
		return err
	}
	return s.Backend(names[0]).Remove(ctx, names)
}

// TryWrite finds out before the work whether an output in S3 can be written. The first answer holds for all names.
// A disk needs no trial, since the draft is made beside the output.
func (s *System) TryWrite(ctx context.Context, name string) error {
	if !IsRemote(name) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.tried {
		probe := Beside(name, Draft(Hidden(name)))
		if s.unwritable = s.Backend(name).Put(ctx, probe, strings.NewReader(""), Model{}); s.unwritable == nil {
			_ = s.Remove(ctx, probe) // keys that may write and not delete are enough
		}
		s.tried = ctx.Err() == nil
	}
	return s.unwritable
}

// Publish gives a finished file on a disk its final name. Unless it may overwrite, it fails with Taken where another has that.
func (s *System) Publish(ctx context.Context, draft, final string, overwrite bool) error {
	if err := s.bounds.Check(final); err != nil {
		return err
	}
	return taken(final, s.Backend(final).publish(ctx, nil, draft, final, overwrite))
}

// PublishFor is Publish for a draft that is to have no more than these readers. Where it takes another file's place on a disk,
// that must be Replaceable, and hands on its owner and permissions.
func (s *System) PublishFor(ctx context.Context, readers Readers, draft, final string, overwrite bool) error {
	if err := s.bounds.Check(final); err != nil {
		return err
	}
	return taken(final, s.Backend(final).publish(ctx, &readers, draft, final, overwrite))
}

// PublishDirectory is PublishFor for a directory of files that is named for what they hold.
// In S3, where they cannot appear all at once, those with one extension come last.
func (s *System) PublishDirectory(ctx context.Context, readers Readers, draft, final, last string, overwrite bool) error {
	if err := s.bounds.Check(final); err != nil {
		return err
	}
	return s.Backend(final).publishDirectory(ctx, readers, draft, final, last, overwrite)
}
