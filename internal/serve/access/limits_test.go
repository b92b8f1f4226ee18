package access

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// dial sends some text. Reading fails only after so long that the server cannot be just slow.
func (r *rig) dial(text string) net.Conn {
	conn := must(net.Dial("tcp", r.address().String()))
	r.t.Cleanup(func() { conn.Close() })
	check(r.t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	must(io.WriteString(conn, text))
	return conn
}

func wantClosed(t *testing.T, what string, conn net.Conn) {
	t.Helper()
	if _, err := io.ReadAll(conn); err != nil && err.(net.Error).Timeout() { //nolint:errorlint // a connection's own
		t.Errorf("%s is still connected", what)
	}
}

func TestSlowRequestsAreCutOff(t *testing.T) {
	t.Parallel()
	const post = "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n"
	headers, bodies := listen(t, Options{}), listen(t, Options{})
	headers.limits.header, bodies.limits.body = 100*time.Millisecond, 100*time.Millisecond
	headers.serve(echo)
	bodies.serve(echo)
	for what, conn := range map[string]net.Conn{
		"one that says nothing":           headers.dial(""),
		"one with half its headers":       headers.dial(post),
		"a stranger with half its body":   headers.dial(post + "\r\n{"),
		"a health check with half a body": headers.dial(strings.Replace(post, "POST /v1/jobs", "GET /healthz", 1) + "\r\n{"),
		"a user with half its body":       bodies.dial(post + bodies.bearer("token") + "\r\n\r\n{"),
	} {
		wantClosed(t, what, conn)
	}
	r := start(t, Options{})
	r.want(http.StatusOK, "GET /healthz", "Cookie: other="+strings.Repeat("x", MostHeaderBytes-1000))
	r.want(http.StatusRequestHeaderFieldsTooLarge, "GET /healthz", "Cookie: other="+strings.Repeat("x", MostHeaderBytes+10_000))
}

// hold answers with a line, and with another once it is let go.
func hold(release <-chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "first")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-release:
			fmt.Fprintln(w, "last")
		case <-r.Context().Done():
		}
	}
}

func TestSilentConnectionsMakeWay(t *testing.T) {
	t.Parallel()
	r, release := listen(t, Options{}), make(chan struct{})
	r.limits.connections, r.limits.header = 3, time.Hour
	r.serve(hold(release))
	busy := []*http.Response{r.open("GET /healthz")}
	silent := []net.Conn{r.dial(""), r.dial("GET /"), r.dial(""), r.dial("")}
	busy = append(busy, r.open("GET /healthz"), r.open("GET /healthz"))
	for _, conn := range silent {
		wantClosed(t, "one that said nothing", conn)
	}
	wantClosed(t, "one over the limit", r.dial(""))
	close(release)
	for _, response := range busy {
		if text := string(must(io.ReadAll(response.Body))); text != "first\nlast\n" {
			t.Errorf("one with a request got %q", text)
		}
	}
}

func overBothProtocols(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	t.Run("HTTP/1.1", func(t *testing.T) { t.Parallel(); test(t, listen(t, Options{})) })
	t.Run("HTTP/2", func(t *testing.T) {
		t.Parallel()
		i := newIssuer(t)
		r := listen(t, i.Options)
		r.client = i.client()
		test(t, r)
	})
}

func TestAClientThatStopsReadingIsCutOff(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, r *rig) {
		r.limits.stall = time.Second
		failed := make(chan error, 1)
		r.serve(func(w http.ResponseWriter, _ *http.Request) {
			var err error
			for block := make([]byte, 1<<20); err == nil; {
				_, err = w.Write(block)
			}
			failed <- err
		}).open("GET /healthz")
		select {
		case <-failed:
		case <-time.After(time.Minute):
			t.Error("the handler is still writing")
		}
	})
}

func TestAStreamOutlastsEveryTimeout(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, r *rig) {
		const limit = 1500 * time.Millisecond
		r.limits.header, r.limits.body, r.limits.idle, r.limits.stall = limit, limit, limit, limit
		release := make(chan struct{})
		response := r.serve(hold(release)).open("GET /healthz")
		time.AfterFunc(limit*4/3, func() { close(release) })
		if text, err := io.ReadAll(response.Body); string(text) != "first\nlast\n" {
			t.Errorf("it gave %q and %v", text, err)
		}
	})
}

func TestStoppingWaitsOnlyAMoment(t *testing.T) {
	t.Parallel()
	patient := listen(t, Options{})
	patient.limits.grace = time.Hour
	finishing := patient.serve(func(w http.ResponseWriter, r *http.Request) { hold(From(r.Context()).Stopping())(w, r) }).open("GET /healthz")
	patient.stop()
	if text := string(must(io.ReadAll(finishing.Body))); text != "first\nlast\n" {
		t.Errorf("an answer that was finishing is %q", text)
	}

	brief := listen(t, Options{})
	brief.limits.grace = time.Millisecond
	endless := bufio.NewReader(brief.serve(hold(nil)).open("GET /healthz").Body)
	brief.stop()
	if _, err := io.ReadAll(endless); err == nil {
		t.Error("an answer that was cut looks whole")
	}
}
