// Package servetest runs real servers for tests, and speaks to them.
package servetest

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"headroom/internal/serve"
	"headroom/internal/serve/access"
)

// Server is one in the test's own process.
type Server struct {
	Client
	Options serve.Options
	// Root is the first.
	Root, Link, ReadToken string
	// Stop returns once it has. The test's end calls it too.
	Stop func()
}

// Start runs one on a free port, with a new root and a new data directory unless the options are changed.
func Start(t testing.TB, change ...func(*serve.Options)) *Server {
	t.Helper()
	o := serve.Options{
		Options: access.Options{Data: t.TempDir(), Listen: "127.0.0.1:0", Log: slog.New(slog.NewTextHandler(t.Output(), nil))},
		Roots:   []string{t.TempDir()}, Version: "test",
	}
	for _, apply := range change {
		apply(&o)
	}
	server, err := serve.Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- server.Run(ctx) }()
	s := &Server{
		Client: Client{t, server.Address(), token(t, server.TokenFile())}, Options: o, Root: o.Roots[0], Link: server.Link(),
		ReadToken: token(t, filepath.Join(o.Data, "token-read")),
		Stop: sync.OnceFunc(func() {
			cancel()
			if err := <-ended; err != nil {
				t.Errorf("the server ended with: %v", err)
			}
		}),
	}
	t.Cleanup(s.Stop)
	return s
}

// Restart stops it, and starts another with the same data at the same address.
func (s *Server) Restart() *Server {
	s.T.Helper()
	s.Stop()
	return Start(s.T, func(o *serve.Options) {
		*o = s.Options
		o.Listen = strings.Split(s.URL, "/")[2]
	})
}

// Clip writes a second of small H.264 below the root, and gives its path. Options for ffmpeg's output, such as "-t", "5", go over that.
func (s *Server) Clip(name string, options ...string) string {
	s.T.Helper()
	path := filepath.Join(s.Root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		s.T.Fatal(err)
	}
	args := strings.Fields("-v error -f lavfi -i testsrc2=s=128x72:r=25 -t 1 -c:v libx264 -preset ultrafast -g 25")
	if out, err := exec.Command("ffmpeg", append(append(args, options...), "file:"+path)...).CombinedOutput(); err != nil {
		s.T.Fatalf("%v: %s", err, out)
	}
	return path
}

func token(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}
