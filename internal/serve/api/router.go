package api

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"runtime/debug"
	"strings"

	"headroom/internal/serve/access"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// router sees to it that every failure is answered with a Problem.
type router struct {
	mux *http.ServeMux
	log *slog.Logger
}

func (h router) ServeHTTP(plain http.ResponseWriter, r *http.Request) {
	w := &problemWriter{ResponseWriter: plain, request: r}
	defer func() {
		// huma also panics when a client has gone before its answer.
		if cause := recover(); cause != nil && r.Context().Err() == nil {
			h.log.Error("a request has crashed", "method", r.Method, "path", r.URL.Path, "cause", cause, "stack", string(debug.Stack()))
			access.WriteProblem(w, errors.New("the server has a fault; its log says more"))
		}
	}()
	for name, values := range r.URL.Query() {
		if len(values) > 1 { // huma would pass over all but the first
			message := fmt.Sprintf("`%.200s` is given twice; give it once, with commas between its values if it takes several", name)
			access.WriteProblem(w, diag.Text(diag.InvalidRequest, message).Err())
			return
		}
	}
	if route := r.URL.EscapedPath(); path.Clean(route) != route { // the mux would redirect, to an address that lacks a proxy's subpath
		http.NotFound(w, r)
		return
	}
	// These are what curl -d and fetch send unless told otherwise. No foreign page can add the header that has a token.
	kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	if r.Header.Get("Authorization") != "" && (kind == "application/x-www-form-urlencoded" || kind == "text/plain") {
		r.Header.Set("Content-Type", "application/json")
	}
	h.mux.ServeHTTP(w, r)
}

// problemWriter puts a Problem in the place of the errors that net/http writes as plain text.
type problemWriter struct {
	http.ResponseWriter
	request  *http.Request
	replaced bool
}

func (w *problemWriter) WriteHeader(status int) {
	if w.replaced = status >= http.StatusBadRequest && w.Header().Get("Content-Type") != resource.ProblemType; !w.replaced {
		w.ResponseWriter.WriteHeader(status)
		return
	}
	n := diag.New(diag.Failed, "%s", strings.ToLower(http.StatusText(status)))
	switch status {
	case http.StatusNotFound:
		n = diag.New(diag.NotFound, "there is no route %.200q; /openapi.json lists them", w.request.URL.EscapedPath())
	case http.StatusMethodNotAllowed:
		n = diag.New(diag.InvalidRequest, "this route does not take %.20s; use one of %s", w.request.Method, w.Header().Get("Allow"))
	case http.StatusRequestedRangeNotSatisfiable:
		n = diag.New(diag.InvalidRequest, "the Range is not within the file; write it like bytes=0-1023, and ask with HEAD for the size")
	case http.StatusPreconditionFailed:
		n = diag.New(diag.Conflict, "the file has changed since; fetch it anew")
	}
	w.Header().Del("Content-Disposition")
	access.WriteProblem(w.ResponseWriter, resource.NewProblem(status, n))
}

func (w *problemWriter) Write(data []byte) (int, error) {
	if w.replaced {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap lets http.ResponseController flush.
func (w *problemWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
