package access

import (
	"net"
	"net/http"
	"testing"
)

// The names here are only sent as headers, to a server on loopback.

func TestForeignHostsAreRefused(t *testing.T) {
	t.Parallel()
	const public = "https://Video.Example:8443/"
	local, open := start(t, Options{URL: public}), listen(t, Options{URL: public})
	open.site.listenAt("", net.IPv4zero)
	open.serve(echo)
	const anyone, programs, none = "anyone", "programs", "none"
	for _, c := range []struct{ host, local, open string }{
		{"localhost:9999", anyone, anyone}, // a tunnel
		{"LOCALHOST.", anyone, anyone},
		{"headroom.localhost", anyone, anyone},
		{"127.0.0.1:80", anyone, anyone},
		{"[::1]:8470", anyone, anyone},
		{"192.0.2.7:8470", anyone, anyone},
		{"video.example", anyone, anyone},
		{"nas:8470", none, anyone},
		{"nas.local", none, anyone},
		{"headroom.media.svc.cluster.local", none, anyone},
		{"headroom.media:8470", none, programs}, // a Service, or a stranger's domain
		{"rebound.example:8470", none, programs},
		{"localhost.rebound.example", none, programs},
		{"127.0.0.1.rebound.example", none, programs},
		{"video.example.rebound.example", none, programs},
	} {
		for r, who := range map[*rig]string{local: c.local, open: c.open} {
			program, browser, host := http.StatusOK, http.StatusOK, "Host: "+c.host
			if who != anyone {
				browser = http.StatusForbidden
				r.want(browser, "GET /", host, "Accept: text/html")
				r.want(browser, "GET /?code="+r.keys.newCode(), host)
			}
			if who == none {
				program = http.StatusForbidden
			}
			r.want(program, "GET /v1/jobs", host, r.bearer("token"))
			r.want(program, "GET /healthz", host)
			r.want(browser, "POST /v1/session "+r.token("token"), host)
		}
	}
}

func TestOtherSitesCannotUseASession(t *testing.T) {
	t.Parallel()
	r := start(t, Options{URL: "http://video.example:80"})
	session := r.signIn("token").session()
	for _, c := range []struct {
		status  int
		line    string
		headers []string
	}{
		{200, "POST /v1/jobs", []string{"Sec-Fetch-Site: same-origin"}},
		{200, "POST /v1/jobs", []string{"Origin: " + r.Address()}},
		{200, "POST /v1/jobs", []string{"Origin: http://video.example"}}, // by a proxy that rewrites the Host
		{200, "GET /", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}},
		{403, "POST /v1/jobs", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}},
		{403, "POST /v1/jobs", []string{"Sec-Fetch-Site: same-site"}},
		{403, "POST /v1/jobs", []string{"Origin: http://127.0.0.1:1"}},
		{403, "POST /v1/jobs", []string{"Origin: https://video.example"}},
		{403, "DELETE /v1/session", []string{"Origin: null"}},
		{403, "POST /v1/session " + r.token("token"), []string{"Origin: http://other.example"}},
		{403, "GET /v1/events", []string{"Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: empty"}},
		{403, "GET /v1/jobs/a/output", []string{"Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: video"}},
	} {
		if a := r.want(c.status, c.line, append(c.headers, session)...); a.Header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s may be read by other sites", c.line)
		}
	}
}

func TestASubpathMayBeStrippedOrNot(t *testing.T) {
	t.Parallel()
	const origin = "https://video.example"
	r := start(t, Options{URL: origin + "/apps/headroom/"})
	for asked, seen := range map[string]string{
		"/v1/jobs":                           "/v1/jobs",
		"/apps/headroom/v1/jobs":             "/v1/jobs",
		"/apps/headroom/":                    "/",
		"/apps/headroom/v1/content/a%2Fb%3F": "/v1/content/a%2Fb%3F",
		"/apps/headroom2/v1/jobs":            "/apps/headroom2/v1/jobs",
	} {
		if a := r.want(http.StatusOK, "GET "+asked, r.bearer("token")); a.text != seen+" readOnly=false" {
			t.Errorf("%s is seen as %s", asked, a.text)
		}
	}
	r.want(http.StatusOK, "GET /apps/headroom/healthz")
	if to := must(r.want(http.StatusSeeOther, "GET /apps/headroom?code=x").Location()); to.RequestURI() != "/apps/headroom/?code=x" || r.URL() != origin+"/apps/headroom" {
		t.Errorf("%s without its slash leads to %s", r.URL(), to)
	}
	if c := r.signIn("token", "Origin: "+origin).cookie(); c.Path != "/apps/headroom/" || !c.Secure {
		t.Errorf("by the proxy the cookie is %v", c)
	}
	if c := r.signIn("token", "Origin: "+r.Address()).cookie(); c.Path != "/" || c.Secure {
		t.Errorf("by a tunnel the cookie is %v", c)
	}
}

func TestTwoServersOfAHostHaveTwoCookies(t *testing.T) {
	t.Parallel()
	names := map[string]bool{}
	for _, c := range []struct{ url, host string }{
		{"", "localhost:1"}, {"", "localhost:2"}, {"http://localhost/a", "localhost"}, {"http://localhost/a/b", "localhost"}, {"http://localhost:3/a", "localhost"},
	} {
		name := start(t, Options{URL: c.url}).signIn("token", "Host: "+c.host).cookie().Name
		if names[name] {
			t.Errorf("%+v shares %s", c, name)
		}
		names[name] = true
	}
}
