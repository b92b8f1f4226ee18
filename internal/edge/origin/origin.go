// Package origin serves a directory or a bucket over HTTP, to a cache. Varnish can read neither by
// itself: it speaks no TLS, and cannot sign a request to S3.
package origin

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"

	"headroom/api/v1alpha1"
	"headroom/internal/video/media"
)

// File is one state of a file.
type File struct {
	io.ReadSeekCloser
	Modified time.Time
	ETag     string
}

// Files opens a file by a clean, relative name. It fails with fs.ErrNotExist for a directory too.
type Files func(ctx context.Context, name string) (File, error)

// Handler lists nothing and changes nothing. It tells failed of each error that is not the client's.
func Handler(open Files, failed func(name string, err error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "only GET and HEAD are served", http.StatusMethodNotAllowed)
			return
		}
		if !fs.ValidPath(name) || hidden(name) || strings.ContainsAny(name, "\\\x00") {
			http.NotFound(w, r)
			return
		}
		fail := func(w http.ResponseWriter, err error) {
			if r.Context().Err() == nil {
				failed(name, err)
			}
			// The cache then serves what it has.
			http.Error(w, "the store cannot be read", http.StatusBadGateway)
		}
		file, err := open(r.Context(), name)
		if errors.Is(err, fs.ErrNotExist) {
			http.NotFound(w, r)
			return
		} else if err != nil {
			fail(w, err)
			return
		}
		defer file.Close()
		extension := strings.ToLower(path.Ext(name))
		w.Header().Set("Content-Type", cmp.Or(media.ContentTypes[extension], mime.TypeByExtension(extension), "application/octet-stream"))
		w.Header().Set("ETag", `"`+file.ETag+`"`)
		// Varnish cannot add this to a file that it pipes. It passes on only the sites that it allows.
		if site := r.Header.Get("Origin"); site != "" {
			w.Header().Set("Access-Control-Allow-Origin", site)
		}
		w.Header().Set("Vary", "Origin")
		// ServeContent would go on reading several ranges after it returns, and no player asks for them.
		if strings.Contains(r.Header.Get("Range"), ",") {
			r.Header.Del("Range")
		}
		if body, ok := file.ReadSeekCloser.(*stream); ok && r.Method == http.MethodGet {
			w = &deferredHeader{ResponseWriter: w, body: body, fail: fail}
		}
		http.ServeContent(w, r, "", file.Modified, file.ReadSeekCloser)
	})
}

// hidden reports whether a file is work in progress, or someone's own that is passing through to a cluster.
func hidden(name string) bool {
	name = "/" + strings.ToLower(name)
	return strings.Contains(name, "/.") || strings.Contains(name, "/"+v1alpha1.StagingDir(""))
}

// deferredHeader promises no body before its first byte has come.
type deferredHeader struct {
	http.ResponseWriter
	body *stream
	fail func(http.ResponseWriter, error)
	err  error
}

func (w *deferredHeader) WriteHeader(status int) {
	if status < http.StatusMultipleChoices && w.Header().Get("Content-Length") != "0" {
		if w.err = w.body.await(); w.err != nil {
			clear(w.Header())
			w.fail(w.ResponseWriter, w.err)
			return
		}
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *deferredHeader) Write(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	return w.ResponseWriter.Write(p)
}
