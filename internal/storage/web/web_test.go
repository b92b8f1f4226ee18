package web

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"headroom/internal/storage/bucket"
)

const secret = "c2VjcmV0"

var content = []byte(strings.Repeat("0123456789abcdefghijklmnopqrstuvwxyz", 1000))

func serve(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// behaviour answers the n-th request, counted from 1. The first is Stat's.
type behaviour func(w http.ResponseWriter, r *http.Request, n int)

// readFrom takes two ranges of the file from a server that speaks TLS.
func readFrom(t *testing.T, answer behaviour) (requests int, _ error) {
	var count atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Referer() != "" {
			t.Errorf("%s, from %q", r.Method, r.Referer())
		}
		answer(w, r, int(count.Add(1)))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	c := New()
	defer c.Close()
	c.Stall, c.Outage = time.Second, 3*time.Second
	c.http.Transport.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	name, errName := c.Introduce(strings.Replace(server.URL, "//", "//me:"+secret+"@", 1) + "/a%20b.mp4?sig=" + secret + "#t=1")
	if name != server.URL+"/a b.mp4" {
		t.Errorf("its name is %s: %v", name, errName)
	}
	var got bytes.Buffer
	o, _, err := c.Stat(t.Context(), name)
	for from := int64(1000); from < 20_000 && err == nil; from += 10_000 {
		err = c.CopyRange(t.Context(), &got, o, from, 10_000)
	}
	if err == nil && !bytes.Equal(got.Bytes(), content[1000:21_000]) {
		t.Errorf("it read %d other bytes", got.Len())
	}
	return int(count.Load()), err
}

// once is a fault in one request.
func once(at int, fault http.HandlerFunc) behaviour {
	return func(w http.ResponseWriter, r *http.Request, n int) {
		if n == at {
			fault(w, r)
		} else {
			serve(w, r)
		}
	}
}

func always(answer http.HandlerFunc) behaviour {
	return func(w http.ResponseWriter, r *http.Request, _ int) { answer(w, r) }
}

// status repeats the URL, as some servers do.
func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, r.URL)
	}
}

// halfway sends the start of the first range, and then drops the connection, or says nothing more.
func halfway(stalls bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Range", fmt.Sprint("bytes 1000-10999/", len(content)))
		w.Header().Set("Content-Length", "10000")
		w.WriteHeader(http.StatusPartialContent)
		_, _ = w.Write(content[1000:5000])
		if w.(http.Flusher).Flush(); stalls {
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler)
	}
}

func whole(w http.ResponseWriter, r *http.Request) {
	r.Header.Del("Range")
	serve(w, r)
}

func TestAReadOutlastsTheServersFaults(t *testing.T) {
	for name, c := range map[string]struct {
		behaviour
		requests int
	}{
		"it gets its signature and password": {func(w http.ResponseWriter, r *http.Request, _ int) {
			if _, password, _ := r.BasicAuth(); password == secret && r.RequestURI == "/a%20b.mp4?sig="+secret {
				serve(w, r)
			}
		}, 3},
		"503":                  {once(1, status(503)), 4},
		"429":                  {once(2, status(429, "Retry-After", "1")), 4},
		"a dropped connection": {once(2, halfway(false)), 4},
		"a stall":              {once(2, halfway(true)), 4},
		"no answer":            {once(2, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), 4},
		"a cache's miss":       {once(2, whole), 3},
		"no ranges":            {always(whole), 2},
		"a redirect that expires": {func(w http.ResponseWriter, r *http.Request, n int) {
			switch {
			case r.URL.Path != "/cdn":
				http.Redirect(w, r, fmt.Sprint("/cdn?issued=", n), http.StatusFound)
			case n > 3 && r.FormValue("issued") == "1":
				w.WriteHeader(http.StatusForbidden)
			default:
				serve(w, r)
			}
		}, 6},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if requests, err := readFrom(t, c.behaviour); err != nil || requests != c.requests {
				t.Errorf("%d requests, want %d: %v", requests, c.requests, err)
			}
		})
	}
}

func TestAFailureSaysWhyAndKeepsTheSecret(t *testing.T) {
	changing := func(header string, values ...string) behaviour {
		return func(w http.ResponseWriter, r *http.Request, n int) {
			w.Header().Set(header, values[min(n/3, 1)])
			serve(w, r)
		}
	}
	for name, c := range map[string]struct {
		behaviour
		says string
		is   error
	}{
		"another ETag":   {changing("ETag", `"a"`, `"b"`), "changed", bucket.ErrChanged},
		"another time":   {changing("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT", "Mon, 01 Jan 2024 00:00:01 GMT"), "changed", bucket.ErrChanged},
		"removed midway": {once(3, status(404)), "changed", bucket.ErrChanged},
		"expired midway": {once(3, status(403)), "fresh URL", bucket.ErrUnavailable},
		"expired":        {always(status(403)), "403 Forbidden", nil},
		"down":           {always(status(500)), "status 500", bucket.ErrUnavailable},
		"busy for a day": {always(status(429, "Retry-After", "86400")), "status 429", bucket.ErrUnavailable},
		"a loop":         {always(status(302, "Location", "/?sig="+secret)), "10 times", nil},
		"a bad redirect": {always(status(302, "Location", "/%zz?sig="+secret)), "Location", nil},
		"leaving TLS": {always(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://"+r.Host+r.RequestURI, http.StatusFound)
		}), "not https://", nil},
		"compressed":    {always(status(200, "Content-Encoding", "gzip")), "compresses", nil},
		"a live stream": {always(func(w http.ResponseWriter, _ *http.Request) { w.(http.Flusher).Flush() }), "no size", nil},
		"a wrong range": {once(2, status(206, "Content-Range", "bytes 2000-2999/36000")), "another range", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := readFrom(t, c.behaviour)
			if said := fmt.Sprint(err); !strings.Contains(said, c.says) || strings.Contains(said, secret) || !errors.Is(err, cmp.Or(c.is, err)) {
				t.Error(err)
			}
		})
	}
}

func TestAURLIsRefusedWithoutItsSecret(t *testing.T) {
	c := New()
	if _, err := c.Introduce("https://host/a?id=1"); err != nil {
		t.Fatal(err)
	}
	for _, link := range []string{"https://host/a?id=" + secret, "https://me:" + secret + "/@host/a", "https://host/%zz?" + secret, "https:///a?" + secret} {
		if _, err := c.Introduce(link); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s gives %v", link, err)
		}
	}
}
