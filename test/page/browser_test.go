// Package page drives the server's page in Chromium, with a mouse and a keyboard, against a real server and real ffmpeg.
//
// Every tab fails its test on a script's error, a breach of the policy, or a request to another address.
package page

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"headroom/test/servetest"
	"headroom/test/testenv"
)

var patience = flag.Duration("patience", 3*time.Minute, "how long to wait for the page to show something")

// All tests share one browser, since starting it costs more than most of them.
var (
	stopBrowser  = func() {}
	startBrowser = sync.OnceValues(func() (context.Context, error) {
		options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
			chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
			// The browser is to reach nothing but the server.
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
			// Each tab has a window, whose own menus would start processes that no test looks at.
			chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,"+
				"PreloadTopChromeWebUI,SpareRendererForSitePerProcess"),
			chromedp.WSURLReadTimeout(*patience),
		})
		allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, _ := chromedp.NewContext(allocator)
		stopBrowser = func() {
			_ = chromedp.Cancel(ctx)
			release()
		}
		return ctx, chromedp.Do(ctx)
	})
)

func TestMain(m *testing.M) {
	defer func() { stopBrowser() }()
	m.Run()
}

// tab has cookies of its own.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu                 sync.Mutex
	requests, mishaps  []string
	expectsFailedLoads bool
}

// newTab opens an address. All that the page asks for has to start with base.
func newTab(t *testing.T, base, address string) *tab {
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil {
		testenv.Missing(t, "chromium on PATH")
	}
	browser, err := startBrowser()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	b := &tab{t: t, ctx: ctx}
	t.Cleanup(func() {
		cancel()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, mishap := range b.mishaps {
			t.Error(mishap)
		}
	})
	if err := chromedp.Listen(ctx, func(event any) { b.hear(base, event) }); err != nil {
		t.Fatal(err)
	}
	call(b, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	b.resize(desktop)
	b.do(chromedp.Navigate(address))
	return b
}

func (b *tab) hear(base string, event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if path, own := strings.CutPrefix(e.Request.URL, base); own {
			b.requests = append(b.requests, sessionKey.ReplaceAllString(path, ""))
		} else if !strings.HasPrefix(path, "data:") {
			b.mishaps = append(b.mishaps, "the page asked for "+path)
		}
	case *runtime.EventExceptionThrown:
		text, _ := json.Marshal(e.ExceptionDetails.Exception.Description)
		b.mishaps = append(b.mishaps, "a script failed: "+string(text))
	case *runtime.EventConsoleAPICalled:
		b.mishaps = append(b.mishaps, "a script wrote to the console")
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" && (e.Entry.Source != "network" || !b.expectsFailedLoads) {
			b.mishaps = append(b.mishaps, "the console says: "+e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

// expectRefusals is for a test in which the server says no or is gone, which the browser logs too.
func (b *tab) expectRefusals() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expectsFailedLoads, b.mishaps = true, slices.DeleteFunc(b.mishaps, func(m string) bool { return strings.Contains(m, "Failed to load resource") })
}

var sessionKey = regexp.MustCompile(`^/key/\w+`)

// asked counts the requests so far whose path starts so.
func (b *tab) asked(start string) (count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, path := range b.requests {
		if strings.HasPrefix(path, start) {
			count++
		}
	}
	return count
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func call[P, R any](b *tab, command cdp.Command[P, R], parameters P) R {
	b.t.Helper()
	result, err := chromedp.Call(b.ctx, command, parameters)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// helpers find things as a user does: by the words on them, and within a dialog if one is open.
const helpers = `
const plain = (text) => text.replace(/\s+/g, " ").trim();
const all = (selector) => [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(selector)].filter((e) => e.checkVisibility());
const texts = (selector) => all(selector).map((e) => plain(e.innerText));
const nameOf = (e) => plain(e.ariaLabel ?? (e.labels?.[0]?.querySelector("b") ?? e.labels?.[0] ?? e.querySelector(".grow") ?? e).innerText);
const controls = "a, button, input, select, textarea, summary";
const control = (name) => all(controls).find((e) => nameOf(e) === name && !e.disabled);
`

// try evaluates an expression, in which $1 and $2 stand for the arguments.
func try[T any](b *tab, expression string, args ...any) (T, error) {
	values, _ := json.Marshal(append([]any{}, args...)) // strings and truths
	script := "(async ($1, $2) => {" + helpers + "return " + expression + "})(..." + string(values) + ")"
	return chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

func eval[T any](b *tab, expression string, args ...any) T {
	b.t.Helper()
	value, err := try[T](b, expression, args...)
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// until waits for an expression to hold. It may fail meanwhile, as while a document loads.
func (b *tab) until(expression string, args ...any) {
	b.t.Helper()
	// Each look costs a layout, so they get rarer as the wait gets longer.
	for began := time.Now(); ; time.Sleep(min(25*time.Millisecond+time.Since(began)/4, 500*time.Millisecond)) {
		holds, err := try[bool](b, "Boolean("+expression+")", args...)
		if holds {
			return
		} else if time.Since(began) > *patience {
			b.t.Fatalf("gave up waiting for %s with %q (%v). The page says:\n%s", expression, args, err, eval[string](b, "document.body.innerText"))
		}
	}
}

// see waits for each text to be in view.
func (b *tab) see(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until("plain(document.body.innerText).includes($1)", text)
	}
}

// toasts waits for an action's message, which a busy machine may have shown and removed between two looks.
func (b *tab) toasts(text string, action func()) {
	b.t.Helper()
	eval[bool](b, `(window.toasted = false, new MutationObserver(() => toasted ||= texts(".toast").join().includes($1))
		.observe(document.body, {subtree: true, childList: true, characterData: true}), true)`, text)
	action()
	b.until("toasted")
}

func (b *tab) miss(text string) {
	b.t.Helper()
	b.until("!plain(document.body.innerText).includes($1)", text)
}

// lists waits for the elements of a selector to have just these texts.
func (b *tab) lists(selector string, texts ...string) {
	b.t.Helper()
	b.until("texts($1).join('|') === $2", selector, strings.Join(texts, "|"))
}

func (b *tab) focusIsOn(name string) {
	b.t.Helper()
	b.until("document.activeElement === control($1)", name)
}

type point struct{ X, Y float64 }

// find scrolls to a control, and gives its middle once nothing covers that.
func (b *tab) find(name string) point {
	b.t.Helper()
	b.until(`((e) => {
		e.scrollIntoView({block: "nearest"});
		const box = e.getBoundingClientRect();
		window.found = {X: box.x + box.width / 2, Y: box.y + box.height / 2};
		return e.contains(document.elementFromPoint(found.X, found.Y));
	})(control($1))`, name)
	return eval[point](b, "found")
}

// click presses controls with the mouse. Where a live update has moved one in the meantime, the click is swallowed and made again.
func (b *tab) click(names ...string) {
	b.t.Helper()
	for _, name := range names {
		for hit := false; !hit; {
			at := b.find(name)
			eval[bool](b, `(window.missed = true, addEventListener("click", (event) => {
				if (window.missed = !control($1)?.contains(event.target)) event.stopPropagation(), event.preventDefault();
			}, {capture: true, once: true}), true)`, name)
			b.do(chromedp.MouseClickXY(at.X, at.Y))
			missed, _ := try[bool](b, "window.missed === true") // it fails where the click has left the document
			hit = !missed
		}
	}
}

func (b *tab) focus(name string) {
	b.t.Helper()
	b.until("(control($1).focus(), document.activeElement === control($1))", name)
}

// fill types over a field's text.
func (b *tab) fill(name, text string) {
	b.t.Helper()
	b.focus(name)
	eval[bool](b, "(document.activeElement.select(), true)")
	call(b, input.InsertText, input.InsertTextParams{Text: text})
}

// choose takes an entry of a menu, which the system would draw.
func (b *tab) choose(name, entry string) {
	b.t.Helper()
	b.until(`((menu) => {
		menu.value = [...menu.options].find((option) => option.text === $2).value;
		return menu.dispatchEvent(new Event("input", {bubbles: true}));
	})(control($1))`, name, entry)
}

func (b *tab) press(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// tabTo presses Tab until a control has the focus.
func (b *tab) tabTo(name string) {
	b.t.Helper()
	b.until("control($1)", name)
	for range 60 {
		if eval[bool](b, "document.activeElement === control($1)", name) {
			return
		}
		b.press("\t")
	}
	b.t.Fatalf("Tab does not reach %q", name)
}

func (b *tab) visit(fragment string) {
	b.t.Helper()
	eval[string](b, "location.hash = $1", fragment)
}

// forgive waits for the console to tell of something that the test has brought about.
func (b *tab) forgive(text string) {
	b.t.Helper()
	servetest.Until(b.t, "the console to say "+text, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		before := len(b.mishaps)
		b.mishaps = slices.DeleteFunc(b.mishaps, func(mishap string) bool { return strings.Contains(mishap, text) })
		return len(b.mishaps) < before
	})
}
