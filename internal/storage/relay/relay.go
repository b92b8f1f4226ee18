// Package relay lets ffmpeg read remote files over loopback. ffmpeg has no S3 protocol, and any user of the
// machine could read a signed URL from its arguments. For the same reason the relay's password goes
// into ffmpeg's environment, as that of a proxy.
package relay

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// File is one that is read by ranges of bytes.
type File struct {
	// Extension helps ffmpeg to tell the format.
	Extension string
	Size      int64
	Copy      func(ctx context.Context, w io.Writer, from, length int64) error
}

// remoteMark starts the path of a remote file. No file's name holds it.
const remoteMark = "\x00"

// URL is where ffmpeg finds a file, if Add returned its path. Any other path comes back as it is.
func URL(path string) (url string, remote bool) { return strings.CutPrefix(path, remoteMark) }

// SocketBuffer bounds how far the relay gets ahead of ffmpeg, and so what it fetches in vain.
const SocketBuffer = 16 << 10

// Relay is the server, and the files that it serves.
type Relay struct {
	server            *http.Server
	address, password string
	cache             *blockCache

	mu    sync.Mutex
	files []*relayed
}

type relayed struct {
	File
	url string
	// failure is the last read that failed, and failedAt when. The relay's lock guards them.
	failure  error
	failedAt time.Time
}

// New starts a relay.
func New() (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot listen on loopback, through which ffmpeg reads remote files: %w", err)
	}
	r := &Relay{address: listener.Addr().String(), password: rand.Text(), cache: newBlockCache()}
	r.server = &http.Server{Handler: http.HandlerFunc(r.serve), ReadHeaderTimeout: time.Minute,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			_ = conn.(*net.TCPConn).SetWriteBuffer(SocketBuffer)
			return ctx
		}}
	go r.server.Serve(listener) //nolint:errcheck // it ends with Close
	return r, nil
}

// Close stops the relay.
func (r *Relay) Close() { _ = r.server.Close() }

var plainExtension = regexp.MustCompile(`^\.\w+$`)

// Add returns a path for a remote file, which serves wherever package ffmpeg takes that of a source.
func (r *Relay) Add(file File) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	url := fmt.Sprintf("http://%s/%d/source%s", r.address, len(r.files), plainExtension.FindString(file.Extension))
	r.files = append(r.files, &relayed{File: file, url: url})
	return remoteMark + url
}

func (r *Relay) find(url string) *relayed {
	_, path, _ := strings.Cut(strings.TrimPrefix(url, "http://"), "/")
	number, _, _ := strings.Cut(path, "/")
	r.mu.Lock()
	defer r.mu.Unlock()
	if n, err := strconv.Atoi(number); err == nil && n >= 0 && n < len(r.files) && r.files[n].url == url {
		return r.files[n]
	}
	return nil
}

func (r *Relay) serve(w http.ResponseWriter, request *http.Request) {
	want := "Basic " + base64.StdEncoding.EncodeToString([]byte("headroom:"+r.password))
	if subtle.ConstantTimeCompare([]byte(request.Header.Get("Proxy-Authorization")), []byte(want)) != 1 {
		w.Header().Set("Proxy-Authenticate", `Basic realm="headroom"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	file := r.find(request.RequestURI)
	if file == nil {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	ctx := request.Context()
	content := &blockReader{ctx: ctx, file: &file.File, cache: r.cache, failed: func(err error) {
		if r.mu.Lock(); ctx.Err() == nil {
			file.failure, file.failedAt = err, time.Now()
		}
		r.mu.Unlock()
	}}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, request, "", time.Time{}, io.NewSectionReader(content, 0, file.Size))
}

// Env leads ffmpeg to the relay, and past any proxy of the user's.
func (r *Relay) Env() []string {
	if r == nil {
		return nil
	}
	return []string{"http_proxy=http://headroom:" + r.password + "@" + r.address, "no_proxy="}
}

// Failure is the error of any read that has failed, since a time, of a file among a command's arguments.
// ffmpeg takes a short read for the end of the file, and exits 0.
func (r *Relay) Failure(args []string, since time.Time) error {
	if r == nil {
		return nil
	}
	for _, arg := range args {
		if file := r.find(arg); file != nil {
			r.mu.Lock()
			err, at := file.failure, file.failedAt
			r.mu.Unlock()
			if err != nil && !at.Before(since) {
				return err
			}
		}
	}
	return nil
}

// Open gives this process the bytes of a file, by the path that Add returned.
func (r *Relay) Open(ctx context.Context, path string) (content io.ReaderAt, size int64) {
	url, _ := URL(path)
	file := r.find(url)
	return &blockReader{ctx: ctx, file: &file.File, cache: r.cache, failed: func(error) {}}, file.Size
}
