package page

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"headroom/internal/serve/resource"
)

func TestSigningInAndOut(t *testing.T) {
	s := start(t)
	b := newTab(t, s.URL, s.URL+"/?code=old")
	b.expectRefusals()
	b.see("That link has expired")
	b.fill("Token", "wrong")
	b.press(kb.Enter)
	b.see("That is not this server’s token")
	b.look("sign-in")
	// A link to a screen leads there after the signing in.
	b.visit("#/settings")
	b.fill("Token", " "+s.Token+" ")
	b.press(kb.Enter)
	b.see("You are signed in with the full token")
	if kept := eval[string](b, "location.href + document.cookie + JSON.stringify([localStorage, sessionStorage])"); strings.Contains(kept, s.Token) {
		t.Errorf("a script can find the token in %s", kept)
	}
	// The cookie alone, which the host's other ports get too, shows nothing.
	eval[bool](b, "localStorage.clear(), true")
	b.do(chromedp.Reload())
	b.click("Sign in again")
	b.fill("Token", s.Token)
	b.press(kb.Enter)
	b.click("Sign out")
	b.see("Sign in to Headroom")
}

func TestAReaderIsOfferedNoChange(t *testing.T) {
	s := start(t)
	clips(t, s, "a.mp4", "films/b.mp4")
	done := s.Await(s.Submit(request("a.mp4")).ID)
	pause(s)
	s.Submit(request("films/b.mp4"))
	var library resource.Library
	s.Do(http.MethodPost, "/v1/libraries", resource.LibrarySettings{Source: "films", Output: "small", Schedule: resource.Schedule{Paused: true}}, &library)
	b := newTab(t, s.URL, s.URL)
	b.expectRefusals()
	b.fill("Token", s.ReadToken)
	b.click("Sign in")
	b.see("Read-only", "b.mp4")
	b.look("now-read-only")
	for fragment, text := range map[string]string{
		"#/": "Queue 1", "#/history": "a.mp4", "#/jobs/" + done.ID: "Download", "#/libraries": "films", "#/libraries/" + library.ID: "Its history",
		"#/new": "This session only reads", "#/libraries/new": "This session only reads",
	} {
		b.visit(fragment)
		b.see(text)
		b.lists("main button, main form, a[href$=new], a[href$=edit]")
	}
	b.click("Settings")
	b.lists("main button", "Sign out")
}

func TestItSaysWhenTheServerOrTheSessionIsGone(t *testing.T) {
	s := start(t)
	pause(s)
	clips(t, s, "a.mp4", "b.mp4")
	s.Submit(request("a.mp4"))
	b := open(t, s)
	b.expectRefusals()
	b.see("a.mp4")
	s.Stop()
	b.see("The connection to the server is lost", "a.mp4")
	b.click("Pause: a.mp4")
	b.see("The server did not answer")
	b.look("disconnected")
	b.click("Dismiss: the error")

	s = s.Restart()
	s.Submit(request("b.mp4"))
	b.see("b.mp4")
	b.miss("is lost")

	call(b, network.ClearBrowserCookies, struct{}{})
	s.Submit(resource.Request{Source: "b.mp4", Output: "c.mp4"})
	b.see("Your session has ended")
	b.click("Sign in again")
	b.see("Sign in to Headroom")
}

func TestSettings(t *testing.T) {
	s := start(t)
	b := open(t, s)
	b.expectRefusals()
	b.click("Settings")
	b.fill("Working hours", "after tea")
	b.press(kb.Enter)
	b.until(`control("Working hours").ariaInvalid && /^Working hours.*after tea/.test(texts(".field-error")[0])`)
	b.look("settings")

	stored := func() (settings resource.Settings) {
		s.Do(http.MethodGet, "/v1/settings", nil, &settings)
		return settings
	}
	for _, usual := range []string{"Nights", "Outside office hours", "Always"} {
		b.click(usual)
		s.Do(http.MethodPut, "/v1/settings", resource.Schedule{Hours: eval[string](b, `control("Working hours").value`)}, nil)
	}
	closed := time.Now().AddDate(0, 0, 3).Format("Mon")
	s.Do(http.MethodPut, "/v1/settings", resource.Schedule{Hours: closed}, nil)
	b.click("Now")
	b.see("It is outside working hours (" + closed + ")")
	b.click("Change the hours", "Nights and weekends", "Pause all")
	b.see("The server is paused")
	b.toasts("The schedule is saved", func() { b.click("Use only idle CPU", "Save") })
	if got, want := stored().Schedule, (resource.Schedule{Paused: true, Hours: "Mon-Fri 22:00-06:00, Sat-Sun", IdleOnly: true}); got != want {
		t.Errorf("the settings are %+v, want %+v", got, want)
	}

	const isDark = `Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128`
	b.prefer("dark")
	b.until(isDark)
	b.choose("Colours", "Light")
	b.until("!(" + isDark + ")")
	b.do(chromedp.Reload())
	b.see("Schedule")
	b.until("!(" + isDark + ")")

	b.visit("#/nowhere")
	b.see("There is no such screen")
	b.visit("#/jobs/none")
	b.until(`/no job/.test(texts("[role=alert]")[0])`)
}
