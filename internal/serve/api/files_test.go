package api

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"headroom/internal/serve/resource"
)

func contentURL(path string) string {
	return "/v1/content" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
}

func TestAListedFileCanBeFetchedByRanges(t *testing.T) {
	r := newRig(t, "")
	r.write("100% \"é\" #1?\n\xe9.MP4", "0123456789")
	roots := decoded[resource.Listing](t, r.do(http.MethodGet, "/v1/files", ""), http.StatusOK)
	first := decoded[resource.Listing](t, r.do(http.MethodGet, "/v1/files?limit=1&path="+url.QueryEscape(roots.Entries[0].Path), ""), http.StatusOK)
	second := decoded[resource.Listing](t, r.do(http.MethodGet, "/v1/files?path=.&cursor="+url.QueryEscape(first.Next), ""), http.StatusOK)
	if len(first.Entries) != 1 || len(second.Entries) != 1 || second.Entries[0].Name != "clip.mkv" || second.Next != "" {
		t.Fatalf("%+v, and then %+v", first, second)
	}
	path := first.Entries[0].Path
	for _, address := range []string{contentURL(path), "/v1/content/" + url.PathEscape(path), "/v1/content/" + url.PathEscape(path[1:])} {
		if got := r.do(http.MethodGet, address, "", "Range", "bytes=2-4"); got.StatusCode != http.StatusPartialContent || got.text != "234" {
			t.Errorf("%s: %s, %s", address, got.Status, got.text)
		}
	}
	saved := r.do(http.MethodHead, contentURL(path)+"?download=true", "")
	if h := saved.Header; saved.ContentLength != 10 || h.Get("Content-Type") != "video/mp4" ||
		h.Get("Content-Disposition") != "attachment; filename*=utf-8''100%25%20%22%C3%A9%22%20#1%3F%0A%EF%BF%BDE9.MP4" {
		t.Errorf("%v", h)
	}
	if again := r.do(http.MethodGet, contentURL(path), "", "If-None-Match", saved.Header.Get("ETag")); again.StatusCode != http.StatusNotModified {
		t.Errorf("a file that has not changed: %s", again.Status)
	}
}

func TestOnlyMediaIsServedAndNoneOfItRuns(t *testing.T) {
	r := newRig(t, "")
	const script = "<script>alert(1)</script>"
	for name, to := range map[string]string{"rules.mp4": "rules.yaml", "token.mp4": filepath.Join(r.data, "token")} {
		if err := os.Symlink(to, filepath.Join(r.root, name)); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{
		"a.m3u8": "application/vnd.apple.mpegurl", "a.mpd": "application/dash+xml", "a.vtt": "text/vtt", "a.avi": "application/octet-stream", "a.png": "image/png",
	} {
		got := r.do(http.MethodGet, contentURL(r.write(name, script)), "")
		policy := got.Header.Get("Content-Security-Policy")
		if got.text != script || got.Header.Get("Content-Type") != want || got.Header.Get("X-Content-Type-Options") != "nosniff" ||
			!strings.Contains(policy, "sandbox") || strings.Contains(policy, "script") {
			t.Errorf("%s: %s, %v", name, got.Status, got.Header)
		}
	}
	for address, want := range map[string]string{
		contentURL(r.write("page.html", script)): "forbidden", contentURL(r.write("a.svg", script)): "forbidden",
		contentURL(r.write("rules.yaml", script)): "forbidden", contentURL(r.root + "/rules.mp4"): "forbidden",
		contentURL(r.root + "/token.mp4"): "outside-roots", contentURL(r.data + "/token"): "outside-roots", contentURL(r.data + "/absent"): "outside-roots",
		contentURL(r.root) + "/%2e%2e/a.mp4": "outside-roots", "/v1/files?path=..": "outside-roots",
		contentURL(r.root + "/absent.mp4"): "not-found", contentURL(r.root): "invalid-request",
	} {
		if got := r.do(http.MethodGet, address, ""); got.StatusCode/100 != 4 || !strings.Contains(got.text, `"code":"`+want+`"`) {
			t.Errorf("%s: %s, %s", address, got.Status, got.text)
		}
	}
}
