//go:build unix

package api

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"headroom/internal/serve/resource"
	"headroom/test/testenv"
)

// proxy is what a browser would show. Its name is never looked up: the client dials nginx's socket.
const proxy = "http://video.example"

// startNginx runs one with nothing but a proxy_pass, and gives a client that keeps cookies.
func startNginx(t *testing.T, location string) *http.Client {
	if _, err := exec.LookPath("nginx"); err != nil {
		testenv.Missing(t, "nginx; run hack/get-edge servers")
	}
	dir := must(os.MkdirTemp("", "nginx")) // a socket's path has to be short
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	var scratch string
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		scratch += fmt.Sprintf("%s_temp_path %s/%[1]s; ", kind, dir)
	}
	config := fmt.Sprintf("daemon off; master_process off; pid %[1]s/pid; events {} http { access_log off; %s server { listen unix:%[1]s/socket; %[3]s } }", dir, scratch, location)
	if err := os.WriteFile(dir+"/conf", []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	nginx := exec.CommandContext(t.Context(), "nginx", "-e", "stderr", "-c", dir+"/conf")
	if nginx.Stderr = t.Output(); nginx.Start() != nil {
		t.Fatal("nginx does not start")
	}
	t.Cleanup(func() { _ = nginx.Wait() })
	dial := func(context.Context, string, string) (conn net.Conn, err error) {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			if conn, err = net.Dial("unix", dir+"/socket"); err == nil || time.Now().After(deadline) {
				return conn, err
			}
		}
	}
	return &http.Client{Jar: must(cookiejar.New(nil)), Transport: &http.Transport{DialContext: dial}}
}

func TestItWorksUnderNginxsSubpath(t *testing.T) {
	t.Parallel()
	for name, location := range map[string]string{
		"stripped, with the Host rewritten": "location /apps/headroom/ { proxy_pass %s/; }",
		"kept, with the Host":               "location /apps/headroom { proxy_pass %s; proxy_set_header Host $http_host; proxy_http_version 1.1; }",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const base = proxy + "/apps/headroom"
			r := newRig(t, base)
			browser := startNginx(t, fmt.Sprintf(location, r.url))
			open := func(method, address, body string) *http.Response {
				request := must(http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body)))
				if request.Header.Set("Content-Type", "application/json"); method != http.MethodGet {
					request.Header.Set("Origin", proxy)
				}
				response := must(browser.Do(request))
				t.Cleanup(func() { response.Body.Close() })
				return response
			}
			want := func(status int, method, address, body string) answered {
				t.Helper()
				response := open(method, address, body)
				a := answered{response, string(must(io.ReadAll(response.Body)))}
				if a.StatusCode != status {
					t.Fatalf("%s %s gave %s: %s", method, address, a.Status, a.text)
				}
				return a
			}
			want(http.StatusUnauthorized, "GET", base+"/v1/jobs", "")
			page := want(http.StatusOK, "GET", r.link, "")
			keyed := strings.Replace(page.Request.URL.String(), "/#key=", "/key/", 1)
			if !strings.HasPrefix(keyed, base+"/key/") || !strings.Contains(page.text, "<html") {
				t.Errorf("the link leads to %s", page.Request.URL)
			} else if outside := must(page.Request.URL.Parse("/apps/other/")); len(browser.Jar.Cookies(outside)) > 0 {
				t.Error("the cookie goes to the proxy's other programs")
			}
			want(http.StatusOK, "GET", base, "")

			events := listenTo(t, open("GET", keyed+"/v1/events", ""))
			created := want(http.StatusCreated, "POST", keyed+"/v1/jobs", `{"source": "clip.mkv", "output": "out.mp4"}`)
			job := decoded[resource.Job](t, want(http.StatusOK, "GET", must(created.Location()).String(), ""), http.StatusOK)
			if told := next[resource.Job](events, "job"); told.ID != job.ID { // which a proxy that buffers would hold back
				t.Errorf("the event is of %+v", told)
			}

			want(http.StatusNoContent, "DELETE", base+"/v1/session", "")
			want(http.StatusUnauthorized, "GET", keyed+"/v1/jobs", "")
			keyed = base + "/key/" + want(http.StatusNoContent, "POST", base+"/v1/session", `{"token": "`+r.token+`"}`).Header.Get("Headroom-Key")
			if document := want(http.StatusOK, "GET", keyed+"/openapi.json", ""); !strings.Contains(document.text, `"servers":[{"url":"/apps/headroom"}]`) {
				t.Error("the OpenAPI lacks the subpath")
			}
		})
	}
}
