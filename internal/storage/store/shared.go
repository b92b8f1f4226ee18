package store

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"

	"headroom/internal/storage/files"
)

// Shared is a store that several machines use at once, each through a Dir of its own.
//
// Two of them may make the same key, and not with the same bytes. So an object's name ends in its
// checksum, and its receipt is written last: whichever receipt stays, its object is there.
type Shared struct {
	backend files.Backend
	dir     string
	model   files.Model
}

// OpenShared is the store in a directory that every machine has mounted, or below an S3 prefix.
// The first write makes the directory, so that only those who can read the source can enter it.
func OpenShared(system *files.System, dir, source string) *Shared {
	return &Shared{system.Backend(dir), dir, files.Model{Path: source}}
}

func (s *Shared) path(name string) string { return files.Below(s.dir, name) }

// Put stores a small object.
func (s *Shared) Put(ctx context.Context, key string, data []byte) error {
	return s.backend.Put(ctx, s.path(key), bytes.NewReader(data), s.model)
}

// Get reads a small object. It returns nil if there is none.
func (s *Shared) Get(ctx context.Context, key string) ([]byte, error) {
	data, err := s.backend.Get(ctx, s.path(key))
	return data, files.IgnoreMissing(err)
}

func objectName(key string, r Receipt) string { return fmt.Sprintf("%s.%08x", key, r.Checksum) }

// Path is the file or the URL of an object.
func (s *Shared) Path(key string, r Receipt) string { return s.path(objectName(key, r)) }

// Receipt returns an object's receipt, if it has one. It does not read the object.
func (s *Shared) Receipt(ctx context.Context, key string) (r Receipt, ok bool, err error) {
	data, err := s.Get(ctx, key+receiptSuffix)
	if ok = json.Unmarshal(data, &r) == nil; !ok {
		r = Receipt{}
	}
	return r, ok, err
}

// Push moves an object that a Dir has accepted into the shared store.
func (s *Shared) Push(ctx context.Context, d *Dir, key string) error {
	var r Receipt
	receipt, err := d.Get(key + receiptSuffix)
	if err == nil {
		err = json.Unmarshal(receipt, &r)
	}
	if err != nil {
		return err
	}
	object, err := os.Open(d.Path(key))
	if err != nil {
		return err
	}
	defer object.Close()
	if err := s.backend.Put(ctx, s.Path(key, r), object, s.model); err != nil {
		return err
	}
	return s.Put(ctx, key+receiptSuffix, receipt)
}

// Pull gives a Dir an object and its receipt, if they are there. The Dir's Receipt then checks them.
func (s *Shared) Pull(ctx context.Context, d *Dir, key string) error {
	if d.Size(key) > 0 {
		return nil
	}
	r, ok, err := s.Receipt(ctx, key)
	if !ok {
		return err
	}
	_ = os.Remove(d.Path(key)) // a link to nowhere
	if err := s.backend.Fetch(ctx, s.Path(key, r), d.Path(key)); err != nil {
		return files.IgnoreMissing(err)
	}
	receipt, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return d.Put(key+receiptSuffix, receipt)
}

// Keys lists those that have a receipt.
func (s *Shared) Keys(ctx context.Context) (map[string]bool, error) {
	names, _, err := s.backend.List(ctx, s.dir, false)
	keys := map[string]bool{}
	for _, name := range names {
		if key, ok := strings.CutSuffix(name, receiptSuffix); ok {
			keys[key] = true
		}
	}
	return keys, files.IgnoreMissing(err)
}

var ownName = regexp.MustCompile(`^(plan\.json|(mended\.nut|[0-9a-f]{24}\.\w+)\.([0-9a-f]{8}|receipt|claim))(\.[A-Z2-7]{26}\.part)?$`)

// Clear removes the store. It leaves alone any file that is not of its making, should it have been
// pointed at a place that holds others.
func (s *Shared) Clear(ctx context.Context) error {
	names, _, err := s.backend.List(ctx, s.dir, false)
	if err != nil {
		return files.IgnoreMissing(err)
	}
	var own []string
	for _, name := range names {
		if ownName.MatchString(name) {
			own = append(own, s.path(name))
		}
	}
	defer s.backend.Prune(s.dir)
	return s.backend.Remove(ctx, own)
}
