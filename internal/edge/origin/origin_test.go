//go:build unix

package origin

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"headroom/internal/storage/bucket"
	"headroom/test/testenv"
)

// stored is what each kind of store holds. Only what is in public/ is to be served.
var stored = map[string]string{
	"public/a b+é/1.m4s": strings.Repeat("0123456789", 30000), "public/master.M3U8": "#EXTM3U", "public/empty.vtt": "",
	"public/.headroom-1/plan.json": "{}", "secret.mp4": "secret", "public-not/a.mp4": "secret",
	"public/s/headroom-staged-a/source.mp4": "secret",
}

const segment = "/a%20b+%C3%A9/1.m4s"

func ask(files Files, method, path string, headers ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	Handler(files, func(string, error) { w.Header().Set("Told", "yes") }).ServeHTTP(w, r)
	return w
}

func checkServes(t *testing.T, files Files) {
	whole := ask(files, "GET", segment, "Origin", "https://a.example")
	if h := whole.Header(); whole.Body.String() != stored["public/a b+é/1.m4s"] || h.Get("Content-Type") != "video/iso.segment" || h.Get("Access-Control-Allow-Origin") != "https://a.example" {
		t.Errorf("got %d bytes with %v", whole.Body.Len(), h)
	}
	if part := ask(files, "GET", segment, "Range", "bytes=100003-100005"); part.Code != http.StatusPartialContent || part.Body.String() != "345" {
		t.Errorf("a range gives %d %.20q", part.Code, part.Body)
	}
	if again := ask(files, "GET", segment, "If-None-Match", whole.Header().Get("ETag")); again.Code != http.StatusNotModified {
		t.Errorf("asking again gives %d", again.Code)
	}
	if got := ask(files, "HEAD", "/master.M3U8").Header().Get("Content-Type"); got != "application/vnd.apple.mpegurl" {
		t.Errorf("a playlist is %s", got)
	}
	if empty, put := ask(files, "GET", "/empty.vtt"), ask(files, "PUT", segment); empty.Code != http.StatusOK || put.Code != http.StatusMethodNotAllowed {
		t.Errorf("an empty file gives %d, and a write %d", empty.Code, put.Code)
	}
	for _, path := range strings.Fields("/ /absent /link /pipe /a%20b+%C3%A9 /a%20b+%C3%A9/ /master.M3U8/a /.headroom-1/plan.json /../secret.mp4 /%2e%2e/secret.mp4 /%00" +
		" /s/headroom-staged-a/source.mp4") {
		if got := ask(files, "GET", path); got.Code != http.StatusNotFound {
			t.Errorf("%s gives %d %q", path, got.Code, got.Body)
		}
	}
}

// An outage must not look like a deleted file, or the cache would drop its copy.
func checkFails(t *testing.T, files Files) {
	t.Helper()
	if got := ask(files, "GET", segment); got.Code != http.StatusBadGateway || got.Header().Get("Told") == "" {
		t.Errorf("got %d with %v", got.Code, got.Header())
	}
}

func TestDir(t *testing.T) {
	dir := t.TempDir()
	for name, text := range stored {
		name = filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if err := cmp.Or(os.Symlink("../secret.mp4", dir+"/public/link"), syscall.Mkfifo(dir+"/public/pipe", 0o600)); err != nil {
		t.Fatal(err)
	}
	checkServes(t, Dir(dir+"/public"))
	checkFails(t, Dir(dir+"/unmounted"))
}

func TestPrivateBucket(t *testing.T) {
	s3 := testenv.S3(t)
	connect := func(secret string) *bucket.Client {
		client, err := bucket.Connect(bucket.Config{Endpoint: s3.Endpoint, Region: s3.Region, AccessKey: s3.AccessKey, SecretKey: secret, Patient: true})
		if err != nil {
			t.Fatal(err)
		}
		return client
	}
	client, top := connect(s3.SecretKey), "s3://"+s3.Bucket
	for name, text := range stored {
		if err := client.Put(t.Context(), bucket.Join(top, name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	checkServes(t, Bucket(client, top+"/public"))
	checkFails(t, Bucket(connect("wrong"), top+"/public"))
	// The object is replaced between the HEAD and the GET.
	checkFails(t, func(ctx context.Context, name string) (File, error) {
		file, err := Bucket(client, top+"/public")(ctx, name)
		if err := cmp.Or(err, client.Put(ctx, bucket.Join(top+"/public", name), []byte("new"))); err != nil {
			t.Fatal(err)
		}
		return file, nil
	})
}

func TestABodyThatDoesNotComeIsAnOutage(t *testing.T) {
	silent := func(int64) io.ReadCloser { r, _ := io.Pipe(); return r }
	checkFails(t, func(context.Context, string) (File, error) {
		return File{ReadSeekCloser: &stream{Seeker: io.NewSectionReader(nil, 0, 9), from: silent, deadline: time.Now()}}, nil
	})
}
