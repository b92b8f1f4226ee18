package servetest

import (
	"bufio"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// Process is "headroom serve" as a user runs it.
type Process struct {
	Client
	*exec.Cmd
	// Link is the one that it has printed.
	Link string
	Log  *Terminal
}

var link = regexp.MustCompile(`(https?://[^/\s]+)\S*`)

// Command makes the one for a server on a free port. Its log goes to the test's.
func Command(t testing.TB, program, data string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, append([]string{"serve", "--data", data, "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Stderr = t.Output()
	t.Cleanup(func() {
		if cmd.Process != nil && cmd.Process.Kill() == nil {
			_ = cmd.Wait() // it was killed
		}
	})
	return cmd
}

// Run starts that, and returns once it has printed its link.
func Run(t testing.TB, program, data string, args ...string) Process {
	t.Helper()
	cmd := Command(t, program, data, args...)
	log := new(Terminal)
	cmd.Stderr = io.MultiWriter(cmd.Stderr, log)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if found := link.FindStringSubmatch(lines.Text()); found != nil {
			go io.Copy(io.Discard, stdout) //nolint:errcheck // it ends with the server
			return Process{Client{t, found[1], token(t, filepath.Join(data, "token"))}, cmd, found[0], log}
		}
	}
	t.Fatalf("the server printed no link: %v", cmd.Wait())
	return Process{}
}

// Terminal is a command's standard error, which can be read while it runs.
type Terminal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *Terminal) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *Terminal) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}
