package access

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

// role is what a token allows.
type role int

const (
	nobody role = iota
	reader
	writer
)

// roles has the lesser first, so that a token which is in both files only reads.
var roles = []role{reader, writer}

// keys are the tokens, and what has been made from them. A token's file is read for each request, so a change counts at once.
type keys struct {
	files        map[role]string
	sessionsFile string
	log          *slog.Logger

	mu sync.Mutex
	// sessions and codes are kept by their seals, with the time at which each ends.
	sessions map[role]map[string]time.Time
	codes    map[string]time.Time
}

func loadKeys(o Options, log *slog.Logger) (*keys, error) {
	k := &keys{files: map[role]string{}, sessionsFile: filepath.Join(o.Data, "sessions"), log: log, codes: map[string]time.Time{}}
	var err error
	if k.files[writer], err = tokenFile("tokenFile", o.TokenFile, filepath.Join(o.Data, "token")); err != nil {
		return nil, err
	} else if k.files[reader], err = tokenFile("readTokenFile", o.ReadTokenFile, filepath.Join(o.Data, "token-read")); err != nil {
		return nil, err
	} else if k.token(reader) == k.token(writer) {
		return nil, diag.Errorf(diag.InvalidRequest, "%s and %s hold the same token; give the one that only reads another", k.files[writer], k.files[reader])
	}
	k.loadSessions()
	return k, nil
}

// tokenFile checks the operator's file, or else the server's own, which it makes if need be.
func tokenFile(field, given, own string) (string, error) {
	if given != "" {
		if _, err := readToken(given); err != nil {
			return "", diag.Errorf(diag.InvalidRequest, "`%s`: %w; write a token into it, such as that of 'openssl rand -hex 32'", field, err)
		}
		return given, nil
	}
	if _, err := os.Lstat(own); errors.Is(err, fs.ErrNotExist) {
		if err := writePrivate(own, []byte(rand.Text()+"\n")); err != nil {
			return "", unwritable(err)
		}
	}
	if _, err := readToken(own); err != nil {
		return "", diag.Errorf(diag.DataUnusable, "%w; delete the file to have a new token made", err)
	}
	return own, nil
}

func unwritable(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return diag.Errorf(diag.DiskFull, "the disk of `data` is full (%w); free some space, or give another directory", err)
	}
	return diag.Errorf(diag.DataUnusable, "`data` cannot be written (%w); let the server's user write there, or give another directory", err)
}

// writePrivate leaves a whole file that only its owner can read, or none.
func writePrivate(path string, data []byte) error {
	draft := files.Draft(path)
	_ = os.Remove(draft) // one that a crash left would keep its mode
	defer os.Remove(draft)
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return files.Publish(draft, path, true)
}

var tokenForm = regexp.MustCompile(`^[!-~]{16,1000}$`)

func readToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	token := strings.Trim(string(data), "\ufeff \t\r\n")
	if err == nil && !tokenForm.MatchString(token) {
		return "", fmt.Errorf("%s holds no token, which is one word of 16 to 1000 ASCII characters", path)
	}
	return token, err
}

// token is empty while its file is missing or unfit, and then opens nothing.
func (k *keys) token(r role) string {
	token, _ := readToken(k.files[r])
	return token
}

// roleOf takes the same time however much of a token is right.
func (k *keys) roleOf(given string) role {
	sum := sha256.Sum256([]byte(given))
	for _, r := range roles {
		token := k.token(r)
		if want := sha256.Sum256([]byte(token)); token != "" && subtle.ConstantTimeCompare(sum[:], want[:]) == 1 {
			return r
		}
	}
	return nobody
}
