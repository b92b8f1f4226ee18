package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
	"headroom/test/testenv"
)

// suite is what every backend must do.
var suite = map[string]func(place){
	"absent":           place.absent,
	"publish":          place.publish,
	"one writer wins":  place.oneWriterWins,
	"read":             place.read,
	"copy":             place.copy,
	"directory":        place.directory,
	"try to write":     place.tryWrite,
	"shared store":     place.sharedStore,
	"private readers":  place.privateReaders,
	"a change is seen": place.aChangeIsSeen,
}

func TestDisk(t *testing.T) {
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(newPlace(t, bucket.Config{}, t.TempDir(), nil)) })
	}
}

func TestS3(t *testing.T) {
	server, seen := testenv.S3(t), new(requests)
	target, _ := url.Parse(server.Endpoint)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = new(http.Transport)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.add(r)
		proxy.ServeHTTP(w, r)
	}))
	defer gateway.Close()
	config := bucket.Config{Endpoint: gateway.URL, Region: server.Region, AccessKey: server.AccessKey, SecretKey: server.SecretKey, Patient: true}
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(newPlace(t, config, "s3://"+server.Bucket+"/"+name, seen)) })
	}
}

// TestWeb runs the part of the suite that writes nothing. Its files are put into the directory that the server gives.
func TestWeb(t *testing.T) {
	for _, name := range []string{"absent", "read", "a change is seen"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			server := httptest.NewServer(http.FileServer(http.Dir(dir)))
			defer server.Close()
			p := newPlace(t, bucket.Config{}, server.URL, nil)
			p.served = dir
			suite[name](p)
			from, staged, fetched := p.put("b", "words"), filepath.Join(t.TempDir(), "staged"), filepath.Join(t.TempDir(), "fetched")
			_, err := p.system.Copy(p.ctx, from, staged, files.Readers{}, false)
			p.must(errors.Join(err, p.system.Backend(from).Fetch(p.ctx, from, fetched)))
			for _, name := range []string{from, staged, fetched} {
				p.holds(name, "words")
			}
			_, errCopy := p.system.Copy(p.ctx, p.draft("words"), p.at("new"), files.Readers{}, true)
			for i, err := range []error{errCopy, p.system.Publish(p.ctx, p.draft(""), p.at("new"), true), p.system.Remove(p.ctx, p.at("a"))} {
				if !errors.Is(err, files.ErrReadOnly) {
					t.Errorf("change %d gives %v", i, err)
				}
			}
		})
	}
}

type requests struct {
	sync.Mutex
	methods []string
}

func (q *requests) add(r *http.Request) {
	q.Lock()
	defer q.Unlock()
	q.methods = append(q.methods, r.Method)
}

func (q *requests) take() string {
	q.Lock()
	defer q.Unlock()
	defer func() { q.methods = nil }()
	return strings.Join(q.methods, " ")
}

// place is an empty directory or prefix.
type place struct {
	*testing.T
	ctx    context.Context
	system *files.System
	root   string
	// seen is nil on a disk.
	seen *requests
	// served is the directory behind a web server.
	served string
}

func newPlace(t *testing.T, config bucket.Config, root string, seen *requests) place {
	system, err := files.Connect(config, "in.mp4", root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(system.Close)
	if (system.Relay() != nil) != files.IsRemote(root) {
		t.Errorf("the relay is %v", system.Relay())
	}
	return place{t, t.Context(), system, root, seen, ""}
}

func (p place) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p place) at(name string) string {
	names, err := p.system.Introduce([]string{files.Below(p.root, name)})
	p.must(err)
	return names[0]
}

func (p place) draft(text string) string {
	path := filepath.Join(p.TempDir(), "draft")
	p.must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (p place) put(name, text string) string {
	p.Helper()
	if p.served != "" {
		p.must(os.Rename(p.draft(text), filepath.Join(p.served, name)))
	} else {
		p.must(p.system.Publish(p.ctx, p.draft(text), p.at(name), true))
	}
	return p.at(name)
}

func (p place) holds(name, want string) {
	p.Helper()
	if got, err := p.system.Backend(name).Get(p.ctx, name); err != nil || string(got) != want {
		p.Errorf("%s holds %q, want %q: %v", name, got, want, err)
	}
}

func (p place) lists(dir string, want ...string) {
	p.Helper()
	if got, _, err := p.system.List(p.ctx, dir); files.IgnoreMissing(err) != nil || !slices.Equal(got, want) {
		p.Errorf("%s holds %q, want %q: %v", dir, got, want, err)
	}
}

// costs runs a step, which must succeed with these requests to S3.
func (p place) costs(want string, step func() error) {
	p.Helper()
	if p.seen == nil {
		p.must(step())
		return
	}
	p.seen.take()
	p.must(step())
	if got := p.seen.take(); got != want {
		p.Errorf("it sent %q, want %q", got, want)
	}
}

func (p place) isTaken(name string, err error) {
	p.Helper()
	if !errors.Is(err, files.Taken(name)) || !errors.Is(err, fs.ErrExist) {
		p.Errorf("%s is taken, and it gives %v", name, err)
	}
}

func (p place) absent() {
	name := p.at("absent")
	_, errLocate := p.system.Locate(p.ctx, name)
	_, errHead := p.system.Head(p.ctx, name, 1)
	_, errSample := p.system.Sample(p.ctx, name)
	_, errGet := p.system.Backend(name).Get(p.ctx, name)
	_, errCopy := p.system.Copy(p.ctx, name, p.at("copy"), files.Readers{}, false)
	errFetch := p.system.Backend(name).Fetch(p.ctx, name, filepath.Join(p.TempDir(), "fetched"))
	for i, err := range []error{errLocate, errHead, errSample, errGet, errCopy, errFetch} {
		if !errors.Is(err, fs.ErrNotExist) {
			p.Errorf("call %d gives %v", i, err)
		}
	}
	if p.served == "" {
		p.must(p.system.Remove(p.ctx, name, p.put("there", "a")))
		p.lists(p.root)
	}
}

func (p place) publish() {
	name := p.at("a b+%20#é.mp4")
	p.costs("HEAD PUT", func() error { return p.system.Publish(p.ctx, p.draft("old"), name, false) })
	p.isTaken(name, p.system.Publish(p.ctx, p.draft("new"), name, false))
	p.isTaken(name, p.system.PublishFor(p.ctx, files.Readers{}, p.draft("new"), name, false))
	p.holds(name, "old")
	if p.system.Publish(p.ctx, filepath.Join(p.TempDir(), "absent"), name, true) == nil {
		p.Error("it published a draft that is not there")
	}
	p.holds(name, "old")
	p.costs("PUT", func() error { return p.system.PublishFor(p.ctx, files.Readers{}, p.draft("new"), name, true) })
	p.holds(name, "new")
	p.lists(p.root, "a b+%20#é.mp4")
}

func (p place) oneWriterWins() {
	name, errs := p.at("out"), make([]error, 8)
	var writers sync.WaitGroup
	for i := range errs {
		draft := p.draft(fmt.Sprint(i))
		writers.Go(func() { errs[i] = p.system.Publish(p.ctx, draft, name, false) })
	}
	writers.Wait()
	winner := slices.Index(errs, nil)
	for i, err := range errs {
		if i != winner {
			p.isTaken(name, err)
		}
	}
	p.holds(name, fmt.Sprint(winner))
}

func (p place) read() {
	data := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	name := p.put("a.mp4", string(data))
	var file files.File
	p.costs("HEAD", func() (err error) { file, err = p.system.Locate(p.ctx, name); return err })
	if file.Name != name || file.Identity.Size != 100_000 || file.Input == "" || (file.Info == nil) != files.IsRemote(name) {
		p.Errorf("got %+v", file)
	}
	var whole []byte
	p.must(p.system.Read(p.ctx, file, func(content io.ReaderAt, size int64) {
		whole, _ = io.ReadAll(io.NewSectionReader(content, 0, size))
	}))
	if !bytes.Equal(whole, data) {
		p.Errorf("it reads %d other bytes", len(whole))
	}
	for most, want := range map[int64][]byte{10: data[:10], 1 << 20: data} {
		var head []byte
		if p.costs("HEAD GET", func() (err error) { head, err = p.system.Head(p.ctx, name, most); return err }); !bytes.Equal(head, want) {
			p.Errorf("the first %d bytes are %d others", most, len(head))
		}
	}
	if head, err := p.system.Head(p.ctx, p.put("empty", ""), 10); err != nil || len(head) > 0 {
		p.Errorf("an empty file starts with %q: %v", head, err)
	}
	want, _ := files.Sample(bytes.NewReader(data), 100_000, files.Few)
	if got, err := p.system.Sample(p.ctx, name); got != want {
		p.Errorf("the sample is %s, want %s: %v", got, want, err)
	}
}

func (p place) aChangeIsSeen() {
	was, errWas := p.system.Locate(p.ctx, p.put("a", "first"))
	is, err := p.system.Locate(p.ctx, p.put("a", "the second"))
	if p.must(errors.Join(errWas, err)); was.Identity == is.Identity {
		p.Errorf("both are %+v", is.Identity)
	}
	if !files.IsRemote(p.root) {
		return
	}
	p.must(p.system.Read(p.ctx, was, func(content io.ReaderAt, _ int64) { _, err = content.ReadAt(make([]byte, 1), 0) }))
	if !errors.Is(err, bucket.ErrChanged) {
		p.Errorf("reading the earlier object gives %v", err)
	}
	if p.served != "" {
		return
	}
	// A rerun finds a source finished whether it was named or listed.
	p.put("below/b", "b")
	var listed []files.File
	p.costs("GET", func() (err error) { listed, err = p.system.Objects(p.ctx, p.root); return err })
	if len(listed) != 2 || listed[0].Identity != is.Identity || listed[1].Name != p.at("below/b") || listed[1].Input == "" {
		p.Errorf("it lists %+v, and the first is %+v", listed, is)
	}
	p.lists(p.root, "a")
}

func (p place) copy() {
	local := filepath.Join(p.TempDir(), "copy")
	for _, c := range [][2]string{{p.draft("words"), p.at("in")}, {p.at("in"), p.at("within")}, {p.at("within"), local}} {
		from, to := c[0], c[1]
		for _, want := range []bool{true, false} {
			if copied, err := p.system.Copy(p.ctx, from, to, files.Readers{}, false); err != nil || copied != want {
				p.Errorf("%s to %s: copied is %v, want %v: %v", from, to, copied, want, err)
			}
		}
		p.holds(from, "words")
		p.holds(to, "words")
	}
	_, err := p.system.Copy(p.ctx, p.draft("other"), p.at("in"), files.Readers{}, false)
	p.isTaken(p.at("in"), err)
	p.holds(p.at("in"), "words")
	_, err = p.system.Copy(p.ctx, p.draft("other"), p.at("in"), files.Readers{}, true)
	p.must(err)
	p.holds(p.at("in"), "other")
	p.lists(p.root, "in", "within")
}

func (p place) directory() {
	dir := p.at("ladder")
	for range 2 { // the second time, it puts back what is missing
		draft := p.TempDir()
		for _, name := range []string{"a.m3u8", "b.m4s"} {
			p.must(os.WriteFile(filepath.Join(draft, name), []byte(name), 0o644))
		}
		p.costs("PUT PUT", func() error { return p.system.PublishDirectory(p.ctx, files.Readers{}, draft, dir, ".m3u8", false) })
		if names, size, err := p.system.List(p.ctx, dir); !slices.Equal(names, []string{"a.m3u8", "b.m4s"}) || size != 11 {
			p.Errorf("it holds %q, of %d bytes: %v", names, size, err)
		}
		p.costs("DELETE", func() error { return p.system.Remove(p.ctx, files.Below(dir, "b.m4s")) })
	}
}

func (p place) tryWrite() {
	cancelled, cancel := context.WithCancel(p.ctx)
	cancel()
	_ = p.system.TryWrite(cancelled, p.at("a.mp4")) // that is no answer to keep
	p.costs("PUT DELETE", func() error { return p.system.TryWrite(p.ctx, p.at("a.mp4")) })
	p.costs("", func() error { return p.system.TryWrite(p.ctx, p.at("b.mp4")) })
	p.lists(p.root)
}

func (p place) workDir() *store.Dir {
	dir, err := store.Open(p.TempDir())
	p.must(err)
	p.Cleanup(func() { _ = dir.Close() })
	return dir
}

func (p place) sharedStore() {
	const key = "0123456789abcdef01234567.nut"
	work, maker, joiner := p.at("work"), p.workDir(), p.workDir()
	shared := store.OpenShared(p.system, work, "")
	p.must(errors.Join(shared.Clear(p.ctx), shared.Pull(p.ctx, joiner, key)))
	if keys, err := shared.Keys(p.ctx); err != nil || len(keys) > 0 || joiner.HoldsWork() {
		p.Errorf("an empty store holds %v: %v", keys, err)
	}
	p.must(os.WriteFile(maker.Path(files.Draft(key)), []byte("123456789"), 0o644))
	p.must(maker.Accept(key, store.Receipt{Payload: 5}))
	p.costs("PUT", func() error { return shared.Put(p.ctx, "plan.json", []byte("{}")) })
	p.costs("PUT PUT", func() error { return shared.Push(p.ctx, maker, key) })
	p.lists(work, key+".e3069283", key+".receipt", "plan.json") // a stored format
	var keys map[string]bool
	if p.costs("GET", func() (err error) { keys, err = shared.Keys(p.ctx); return err }); len(keys) != 1 || !keys[key] {
		p.Errorf("the keys are %v", keys)
	}
	p.costs("GET HEAD GET", func() error { return shared.Pull(p.ctx, joiner, key) })
	receipt, whole := joiner.Receipt(key)
	if linked := files.Same(joiner.Path(key), shared.Path(key, receipt)); !whole || receipt.Payload != 5 || linked == files.IsRemote(work) {
		p.Errorf("got %+v; whole: %v, linked: %v", receipt, whole, linked)
	}
	foreign := p.put("work/holiday.mp4", "video")
	p.costs("GET DELETE DELETE DELETE", func() error { return shared.Clear(p.ctx) })
	p.lists(work, "holiday.mp4")
	p.must(errors.Join(p.system.Remove(p.ctx, foreign), shared.Clear(p.ctx)))
	p.lists(p.root)
}

func (p place) privateReaders() {
	source := p.draft("video")
	p.must(os.Chmod(source, 0o600))
	readers := files.ReadersOf(source, p.at("out"))
	_, err := p.system.Copy(p.ctx, p.draft("words"), p.at("copy"), readers, false)
	p.must(errors.Join(err, p.system.PublishFor(p.ctx, readers, p.draft("video"), p.at("out"), false)))
	p.must(store.OpenShared(p.system, p.at("work"), source).Put(p.ctx, "plan.json", []byte("{}")))
	p.holds(p.at("out"), "video")
	if files.IsRemote(p.root) || runtime.GOOS == "windows" {
		return
	}
	for _, name := range []string{"copy", "out", "work"} {
		info, err := os.Stat(p.at(name))
		if p.must(err); info.Mode()&0o077 != 0 {
			p.Errorf("%s has the mode %s", name, info.Mode())
		}
	}
}

func TestALazySystemConnectsOnlyForS3(t *testing.T) {
	wrong := bucket.Config{Endpoint: "no URL", AccessKey: "a", SecretKey: "b"}
	_, want := files.Connect(wrong, "s3://videos/a")
	_, errDisk := files.Lazy(wrong).Locate(t.Context(), t.TempDir())
	_, err := files.Lazy(wrong).Locate(t.Context(), "s3://videos/a")
	if errDisk != nil || want == nil || fmt.Sprint(err) != want.Error() {
		t.Errorf("a disk gives %v, and S3 %v; want %v", errDisk, err, want)
	}
}

func TestErrorsKeepTheirCodes(t *testing.T) {
	for cause, want := range map[error]diag.Code{
		bucket.ErrUnavailable: diag.StorageUnavailable, bucket.ErrChanged: diag.SourceChanged,
		files.Taken("a.mp4"): diag.OutputExists, store.ErrLocked: diag.OutputLocked,
	} {
		err := diag.Errorf(diag.PublishFailed, "publishing (%w): %w", io.EOF, cause)
		if got := diag.Of(err).Code; got != want || !errors.Is(err, cause) {
			t.Errorf("%v has the code %s, want %s", err, got, want)
		}
	}
}
