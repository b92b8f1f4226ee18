package web

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"headroom/internal/storage/bucket"
)

// spool is the download of a file whose server gives no ranges. Each chunk would otherwise fetch all that comes before it.
type spool struct {
	needed atomic.Bool

	mu   sync.Mutex
	file *os.File
	// holds is the object, once the file has all of it.
	holds Object
}

func (s *spool) copyRange(w io.Writer, o Object, from, length int64, download func(io.Writer) error) error {
	file, err := s.fill(o, download)
	if errors.As(err, new(*fs.PathError)) {
		return fmt.Errorf("its server gives no ranges, so it is downloaded first, and that failed (%v); set TMPDIR to a directory with room for it", err) //nolint:errorlint // it is not the source that is missing
	} else if err != nil {
		return err
	}
	_, err = io.Copy(w, io.NewSectionReader(file, from, length))
	return err
}

func (s *spool) fill(o Object, download func(io.Writer) error) (*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil && s.holds != o {
		return nil, bucket.ErrChanged
	} else if s.file != nil {
		return s.file, nil
	}
	file, err := os.CreateTemp("", "headroom-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // so that a killed run leaves nothing; Windows refuses
	if err := download(file); err != nil {
		discard(file)
		return nil, err
	}
	s.file, s.holds = file, o
	return file, nil
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		discard(s.file)
	}
}

func discard(file *os.File) { _, _ = file.Close(), os.Remove(file.Name()) }
