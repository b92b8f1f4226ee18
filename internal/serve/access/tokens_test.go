package access

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"headroom/internal/serve/page"
	"headroom/internal/text/diag"
)

func TestEveryRequestButAHealthCheckNeedsTheToken(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	token := r.token("token")
	for _, line := range []string{
		"GET /", "GET /assets/app.js", "GET /metrics", "GET /openapi.json", "GET /v1/events", "HEAD /v1/jobs", "POST /v1/jobs", "OPTIONS /v1/jobs",
		"GET /nothing", "POST /healthz", "GET /healthz/../v1/jobs", "GET /healthz/", "DELETE /v1/session", "GET /v1/session", "GET /v1/jobs?token=" + token,
	} {
		for _, header := range []string{"Authorization: ", "Authorization: Bearer", "Authorization: Bearer " + token[1:], "Authorization: Basic " + token} {
			a := r.want(http.StatusUnauthorized, line, header)
			if a.Header.Get("WWW-Authenticate") == "" || !strings.Contains(a.text, `"code":"unauthorized"`) && a.Request.Method != http.MethodHead {
				t.Errorf("%s gave %v and %s", line, a.Header, a.text)
			}
		}
		a := r.want(http.StatusOK, line, "Authorization: bearer "+token)
		for _, name := range []string{"Content-Security-Policy", "X-Content-Type-Options", "Cross-Origin-Resource-Policy", "Cache-Control"} {
			if a.Header.Get(name) == "" {
				t.Errorf("%s has no %s", line, name)
			}
		}
	}
	r.want(http.StatusOK, "GET /healthz")
	r.want(http.StatusOK, "HEAD /readyz")
	if a := r.want(http.StatusUnauthorized, "GET /", "Accept: text/html,*/*"); a.text != page.SignIn || a.Header.Get("Content-Security-Policy") != page.SignInPolicy {
		t.Errorf("a browser gets %.100s", a.text)
	}
}

func TestTheReadTokenOnlyReads(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	for _, credentials := range []string{r.bearer("token-read"), r.signIn("token-read").session()} {
		if a := r.want(http.StatusOK, "GET /v1/jobs", credentials); a.text != "/v1/jobs readOnly=true" {
			t.Error(a.text)
		}
		for _, line := range []string{"POST /v1/jobs", "POST /v1/predict", "POST /v1/preview", "POST /v1/probe", "PUT /v1/settings", "DELETE /v1/jobs/a", "PATCH /"} {
			r.want(http.StatusForbidden, line, credentials)
		}
		r.want(http.StatusOK, "DELETE /v1/session", credentials)
	}
}

// A browser sends the cookie to the host's other ports too, and a proxy's log has the key.
func TestHalfASessionOpensOnlyThePage(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	own, other := r.signIn("token"), r.signIn("token")
	cookie := "Cookie: " + own.cookie().Name + "=" + own.cookie().Value
	for _, line := range []string{"GET %s/v1/jobs", "POST %s/v1/jobs", "GET %s/v1/events", "GET %s/v1/content/a%%2Fb.mp4", "GET %s/metrics", "POST %s/"} {
		keyed := fmt.Sprintf(line, "/key/"+own.key())
		if _, path, _ := strings.Cut(fmt.Sprintf(line, ""), " "); r.want(http.StatusOK, keyed, cookie).text != path+" readOnly=false" {
			t.Errorf("%s is not seen as %s", keyed, path)
		}
		r.want(http.StatusUnauthorized, keyed)
		for _, prefix := range []string{"", "/key/" + other.key(), "/key/" + own.cookie().Value} {
			r.want(http.StatusUnauthorized, fmt.Sprintf(line, prefix), cookie)
		}
	}
	for _, line := range []string{"GET /", "GET /assets/app.js", "GET /?code=old"} {
		if a := r.open(line, cookie); a.StatusCode >= http.StatusBadRequest || strings.Contains(fmt.Sprint(a.Header), own.key()) {
			t.Errorf("%s gives %s and %v", line, a.Status, a.Header)
		}
	}
}

func TestTokensAndSessionsOutliveARestart(t *testing.T) {
	t.Parallel()
	first := start(t, Options{})
	token, kept, ended := first.bearer("token"), first.signIn("token"), first.signIn("token")
	if gone := first.want(http.StatusOK, "DELETE /v1/session", ended.session()).cookie(); gone.MaxAge >= 0 || gone.Name != ended.cookie().Name {
		t.Errorf("signing out sets %v", gone)
	}
	first.want(http.StatusUnauthorized, "GET /v1/jobs", ended.session())
	first.stop()
	for _, name := range []string{"token", "token-read", "sessions"} {
		path := filepath.Join(first.options.Data, name)
		if mode := must(os.Stat(path)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %v", name, mode)
		} else if strings.Contains(string(must(os.ReadFile(path))), kept.cookie().Value) {
			t.Errorf("%s holds a cookie", name)
		}
	}
	second, host := start(t, first.options), "Host: "+first.address().String()
	second.want(http.StatusOK, "POST /v1/jobs", token)
	second.want(http.StatusOK, "POST /v1/jobs", kept.session(), host)
	second.want(http.StatusUnauthorized, "GET /v1/jobs", ended.session(), host)
}

func TestANewTokenEndsAllThatTheOldOneOpened(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	old, session, reading, link := r.bearer("token"), r.signIn("token").session(), r.signIn("token-read").session(), strings.TrimPrefix(r.Link(), r.URL())
	for _, text := range []string{"\ufeffthe-operator's-own-token\r\n", "", "short"} {
		check(t, os.WriteFile(r.TokenFile(), []byte(text), 0o600))
		for _, credentials := range []string{old, session, "Authorization: Bearer ", "Authorization: Bearer short"} {
			r.want(http.StatusUnauthorized, "GET /v1/jobs", credentials)
		}
		if len(r.want(http.StatusSeeOther, "GET "+link).Cookies()) > 0 {
			t.Error("the link still signs in")
		}
		r.want(http.StatusUnauthorized, "POST /v1/session")
		r.want(http.StatusOK, "GET /v1/jobs", reading)
		if len(text) > 16 {
			r.want(http.StatusOK, "POST /v1/jobs", "Authorization: Bearer the-operator's-own-token")
		}
	}
}

// age makes the sessions and the codes older.
func (k *keys) age(by time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, ends := range []map[string]time.Time{k.codes, k.sessions[reader], k.sessions[writer]} {
		for seal, end := range ends {
			ends[seal] = end.Add(-by)
		}
	}
}

func TestTheLinkSignsInOnceForAWhile(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	link := strings.TrimPrefix(r.Link(), r.Address())
	code := strings.TrimPrefix(link, "/?code=")
	opened := r.want(http.StatusSeeOther, "GET "+link)
	if c := opened.cookie(); !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Secure || c.Path != "/" || c.Domain != "" {
		t.Errorf("it gives %v", opened.Header)
	}
	r.want(http.StatusOK, "POST /v1/jobs", opened.session())
	r.want(http.StatusUnauthorized, "GET /v1/jobs", "Authorization: Bearer "+code)
	if token := r.token("token"); strings.Contains(link+opened.session(), token) || len(r.want(http.StatusSeeOther, "GET /?code="+token).Cookies()) > 0 {
		t.Error("the token is in the link or the cookie, or serves as a code")
	}

	if second := r.want(http.StatusSeeOther, "GET "+link); len(second.Cookies()) > 0 {
		t.Error("it signs in twice")
	}

	link = strings.TrimPrefix(r.Link(), r.Address())
	r.keys.age(LinkLife)
	if late := r.want(http.StatusSeeOther, "GET "+link); len(late.Cookies()) > 0 || late.Header.Get("Location") != "./#expired" {
		t.Errorf("later it gives %v", late.Header)
	} else if again := r.want(http.StatusSeeOther, "GET "+link, opened.session()); again.Header.Get("Location") != "./" {
		t.Errorf("one who is signed in gets %v", again.Header)
	}
	r.keys.age(SessionLife)
	r.want(http.StatusUnauthorized, "GET /v1/jobs", opened.session())
}

func TestSessionsAreBoundedForEachToken(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	writing, oldest := r.signIn("token").session(), r.signIn("token-read").session()
	r.keys.age(time.Minute)
	r.keys.mu.Lock()
	for i := range mostSessions - 1 {
		r.keys.sessions[reader][string(rune('0'+i))] = time.Now().Add(SessionLife)
	}
	r.keys.mu.Unlock()
	r.want(http.StatusOK, "GET /", r.signIn("token-read").session())
	r.want(http.StatusUnauthorized, "GET /", oldest)
	r.want(http.StatusOK, "GET /", writing)
}

func TestOneCanSignInWhileNothingCanBeStored(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	before := r.signIn("token").session()
	check(t, os.MkdirAll(filepath.Join(r.options.Data, "sessions.part", "in the way"), 0o700))
	r.want(http.StatusOK, "GET /", r.signIn("token").session())
	r.want(http.StatusOK, "DELETE /v1/session", before)
	r.stop()
	start(t, r.options).want(http.StatusUnauthorized, "GET /", before, "Host: "+r.address().String())
}

func TestBadOptionsAreRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := func(name, text string) string {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	good, taken := file("good", "0123456789abcdef\n"), start(t, Options{}).address().String()
	for _, c := range []struct {
		Options
		field, says string
	}{
		{Options{Listen: "8470"}, "listen", "HOST:PORT"},
		{Options{Listen: taken}, "listen", "another address"},
		{Options{URL: "localhost/headroom"}, "url", "https://HOST"},
		{Options{URL: "https://me:hunter2@localhost/"}, "url", "https://***@localhost"},
		{Options{URL: "https://localhost/v1/x"}, "url", "starts with /v1"},
		{Options{URL: "https://localhost/a;b"}, "url", "letters"},
		{Options{URL: "https://localhost/a/../b"}, "url", "letters"},
		{Options{TLSCert: good}, "tlsCert", "give both"},
		{Options{TLSCert: good, TLSKey: good}, "tlsCert", "PEM"},
		{Options{TokenFile: file("short", "secret")}, "tokenFile", "16 to 1000"},
		{Options{ReadTokenFile: filepath.Join(dir, "absent")}, "readTokenFile", "absent"},
		{Options{TokenFile: good, ReadTokenFile: good}, "", "the same token"},
	} {
		c.Data = t.TempDir()
		if _, err := Listen(c.Options); err == nil || diag.Of(err).Field != c.field || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: %v", c.Options, err)
		}
	}
	own := start(t, Options{TokenFile: good})
	own.want(http.StatusOK, "POST /v1/jobs", "Authorization: Bearer 0123456789abcdef")
	if _, err := os.Stat(filepath.Join(own.options.Data, "token")); err == nil {
		t.Error("a token was made beside the operator's")
	}
}
