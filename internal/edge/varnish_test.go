//go:build unix

package edge_test

import (
	"bytes"
	"cmp"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"headroom/internal/edge"
	"headroom/test/edgetest"
	"headroom/test/testenv"
)

// site is a real Varnish before an origin that counts its requests, and misbehaves on demand.
type site struct {
	edgetest.Varnish
	origin *httptest.Server

	mu     sync.Mutex
	asked  map[string][]*http.Request
	answer map[string]http.HandlerFunc
}

func newSite(t *testing.T, change func(*edge.Settings)) *site {
	s := &site{asked: map[string][]*http.Request{}, answer: map[string]http.HandlerFunc{}}
	s.origin = httptest.NewServer(http.StripPrefix("/videos", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.asked[r.URL.Path] = append(s.asked[r.URL.Path], r)
		answer := s.answer[r.URL.Path]
		s.mu.Unlock()
		if answer == nil {
			answer = http.NotFound
		}
		answer(w, r)
	})))
	t.Cleanup(s.origin.Close)
	settings := edge.Defaults()
	settings.Origin, _ = edge.ParseOrigin(s.origin.URL + "/videos/")
	settings.ManifestTTL = "1s"
	change(&settings)
	s.Varnish = edgetest.Start(t, must(settings.VCL()))
	s.on(clockPath, file("segment"))
	s.ask("GET", clockPath)
	return s
}

func (s *site) on(path string, answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer[path] = answer
}

// file comes with headers that would keep an ordinary cache from sharing it.
func file(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "a=b")
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("Vary", "User-Agent")
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func (s *site) requests(path string) []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked[path]
}

type reply struct {
	status int
	header http.Header
	body   string
}

// ask takes headers as names and values. "From" is the loopback address to come from.
func (s *site) ask(method, path string, headers ...string) reply {
	request := must(http.NewRequest(method, s.URL, nil))
	// The path is sent just as it is spelled.
	if request.URL.Opaque = path; strings.HasPrefix(path, "//") {
		request.URL.Opaque, request.URL.Path = "", path
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(cmp.Or(request.Header.Get("From"), "127.0.0.1"))}}
	transport := &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true, DisableCompression: true}
	// The limit only ends a test that is already failing.
	response, err := (&http.Client{Timeout: time.Minute, Transport: transport}).Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(body)}
}

// is takes headers as names and values. A body of "" is not compared.
func (r reply) is(t *testing.T, status int, body string, headers ...string) {
	t.Helper()
	if r.status != status || body != "" && r.body != body {
		t.Errorf("got %d %.60q, want %d %.60q", r.status, r.body, status, body)
	}
	for i := 0; i < len(headers); i += 2 {
		if got := r.header.Get(headers[i]); got != headers[i+1] {
			t.Errorf("%s is %q, want %q", headers[i], got, headers[i+1])
		}
	}
}

func (s *site) fetched(t *testing.T, path string, want int) {
	t.Helper()
	if got := len(s.requests(path)); got != want {
		t.Errorf("the origin was asked for %s %d times, want %d", path, got, want)
	}
}

func (s *site) counter(name string) int {
	line := strings.Fields(string(must(exec.Command("varnishstat", "-n", s.Dir, "-1", "-f", name).Output())))
	return must(strconv.Atoi(line[1]))
}

// await polls for a condition. Its limit only ends a test that is already failing.
func await(t *testing.T, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !met(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting for %s", what)
			return
		}
	}
}

// clockPath is a segment that stays in the cache, so its Age is Varnish's own clock, in whole seconds.
const clockPath = "/clock.m4s"

// expire waits until the manifests now in the cache are past their second of TTL and their second of grace.
func (s *site) expire(t *testing.T) {
	t.Helper()
	age := func() int {
		seconds, _ := strconv.Atoi(s.ask("HEAD", clockPath).header.Get("Age"))
		return seconds
	}
	before := age()
	await(t, "the manifests to expire", func() bool { return age() > before+2 })
}

func (s *site) crowd(path string) []reply {
	replies := make([]reply, 100)
	var viewers sync.WaitGroup
	for i := range replies {
		viewers.Go(func() { replies[i] = s.ask("GET", path+"?viewer="+strconv.Itoa(i)) })
	}
	viewers.Wait()
	return replies
}

func TestVarnish(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(s *edge.Settings) { s.Synthetic, s.PurgeFrom = true, []string{"127.0.0.0/31"} })
	// It reads a counter that the others would move.
	t.Run("misses wait for one fetch", func(t *testing.T) {
		s.on("/crowd.m4s", func(w http.ResponseWriter, r *http.Request) {
			// Varnish adds a thread's counts up only now and then, so not all 99 need be seen.
			await(t, "a miss to wait, or a second fetch", func() bool {
				return s.counter("MAIN.busy_sleep") > 0 || len(s.requests("/crowd.m4s")) > 1
			})
			file("segment")(w, r)
		})
		for _, r := range s.crowd("/crowd.m4s") {
			r.is(t, 200, "segment")
		}
		if s.fetched(t, "/crowd.m4s", 1); s.counter("MAIN.busy_sleep") == 0 {
			t.Error("no miss had to wait")
		}
	})
	for name, test := range map[string]func(*testing.T, *site){
		"lifetimes": testLifetimes, "one copy": testOneCopy, "ranges": testRanges, "a large file": testLargeFile, "CORS": testOpenCORS,
		"errors": testErrors, "a silent origin": testSilence, "purges": testPurges, "spellings": testSpellings,
		"refusals": testRefusals, "synthetic": testSynthetic,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

func testLifetimes(t *testing.T, s *site) {
	manifests := []string{"/life/master.m3u8", "/life/MASTER.MPD"}
	for _, path := range manifests {
		s.on(path, file("old"))
		s.ask("GET", path).is(t, 200, "old", "Cache-Control", "public, max-age=1")
		s.on(path, file("new"))
	}
	s.on("/life/1.m4s", file("old"))
	s.ask("GET", "/life/1.m4s").is(t, 200, "old", "Cache-Control", "public, max-age=86400", "X-Cache", "MISS", "Set-Cookie", "", "Edge-Path", "")
	s.on("/life/1.m4s", file("new"))
	s.ask("GET", "/life/late.m4s").is(t, 404, "", "Cache-Control", "no-store")
	s.on("/life/late.m4s", file("here"))
	s.expire(t)
	for _, path := range manifests {
		s.ask("GET", path).is(t, 200, "new")
		s.ask("GET", path, "Accept-Encoding", "gzip").is(t, 200, "", "Content-Encoding", "gzip")
	}
	s.ask("GET", "/life/1.m4s", "Accept-Encoding", "gzip").is(t, 200, "old", "X-Cache", "HIT")
	s.ask("GET", "/life/late.m4s").is(t, 200, "here")
}

func testOneCopy(t *testing.T, s *site) {
	s.on("/one é.m4s", file("segment"))
	const path = "/one%20%C3%A9.m4s"
	s.ask("GET", path+"?CMCD=bl%3D100", "Cookie", "a=b", "Authorization", "Basic YTpi", "Edge-Retry", "pipe").is(t, 200, "segment")
	s.ask("GET", path, "Host", "other.example", "User-Agent", "other", "Cache-Control", "no-cache").is(t, 200, "segment", "X-Cache", "HIT")
	s.ask("HEAD", path).is(t, 200, "", "Content-Length", "7")
	s.fetched(t, "/one é.m4s", 1)
	if r := s.requests("/one é.m4s")[0]; r.URL.RawQuery+r.Header.Get("Cookie")+r.Header.Get("Authorization") != "" || "http://"+r.Host != s.origin.URL {
		t.Errorf("the origin got %s%s with %v", r.Host, r.URL, r.Header)
	}
}

func testRanges(t *testing.T, s *site) {
	s.on("/range.mp4", file("0123456789"))
	s.ask("GET", "/range.mp4", "Range", "bytes=2-4").is(t, 206, "234", "Content-Range", "bytes 2-4/10")
	s.ask("GET", "/range.mp4", "Range", "bytes=-2").is(t, 206, "89", "X-Cache", "HIT")
	s.ask("GET", "/range.mp4", "Range", "bytes=10-").is(t, 416, "")
	s.ask("GET", "/range.mp4").is(t, 200, "0123456789", "Accept-Ranges", "bytes")
	s.fetched(t, "/range.mp4", 1)
}

func testLargeFile(t *testing.T, s *site) {
	film := strings.Repeat("0123456789", 5<<20)
	s.on("/film.mp4", file(film))
	s.on("/beside.m4s", file("segment"))
	s.ask("GET", "/beside.m4s")
	s.ask("GET", "/film.mp4", "Range", "bytes=50000003-50000005").is(t, 206, "345")
	s.ask("GET", "/film.mp4").is(t, 200, film)
	s.ask("GET", "/beside.m4s").is(t, 200, "segment", "X-Cache", "HIT")
}

func testOpenCORS(t *testing.T, s *site) {
	s.on("/cors.m4s", file("segment"))
	for _, path := range []string{"/cors.m4s", "/cors-absent.m4s"} {
		if r := s.ask("GET", path, "Origin", "https://a.example"); r.header.Get("Access-Control-Allow-Origin") != "*" {
			t.Errorf("%s comes with %v", path, r.header)
		}
	}
	s.ask("OPTIONS", "/cors.m4s", "Origin", "https://a.example", "Access-Control-Request-Headers", "range").
		is(t, 204, "", "Access-Control-Allow-Origin", "*", "Access-Control-Allow-Headers", "*")
	s.fetched(t, "/cors.m4s", 1)
}

func testErrors(t *testing.T, s *site) {
	broken := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }
	for _, path := range []string{"/failing.m3u8", "/deleted.m3u8", "/cut.m3u8"} {
		s.on(path, file("good"))
		s.ask("GET", path)
	}
	s.on("/failing.m3u8", broken)
	s.on("/deleted.m3u8", nil)
	s.on("/cut.m3u8", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		w.(http.Flusher).Flush()
		time.Sleep(100 * time.Millisecond) // a cache that streamed manifests would pass the headers on by then
	})
	s.on("/never.m4s", broken)
	s.expire(t)
	for range 3 {
		s.ask("GET", "/failing.m3u8").is(t, 200, "good", "X-Cache", "STALE")
	}
	s.ask("GET", "/cut.m3u8").is(t, 200, "good", "X-Cache", "STALE")
	s.ask("GET", "/deleted.m3u8").is(t, 404, "")
	s.ask("GET", "/never.m4s").is(t, 503, "", "Access-Control-Allow-Origin", "*", "Cache-Control", "no-store")
	s.fetched(t, "/never.m4s", 1)
	s.on("/never.m4s", file("back"))
	s.ask("GET", "/never.m4s").is(t, 200, "back")
}

// An origin that hangs is the worst: each viewer in turn could wait out the timeout.
func testSilence(t *testing.T, s *site) {
	s.on("/silent.m3u8", file("good"))
	s.ask("GET", "/silent.m3u8")
	s.on("/silent.m3u8", hang)
	s.expire(t)
	for _, r := range s.crowd("/silent.m3u8") {
		r.is(t, 200, "good", "X-Cache", "STALE")
	}
	if tries := len(s.requests("/silent.m3u8")); tries > 4 {
		t.Errorf("the origin was tried %d times", tries)
	}
}

func testPurges(t *testing.T, s *site) {
	paths := []string{"/a+b/1.m4s", "/a+b/720/2.m4s", "/aab/1.m4s"}
	cached := func(want ...string) {
		t.Helper()
		for i, path := range paths {
			s.on(path, file("segment"))
			s.ask("GET", path).is(t, 200, "segment", "X-Cache", want[i])
		}
	}
	cached("MISS", "MISS", "MISS")
	s.ask("PURGE", "/a+b/", "From", "127.0.0.2").is(t, 403, "")
	s.ask("PURGE", paths[0], "From", "127.0.0.2", "X-Forwarded-For", "127.0.0.1").is(t, 403, "")
	for _, proxy := range []string{"X-Forwarded-For", "Forwarded", "X-Real-IP"} {
		s.ask("PURGE", paths[0], proxy, "192.0.2.1").is(t, 403, "")
	}
	cached("HIT", "HIT", "HIT")
	s.ask("PURGE", paths[0]).is(t, 200, "")
	cached("MISS", "HIT", "HIT")
	s.ask("PURGE", "/a+b/").is(t, 200, "")
	cached("MISS", "MISS", "HIT")
}

func testSpellings(t *testing.T, s *site) {
	s.on("/Amélie(1)/1.m4s", file("segment"))
	const usual = "/Am%C3%A9lie(1)/1.m4s"
	s.ask("GET", usual).is(t, 200, "segment", "X-Cache", "MISS")
	for _, dir := range []string{"/Amélie(1)/", "/Am%c3%a9lie%281%29/", "//Amélie(1)//", "/%41mélie(1)%2f"} {
		s.ask("GET", dir+"1.m4s").is(t, 200, "segment", "X-Cache", "HIT")
		for _, purged := range []string{dir, dir + "1.m4s"} {
			s.ask("PURGE", purged).is(t, 200, "")
			s.ask("GET", usual).is(t, 200, "segment", "X-Cache", "MISS")
		}
	}
	s.ask("GET", "/100%.m4s").is(t, 400, "Write a % in a name as %25\n")
	s.ask("GET", "/"+strings.Repeat("(", 4095)).is(t, 404, "")
	s.ask("GET", "/"+strings.Repeat("(", 4096)).is(t, 414, "")
}

func testRefusals(t *testing.T, s *site) {
	for _, path := range []string{"/.headroom-1/plan.json", "/a/../b", "/a/%2E%2e/b", "/a%2f..%2fb", `/a\b`, "/a%5cb", "/s/headroom%2Dstaged-a/b"} {
		s.ask("GET", path).is(t, 404, "Not Found\n")
	}
	for _, method := range []string{"PUT", "POST", "DELETE", "BAN"} {
		s.ask(method, "/write.m4s").is(t, 405, "")
	}
	s.fetched(t, "/write.m4s", 0)
}

func testSynthetic(t *testing.T, s *site) {
	body := string(bytes.Repeat([]byte("0"), 1<<20))
	s.ask("GET", "/synthetic/1").is(t, 200, body, "X-Cache", "MISS")
	s.ask("GET", "/synthetic/1").is(t, 200, body, "X-Cache", "HIT")
	s.fetched(t, "/synthetic/1", 0)
}

func TestVarnishTakesTheLargestFlags(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("varnishd"); err != nil {
		testenv.Missing(t, "Varnish; run hack/get-edge servers")
	}
	args := append([]string{"-j", "none", "-C", "-b", "none", "-n", t.TempDir()}, edge.Size(1024, 1<<42).Flags()...)
	if said, err := exec.Command("varnishd", args...).CombinedOutput(); err != nil {
		t.Errorf("%v: %.500s", err, said)
	}
}

func TestListedSitesAndAStoppedOrigin(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(s *edge.Settings) { s.CORSOrigins = []string{"https://a.example", "https://b.example"} })
	s.on("/master.m3u8", file("good"))
	for site, want := range map[string]string{"https://a.example": "https://a.example", "https://b.example": "https://b.example", "https://a.example.net": ""} {
		s.ask("GET", "/master.m3u8", "Origin", site).is(t, 200, "good", "Access-Control-Allow-Origin", want, "Vary", "Origin, Accept-Encoding")
	}
	s.ask("GET", "/synthetic/1").is(t, 404, "")
	s.origin.Close()
	s.expire(t)
	for _, r := range s.crowd("/master.m3u8") {
		r.is(t, 200, "good", "X-Cache", "STALE")
	}
}

func TestTheSyntheticOriginAloneFillsAndTurnsOverTheStorage(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(s *edge.Settings) { s.Origin, s.Synthetic = edge.Origin{}, true })
	for i := range 60 {
		if r := s.ask("GET", "/synthetic/"+strconv.Itoa(i)); r.status != 200 || len(r.body) != 1<<20 {
			t.Fatalf("object %d: status %d, %d bytes", i, r.status, len(r.body))
		}
	}
	if used := s.counter("SMA.s0.g_bytes"); used < 30<<20 || used > 36<<20 {
		t.Errorf("the storage holds %d bytes", used)
	}
	s.ask("GET", "/other").is(t, 404, "")
}

func TestNobodyWaitsForAnOriginThatIsKnownToHang(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(*edge.Settings) {})
	s.on("/master.m3u8", file("good"))
	s.ask("GET", "/master.m3u8")
	s.on("/master.m3u8", hang)
	s.on("/headroom-probe", hang)
	await(t, "the probe to fail", func() bool {
		return bytes.Contains(must(exec.Command("varnishadm", "-n", s.Dir, "backend.list").Output()), []byte("sick"))
	})
	for _, r := range s.crowd("/master.m3u8") {
		r.is(t, 200, "good", "X-Cache", "STALE")
	}
	if waited := s.counter("MAIN.busy_sleep"); waited > 0 {
		t.Errorf("%d viewers waited", waited)
	}
}
