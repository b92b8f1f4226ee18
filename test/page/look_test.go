package page

import (
	"flag"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

var shots = flag.String("shots", "", "write a picture of each screen into this `directory`: on a desktop and a phone, in light and dark")

type screen struct {
	name          string
	width, height int64
}

var (
	desktop = screen{"desktop", 1280, 800}
	phone   = screen{"phone", 360, 740}
)

func (b *tab) resize(s screen) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(s.width, s.height))
}

func (b *tab) prefer(scheme string) {
	b.t.Helper()
	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
}

// look checks what holds for every screen at both widths: nothing runs off its side, and each control has a name.
func (b *tab) look(name string) {
	b.t.Helper()
	for _, s := range []screen{phone, desktop} {
		b.resize(s)
		faults := eval[[]string](b, `[
			...[document.documentElement, ...all("dialog, .card, .toast")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => "scrolls sideways: " + e.tagName + "." + e.className),
			...all(controls).filter((e) => !nameOf(e)).map((e) => "has no name: " + e.outerHTML),
			...(document.querySelectorAll("h1").length === 1 ? [] : ["has not just one heading"]),
		]`)
		for _, fault := range faults {
			b.t.Errorf("%s, on a %s, %s", name, s.name, fault)
		}
		if *shots == "" {
			continue
		}
		whole := s
		whole.height = eval[int64](b, `document.querySelector("dialog") ? innerHeight : Math.min(3000, document.documentElement.scrollHeight)`)
		b.resize(whole)
		for _, scheme := range []string{"dark", "light"} {
			b.prefer(scheme)
			b.shoot(filepath.Join(*shots, name+"-"+s.name+"-"+scheme+".png"))
		}
		b.resize(s)
	}
}

func (b *tab) shoot(path string) {
	b.t.Helper()
	if err := os.WriteFile(path, call(b, page.CaptureScreenshot, page.CaptureScreenshotParams{}).Data, 0o644); err != nil {
		b.t.Fatal(err)
	}
}
