package ffmpeg

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Remote is a file that is read by ranges of bytes.
type Remote struct {
	// Extension helps ffmpeg to tell the format.
	Extension string
	Size      int64
	Copy      func(ctx context.Context, w io.Writer, from, length int64) error
}

// remoteMark starts the path of a remote file. No file's name holds it.
const remoteMark = "\x00"

// socketBuffer bounds how far the relay gets ahead of ffmpeg, and so what it fetches in vain.
const socketBuffer = 16 << 10

// Relay lets ffmpeg read remote files over loopback. ffmpeg has no S3 protocol, and any user of the
// machine could read a signed URL from its arguments. For the same reason the relay's password goes
// into ffmpeg's environment, as that of a proxy.
type Relay struct {
	server            *http.Server
	address, password string
	cache             *blockCache

	mu    sync.Mutex
	files []*relayed
}

type relayed struct {
	Remote
	url string
	// failure is the last read that failed, and failedAt when. The relay's lock guards them.
	failure  error
	failedAt time.Time
}

// NewRelay starts a relay, for a Tool to use.
func NewRelay() (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot listen on loopback, through which ffmpeg reads remote files: %w", err)
	}
	r := &Relay{address: listener.Addr().String(), password: rand.Text(), cache: newBlockCache()}
	r.server = &http.Server{Handler: http.HandlerFunc(r.serve), ReadHeaderTimeout: time.Minute,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			_ = conn.(*net.TCPConn).SetWriteBuffer(socketBuffer)
			return ctx
		}}
	go r.server.Serve(listener) //nolint:errcheck // it ends with Close
	return r, nil
}

// Close stops the relay.
func (r *Relay) Close() { _ = r.server.Close() }

var plainExtension = regexp.MustCompile(`^\.\w+$`)

// Add returns a path for a remote file, which serves wherever this package takes that of a source.
func (r *Relay) Add(file Remote) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	url := fmt.Sprintf("http://%s/%d/source%s", r.address, len(r.files), plainExtension.FindString(file.Extension))
	r.files = append(r.files, &relayed{Remote: file, url: url})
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
	content := &blockReader{ctx: ctx, file: &file.Remote, cache: r.cache, failed: func(err error) {
		if r.mu.Lock(); ctx.Err() == nil {
			file.failure, file.failedAt = err, time.Now()
		}
		r.mu.Unlock()
	}}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, request, "", time.Time{}, io.NewSectionReader(content, 0, file.Size))
}

// env leads ffmpeg to the relay, and past any proxy of the user's.
func (r *Relay) env() []string {
	if r == nil {
		return nil
	}
	return []string{"http_proxy=http://headroom:" + r.password + "@" + r.address, "no_proxy="}
}

// failure is the error of any read that has failed, since a time, of a file among a command's arguments.
// ffmpeg takes a short read for the end of the file, and exits 0.
func (r *Relay) failure(args []string, since time.Time) error {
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

// open gives the bytes of a source, local or remote.
func (t Tool) open(ctx context.Context, path string) (content io.ReaderAt, size int64, done func() error, err error) {
	if url, remote := strings.CutPrefix(path, remoteMark); remote {
		file := t.Relay.find(url)
		return &blockReader{ctx: ctx, file: &file.Remote, cache: t.Relay.cache, failed: func(error) {}}, file.Size, func() error { return nil }, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, 0, nil, err
	}
	return file, info.Size(), file.Close, nil
}

// input are the options that open a source, and nothing that it may point to.
func input(path string, options ...string) []string {
	if url, remote := strings.CutPrefix(path, remoteMark); remote {
		return slices.Concat([]string{"-protocol_whitelist", "http,tcp", "-recv_buffer_size", strconv.Itoa(socketBuffer)}, options, []string{"-i", url})
	}
	return slices.Concat([]string{"-protocol_whitelist", "file"}, options, []string{"-i", fileURL(path)})
}
