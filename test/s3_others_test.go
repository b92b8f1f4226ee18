package test

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"testing"

	"headroom/internal/storage/bucket"
)

// Another writer takes the name while the upload is under way, with an object of the very same size.
func (s storage) anUploadNeverOverwrites(t *testing.T) {
	client, err := bucket.Connect(bucket.Config{Endpoint: s.URL, Region: s.server.Region, AccessKey: s.server.AccessKey, SecretKey: s.server.SecretKey})
	succeed(t, err)
	for key, size := range map[string]int{"race/single": 1 << 10, "race/multipart": 17 << 20} {
		theirs := write(t, "theirs", bytes.Repeat([]byte{1}, size))
		var once sync.Once
		s.during(t, func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPut {
				once.Do(func() { s.put(t, theirs, key) })
			}
			return false
		})
		err := client.Create(t.Context(), write(t, "ours", make([]byte, size)), "s3://videos/"+key)
		if !errors.Is(err, fs.ErrExist) || !bytes.Equal(read(t, s.fetch(t, "s3://videos/"+key)), read(t, theirs)) {
			t.Errorf("%s: got %v, or their object is gone", key, err)
		}
	}
}

func (s storage) sourcesAreNotWrittenOver(t *testing.T) {
	onlyOnce(t)
	s.put(t, clip(t, "ntsc-film.mp4"), "top/Show/Show/a.mp4")
	s.put(t, write(t, "notes", []byte("inner")), "top/Show/Show/notes.txt")
	outer := s.put(t, write(t, "notes", []byte("outer")), "top/Show/notes.txt")
	exit, said := attempt(t, "encode", "s3://videos/top/Show/", "-o", "s3://videos/top/", "--overwrite")
	if exit != 1 || strings.Count(said, "headroom: ") != 2 || string(read(t, s.fetch(t, outer))) != "outer" {
		t.Errorf("exit status %d: %s", exit, said)
	}
	// A copy of the same size is not taken for the same.
	s.put(t, write(t, "notes", []byte("other")), "apart/notes.txt")
	s.put(t, write(t, "video", []byte("taken")), "apart/Show/a.mkv")
	if _, said := attempt(t, "encode", "s3://videos/top/Show/", "-o", "s3://videos/apart/"); !strings.Contains(said, "apart/notes.txt differs") {
		t.Error(said)
	}
}
