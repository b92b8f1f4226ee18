package ffmpeg

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// memoLife bounds how long an answer outlives a change that no file's time shows, as behind a launcher.
const memoLife = time.Hour

// remembered gives what an ffmpeg printed when it was last asked the same, or else asks it. A start of ffmpeg
// takes as long as a second of small video. The cache is only ever a saving, so its failures are ignored.
func (t Tool) remembered(question []string, ask func() (string, error)) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil || isScript(t.FFmpeg) {
		return ask()
	}
	key := sha256.New()
	fmt.Fprintf(key, "%q %q %q", t.FFmpeg, question, os.Getenv("LD_LIBRARY_PATH"))
	// An encoder's library is upgraded apart from the program. That touches the linker's cache, or the directory beside it.
	for _, path := range []string{t.FFmpeg, "/etc/ld.so.cache", filepath.Join(t.FFmpeg, "../../lib")} {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprint(key, info.Size(), info.ModTime().UnixNano())
		}
	}
	path := filepath.Join(cache, "headroom", "ffmpeg", fmt.Sprintf("%.12x", key.Sum(nil)))
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()).Abs() < memoLife {
		if answer, err := os.ReadFile(path); err == nil && len(answer) > 0 {
			return string(answer), nil
		}
	}
	answer, err := ask()
	if err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		if draft := fmt.Sprint(path, ".", os.Getpid()); os.WriteFile(draft, []byte(answer), 0o600) != nil || os.Rename(draft, path) != nil {
			_ = os.Remove(draft)
		}
	}
	return answer, err
}

// isScript reports whether a program may start another that has changed.
func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	start := make([]byte, 2)
	_, err = file.Read(start)
	return err != nil || string(start) == "#!"
}
