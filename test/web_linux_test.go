package test

import (
	"bytes"
	"encoding/pem"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// website gives one file over TLS, to a GET that has its signature.
type website struct {
	*httptest.Server
	t         *testing.T
	authority string
	signature atomic.Value
	sent      atomic.Int64
	// before, if set, runs ahead of each answer.
	before atomic.Pointer[func()]
}

// signed starts every signature and password.
const signed = "c2VjcmV0"

func newWebsite(t *testing.T, content []byte) *website {
	s := &website{t: t}
	s.signature.Store(signed + "1")
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if before := s.before.Load(); before != nil {
			(*before)()
		}
		if r.Method != http.MethodGet || r.FormValue("Signature") != s.signature.Load() {
			http.Error(w, r.RequestURI, http.StatusForbidden)
			return
		}
		w.Header().Set("ETag", `"v1"`)
		http.ServeContent(counting{w, &s.sent}, r, "", time.Time{}, bytes.NewReader(content))
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	s.authority = write(t, "authority.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
	return s
}

type counting struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (c counting) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.ResponseWriter.Write(p)
}

func (s *website) link() string {
	return strings.Replace(s.URL, "//", "//me:"+signed+"@", 1) + "/My%20talk.mp4?Expires=1&Signature=" + s.signature.Load().(string)
}

// encode runs in a directory, with the link on standard input, and makes sure that no secret is printed or left there.
func (s *website) encode(dir, flags string) (exit int, said string) {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), "headroom", strings.Fields("encode --preset ultrafast "+flags)...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(s.link()+"\r\n")
	cmd.Env = append(os.Environ(), "SSL_CERT_FILE="+s.authority, "XDG_CACHE_HOME="+dir)
	output, err := cmd.CombinedOutput()
	if bytes.Contains(output, []byte(signed)) {
		s.t.Errorf("it prints a secret:\n%s", output)
	}
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(path+string(data), signed) {
			s.t.Errorf("%s holds a secret", path)
		}
		return nil
	})
	return status(err), string(output)
}

func TestASignedURLIsReadAndNeverShown(t *testing.T) {
	t.Parallel()
	source := generate(t, "in.mp4", "-filter_complex testsrc2=s=128x72:d=40,noise=alls=60:allf=t -f lavfi -i sine=d=40 -preset ultrafast -qp 20 -g 25")
	s, dir := newWebsite(t, read(t, source)), t.TempDir()
	expect := func(flags string, wantExit int, want string) {
		t.Helper()
		if exit, said := s.encode(dir, flags); exit != wantExit || !strings.Contains(said, want) {
			t.Errorf("%s: exit status %d, want %d and %q:\n%s", flags, exit, wantExit, want, said)
		}
	}

	// The signature expires once a chunk is stored. Meanwhile no process shows it, although it is an argument.
	var looked atomic.Bool
	s.before.Store(new(func() {
		processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range processes {
			if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(s.Listener.Addr().String())) {
				if looked.Store(true); bytes.Contains(line, []byte(signed)) {
					t.Errorf("a process shows %q", line)
				}
			}
		}
		if stored, _ := filepath.Glob(filepath.Join(dir, "out", ".*", "*.receipt")); len(stored) > 1 {
			s.signature.Store(signed + "2")
		}
	}))
	const job = " -o out/ --container mp4 --end 8 --chunk 2s --workers 1 --progress json"
	expect(s.link()+job, 1, "fresh URL")
	if s.before.Store(nil); !looked.Load() {
		t.Error("no process had the URL")
	}
	if exit, said := s.encode(dir, "--sources-from -"+job); exit != 0 || strings.Contains(said, `"chunks_reused":0`) || !strings.Contains(said, "out/My talk.mp4") {
		t.Errorf("with a new signature, exit status %d:\n%s", exit, said)
	}
	s.signature.Store(signed + "3")
	expect("--sources-from -"+job, 0, `"finished"`)

	s.sent.Store(0)
	const trim = " --start 20 --end 22"
	expect("--sources-from - -o cut.mp4"+trim, 0, "50 frames")
	if local, _ := encode(t, source, "cut.mp4", "--preset ultrafast"+trim); !sameButForTheStamp(t, local, filepath.Join(dir, "cut.mp4")) {
		t.Error("the output differs from that of the file")
	}
	share := float64(s.sent.Load()) / float64(len(read(t, source)))
	if t.Logf("a twentieth of %d bytes takes %.0f%% of them", len(read(t, source)), 100*share); share > 0.3 {
		t.Error("that is more than the range")
	}

	expect("--sources-from - -o dry.mp4 --dry-run --json", 0, "/My talk.mp4")
	expect("--sources-from - --replace", 2, "a URL can only be read")
	expect(source+" -o "+s.link(), 2, "write a file, and upload that")
	s.authority = os.DevNull
	expect("--sources-from - -o untrusted.mp4", 2, "SSL_CERT_FILE")
}
