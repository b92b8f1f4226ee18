package confine

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"headroom/internal/text/diag"
)

// Nothing here is looked up or connected to.
func TestOnlyAllowedURLsPass(t *testing.T) {
	s := newSite(t, "Media.test", "hooks.test:8443", "tls.test:443", "*.cdn.test", "[::1]:9000", "s3://films", "s3://shared/in/", "pvc://media")
	for link, want := range map[string]diag.Code{
		"https://media.test/a b.mp4": "", "HTTP://MEDIA.TEST.:81/a?x": "", "https://user:pass@media.test/": "", "https://hooks.test:8443": "",
		"https://tls.test/": "", "https://a.b.cdn.test/": "", "http://[0::1]:9000/": "",
		"s3://films": "", "S3://films/a/b.mp4": "", "s3://shared/in": "", "s3://shared/in/a.mp4": "", "pvc://media/a.mp4": "",

		"https://hooks.test/": diag.HostNotAllowed, "http://tls.test/": diag.HostNotAllowed, "https://cdn.test/": diag.HostNotAllowed,
		"https://xcdn.test/": diag.HostNotAllowed, "https://.cdn.test/": diag.HostNotAllowed, "https://a.media.test/": diag.HostNotAllowed,
		"https://media.test.other.test/": diag.HostNotAllowed, "https://media.test@other.test/": diag.HostNotAllowed,
		"https://other.test#@media.test/": diag.HostNotAllowed, "https://hoo\u212as.test:8443/": diag.HostNotAllowed,
		"http://[::1%25.cdn.test]/": diag.HostNotAllowed, "http://127.0.0.1/": diag.HostNotAllowed, "http://localhost/": diag.HostNotAllowed,
		"s3://films2/a": diag.HostNotAllowed, "s3://shared": diag.HostNotAllowed, "s3://shared/inner/a": diag.HostNotAllowed,
		"s3://shared/in/../out/a": diag.HostNotAllowed, "s3://media/a": diag.HostNotAllowed, "pvc://films/a": diag.HostNotAllowed,
		"pvc://media/../a": diag.HostNotAllowed, "s3://media.test/a": diag.HostNotAllowed,

		"file:///a.mp4": diag.InvalidRequest, "ftp://media.test/a": diag.InvalidRequest, "https:///a": diag.InvalidRequest, "media.test": diag.InvalidRequest,
	} {
		if err := s.CheckURL("source", link); codeOf(err) != want || err != nil && diag.Of(err).Field != "source" {
			t.Errorf("%s: got %v, want %q", link, err, want)
		}
	}
	if err := s.CheckURL("webhook", "https://me:hush@other.test/hush?hush"); strings.Contains(err.Error(), "hush") {
		t.Errorf("the refusal shows a secret: %v", err)
	}
}

func TestAWildcardLeadsToNoLocalAddress(t *testing.T) {
	for address, allowed := range map[string]bool{
		"192.0.2.1:80": true, "192.168.1.2:80": true, "127.0.0.2:80": false, "[::1]:80": false, "[::ffff:127.0.0.1]:80": false, "0.0.0.0:80": false, "[fe80::1]:80": false,
	} {
		if err := checkAddress("a.cdn.test", address); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

// counted is a server that counts its requests, and its host and port.
func counted(t *testing.T, handler http.HandlerFunc) (address string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { requests.Add(1); handler(w, r) }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), requests
}

func TestTheClientReachesOnlyAllowedHosts(t *testing.T) {
	other, reached := counted(t, http.NotFound)
	allowed, _ := counted(t, http.RedirectHandler("http://"+other, http.StatusFound).ServeHTTP)
	client := newSite(t, allowed).Client()
	response, err := client.Get("http://" + allowed)
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusFound {
		t.Errorf("the allowed host: %v, %v", response, err)
	}
	if _, err := client.Get("http://" + other); codeOf(err) != diag.HostNotAllowed || reached.Load() > 0 {
		t.Errorf("the other host got %d requests: %v", reached.Load(), err)
	}
}
