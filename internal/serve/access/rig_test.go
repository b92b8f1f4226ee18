package access

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type rig struct {
	*Server
	t       *testing.T
	options Options
	client  http.RoundTripper
	stop    func()
}

// listen makes a server that does not answer yet.
func listen(t *testing.T, o Options) *rig {
	t.Helper()
	if o.Data == "" {
		o.Data = t.TempDir()
	}
	o.Listen, o.Log = "127.0.0.1:0", slog.New(slog.NewTextHandler(t.Output(), nil))
	s, err := Listen(o)
	check(t, err)
	return &rig{Server: s, t: t, options: o, client: new(http.Transport)}
}

func (r *rig) serve(handler http.HandlerFunc) *rig {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- r.Serve(ctx, handler) }()
	r.stop = sync.OnceFunc(func() { cancel(); check(r.t, <-ended) })
	r.t.Cleanup(r.stop)
	return r
}

func start(t *testing.T, o Options) *rig { return listen(t, o).serve(echo) }

// echo signs in and out as the API does, with the token as the body, and else tells what it was asked.
func echo(w http.ResponseWriter, r *http.Request) {
	v := From(r.Context())
	switch r.Method + " " + r.URL.Path {
	case "POST " + SessionPath:
		cookie, key, err := v.SignIn(string(must(io.ReadAll(r.Body))))
		if err != nil {
			WriteProblem(w, err)
			return
		}
		http.SetCookie(w, cookie)
		w.Header().Set("Key", key)
	case "DELETE " + SessionPath:
		http.SetCookie(w, v.SignOut())
	}
	fmt.Fprintf(w, "%s readOnly=%t", r.URL.EscapedPath(), v.ReadOnly())
}

func (r *rig) token(name string) string {
	return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(r.options.Data, name)))))
}

func (r *rig) bearer(name string) string { return "Authorization: Bearer " + r.token(name) }

type answer struct {
	*http.Response
	text string
}

// open sends a request that is written as "METHOD /path BODY", with headers as they go over the wire.
// A header that session has made also puts its key before the path.
func (r *rig) open(line string, headers ...string) *http.Response {
	r.t.Helper()
	parts := append(strings.SplitN(line, " ", 3), "")
	for _, header := range headers {
		if _, key, found := strings.Cut(header, "; key="); found {
			parts[1] = "/key/" + key + parts[1]
		}
	}
	request := must(http.NewRequestWithContext(r.t.Context(), parts[0], r.Address()+parts[1], strings.NewReader(parts[2])))
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Add(name, value)
		}
	}
	response, err := r.client.RoundTrip(request)
	check(r.t, err)
	r.t.Cleanup(func() { response.Body.Close() })
	return response
}

func (r *rig) want(status int, line string, headers ...string) answer {
	r.t.Helper()
	response := r.open(line, headers...)
	a := answer{response, string(must(io.ReadAll(response.Body)))}
	if a.StatusCode != status {
		r.t.Errorf("%s with %q gave %d, not %d: %.300s", line, headers, a.StatusCode, status, a.text)
	}
	return a
}

func (a answer) cookie() *http.Cookie { return a.Cookies()[0] }

// session is the header that sends an answer's cookie back.
func (a answer) session() string {
	return "Cookie: " + a.cookie().Name + "=" + a.cookie().Value + "; key=" + a.key()
}

func (a answer) key() string {
	return cmp.Or(a.Header.Get("Key"), strings.TrimPrefix(a.Header.Get("Location"), "./#key="))
}

func (r *rig) signIn(name string, headers ...string) answer {
	r.t.Helper()
	return r.want(http.StatusOK, "POST "+SessionPath+" "+r.token(name), headers...)
}
