// Package refusal remembers why a file of a library was refused, so that later runs neither read it again nor fail for it.
//
// Each record is a small JSON file in the user's cache. Losing one costs only one more try, so nothing here fails.
package refusal

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/job"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
	"headroom/internal/video/media"
)

// Record is a stored refusal. The name of its directory has the version of the format.
type Record struct {
	// Source is for whoever reads the file.
	Source string `json:"source"`
	// Terms is a hash of all that the refusal may depend on.
	Terms string      `json:"terms"`
	At    time.Time   `json:"at"`
	Cause diag.Notice `json:"cause"`
}

// Memo is the place of one output's record. The zero one remembers nothing.
type Memo struct{ path, source, terms string }

// For gives the memo of a source and its output. Programs is what that function gave.
func For(source files.File, output string, spec job.Spec, programs string) Memo {
	cache, err := os.UserCacheDir()
	if err != nil {
		return Memo{}
	}
	name := files.Absolute(source.Name)
	return Memo{
		path:   filepath.Join(cache, "headroom", "refusals-1", digest([]byte(name), []byte(files.Absolute(output)))+".json"),
		source: name, terms: terms(source.Identity, spec, programs),
	}
}

// terms leaves out the settings that let no refused file through.
func terms(source media.Identity, spec job.Spec, programs string) string {
	policy := spec.Policy
	policy.RetryRefused, policy.Overwrite, policy.MinSaving = false, false, 0
	return digest(source, spec.Recipe.Unplaced(), spec.Encoder, policy, programs)
}

func digest(parts ...any) string {
	data, _ := json.Marshal(parts) // plain data
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}

// Programs tells this Headroom and this ffmpeg from any other release or build of them.
func Programs(tool ffmpeg.Tool) string {
	self, _ := os.Executable()
	var marks []any
	for _, path := range []string{self, tool.FFmpeg, tool.FFprobe, tool.Scorer} {
		if info, err := os.Stat(path); err == nil {
			marks = append(marks, info.Size(), info.ModTime().Unix())
		}
	}
	return digest(marks...)
}

// Recall gives the record, if there is one and its terms still hold.
func (m Memo) Recall() (r Record, holds bool) {
	data, err := os.ReadFile(m.path)
	return r, err == nil && json.Unmarshal(data, &r) == nil && r.Terms == m.terms && r.Cause.Code != ""
}

// Settle takes how an attempt has ended. It keeps a lasting refusal, and after any other end forgets the last.
func (m Memo) Settle(err error) {
	switch {
	case m.path == "":
	case !Lasting(err):
		_ = os.Remove(m.path)
	case os.MkdirAll(filepath.Dir(m.path), 0o700) == nil:
		data, _ := json.Marshal(Record{m.source, m.terms, time.Now().Truncate(time.Second), diag.Of(err)}) // plain data
		_ = os.WriteFile(m.path, append(data, '\n'), 0o600)                                                // a part of one is no JSON
	}
}

var lasting = []diag.Code{diag.SourceUnreadable, diag.SourceUnsupported, diag.SourceDamaged, diag.WouldLose, diag.InvalidRecipe, diag.SizeExceeded}

// faultyAlone are the settings that are refused whatever the file. To remember that would have a run do nothing, and succeed.
var faultyAlone = []string{"recipe.video.params", "recipe.video.logo"}

// mishap has the words for what may pass, and says nothing of a file's content. From ffmpeg, words are all there is.
var mishap = regexp.MustCompile(`(?i)input/output error|i/o error|permission denied|access ?(is )?denied|not permitted|no such file|no space|quota exceeded|` +
	`allocate memory|too many open|temporarily|resource busy|read-only file|stale (nfs )?file|timed out|timeout|deadline|` +
	`connection (re|to|cl)|not connected|host is down|unreachable|server returned|signal: `)

// Lasting reports whether an error comes of the source and the recipe alone, so that the same attempt would end in it again.
func Lasting(err error) bool {
	if err == nil || errors.As(err, new(job.Skip)) || errors.As(err, new(syscall.Errno)) || errors.As(err, new(*fs.PathError)) {
		return false
	} else if process := new(ffmpeg.Error); errors.As(err, &process) && process.Cause != ffmpeg.Declined {
		return false
	}
	cause := diag.Of(err)
	return slices.Contains(lasting, cause.Code) && !slices.Contains(faultyAlone, cause.Field) && !mishap.MatchString(cause.Message)
}
