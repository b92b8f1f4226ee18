package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// RememberSize notes, in the user's cache, how large an output came out that was not kept.
// Where there is no cache, the only cost is encoding it again.
func RememberSize(key string, bytes int64) {
	if path, err := memoPath(key); err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, fmt.Appendf(nil, "%d\n", bytes), 0o600)
	}
}

// RecallSize is what RememberSize noted.
func RecallSize(key string) (bytes int64, ok bool) {
	path, err := memoPath(key)
	if err != nil {
		return 0, false
	}
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 || data[len(data)-1] != '\n' {
		return 0, false
	}
	bytes, err = strconv.ParseInt(string(data[:len(data)-1]), 10, 64)
	return bytes, err == nil
}

// memoPath has the version of the format in it.
func memoPath(key string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "headroom", "sizes-1", fmt.Sprintf("%.16x", sha256.Sum256([]byte(key)))), err
}

// CachedWork is where work directories go whose output has no directory for them to lie in.
func CachedWork() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return filepath.Join(os.TempDir(), fmt.Sprint("headroom-", os.Getuid()))
	}
	return filepath.Join(cache, "headroom", "work")
}
