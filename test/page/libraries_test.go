package page

import (
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"headroom/internal/serve/resource"
	"headroom/test/servetest"
)

func libraries(s *servetest.Server) []resource.Library {
	var list struct{ Libraries []resource.Library }
	s.Do(http.MethodGet, "/v1/libraries", nil, &list)
	return list.Libraries
}

func TestALibraryIsSetUpEditedAndRemoved(t *testing.T) {
	s := start(t)
	clips(t, s, "films/one.mp4", "films/extras/two.mp4")
	write(t, filepath.Join(s.Root, "films/broken.mp4"), "no video")
	b := open(t, s)
	b.expectRefusals()
	b.click("Libraries")
	b.see("No library yet")
	b.look("libraries-empty")
	b.click("Set up a library", "Browse: Folder", "films")
	b.see("extras")
	b.look("choose-folder")
	b.click("Choose the folder films")
	b.focusIsOn("Browse: Folder")
	b.until(`control("Output folder").value === $1`, filepath.Join(s.Root, "films-encoded"))

	// The rules that the form starts with have to be right.
	b.click("Write rules")
	example := resource.LibrarySettings{Source: "films", Output: "x", Recipe: recipe(eval[string](b, `JSON.stringify(control("Rules").value)`))}
	example.Paused = true
	s.Do(http.MethodPost, "/v1/libraries", example, nil)
	s.Do(http.MethodDelete, "/v1/libraries/"+libraries(s)[0].ID, nil, nil)

	const rules = "version: 1\nvideo: {preset: ultrafast}\nrules:\n  - name: extras\n    match: {path: extras}\n"
	b.fill("Rules", rules+"    skipp: true\n")
	b.click("Save the library")
	b.focusIsOn("Rules")
	b.until(`/line 6.*skipp/.test(texts(".field-error")[0])`)
	b.until(`control("Rules").value.slice(0, control("Rules").selectionStart).endsWith("skipp: true")`)
	b.look("library-form")
	b.fill("Rules", rules+"    skip: true\n")
	b.choose("Wait for new files", "Not at all")
	b.click("Paused", "Use only idle CPU", "Save the library")
	b.see("Its history", "Paused", "one.mp4", "idle CPU only")
	b.click("Edit", "Paused", "Use only idle CPU", "Save the library")
	b.see("one.mp4 Done", "extras/two.mp4 Skipped", "broken.mp4 Failed", "The source cannot be read")
	b.lists("h1", "films 1 failed")
	b.look("library")

	b.choose("State", "Failed")
	b.lists(".row .name", "broken.mp4")
	b.click("Retry 1 file")
	servetest.Until(t, "a second try", func() bool {
		failed := jobs(s, "state=failed")
		return len(failed) > 1 || len(failed) == 1 && failed[0].Attempts > 1
	})
	write(t, filepath.Join(s.Root, "films/broken.mp4"), read(t, filepath.Join(s.Root, "films/one.mp4")))
	b.click("Scan now")
	b.see("No file matches", "2 done", "Up to date")
	b.click("Pause")
	b.until(`control("Resume")`)
	b.click("Libraries")
	b.see("Videos/films → Videos/films-encoded", "2 done · 1 skipped")
	b.look("libraries")

	if err := os.Rename(filepath.Join(s.Root, "films"), filepath.Join(s.Root, "away")); err != nil {
		t.Fatal(err)
	}
	// That is how a share looks once it is unmounted.
	if err := os.Mkdir(filepath.Join(s.Root, "films"), 0o755); err != nil {
		t.Fatal(err)
	}
	b.click("films", "Scan now")
	b.see("Unavailable", "mount it again", "2 done")
	b.look("library-unavailable")
	b.click("Accept the folder")
	b.see("forgets every file that is not there")
	b.click("Forget the missing files")
	b.see("No videos yet")
	b.click("Remove")
	b.see("No video, output or rules file is deleted")
	b.click("Remove the library")
	b.see("No library yet")
	read(t, filepath.Join(s.Root, "films-encoded/one.mkv"))
}

func TestAnEditKeepsWhatTheAPISet(t *testing.T) {
	s := start(t)
	write(t, filepath.Join(s.Root, "films/rules.yaml"), "version: 1\n")
	seven := 7.0
	plain := resource.LibrarySettings{
		Name: "Films", Source: "films", Output: "small", Priority: resource.Idle, ScanSeconds: 77, SettleSeconds: &seven,
		Schedule: resource.Schedule{Paused: true, Hours: "Sun", IdleOnly: true},
		Policy:   resource.Policy{Container: "mp4", Overwrite: true, Verify: "full", SkipSameCodec: true, KeepDamaged: true, Force: true},
	}
	withFile, ready, adjusted, replacing := plain, plain, plain, plain
	withFile.RecipeFile, ready.Recipe = "films/rules.yaml", recipe(`"archive"`)
	adjusted.Recipe = recipe(`{"use":"web","version":1,"video":{"crf":0,"height":700}}`)
	replacing.Recipe, replacing.Policy = ready.Recipe, resource.Policy{Replace: true, MinSaving: new(float64), AcceptLosses: []string{"hdr", "data"}}
	b := open(t, s)
	for _, settings := range []resource.LibrarySettings{withFile, ready, adjusted, replacing} {
		s.Do(http.MethodPost, "/v1/libraries", settings, nil)
		before := libraries(s)[0]
		b.visit("#/libraries/" + before.ID + "/edit")
		b.fill("Name", "Renamed")
		b.press(kb.Enter)
		b.see("Renamed", "Its history")
		want, got := before.LibrarySettings, libraries(s)[0].LibrarySettings
		want.Name = "Renamed"
		want.Recipe, got.Recipe = want.Recipe.Redacted(), got.Recipe.Redacted() // which sorts their keys
		if !reflect.DeepEqual(got, want) {
			t.Errorf("it became\n%+v %s, want\n%+v %s", got, got.Recipe.RawMessage, want, want.Recipe.RawMessage)
		}
		b.click("Remove", "Remove the library")
		b.see("No library yet")
	}

	b.click("Set up a library")
	b.fill("Folder", filepath.Join(s.Root, "films"))
	b.click("Use a rules file", "Browse", "rules.yaml", "Save the library")
	b.see("Rules Videos/films/rules.yaml")
}

func TestReplacingShowsASampleAndAsksFirst(t *testing.T) {
	s := start(t)
	source := s.Clip("films/one.mp4", "-qp", "0", "-s", "320x180")
	original := read(t, source)
	b := open(t, s)
	b.click("Set up a library")
	b.fill("Folder", "films")
	b.choose("Codec", "H.264")
	b.choose("Wait for new files", "Not at all")
	b.fill("Quality (CRF)", "35")
	b.click("Replace the originals", "More options", "Metadata")
	b.look("library-form-replace")
	b.click("Compare and save…")
	b.see("Each video that is now or later in films will be deleted for good", "You have accepted these losses: Metadata", "one.mp4 · 320×180")

	// They are the same frame, if the mean difference is small, and not the same picture.
	difference := eval[float64](b, `(async () => {
		const pixels = await Promise.all(all(".frames img").map(async (image) => {
			await image.decode();
			const canvas = new OffscreenCanvas(320, 180).getContext("2d");
			canvas.drawImage(image, 0, 0);
			return canvas.getImageData(0, 0, 320, 180).data;
		}));
		return pixels[0].reduce((sum, value, at) => sum + Math.abs(value - pixels[1][at]), 0) / pixels[0].length;
	})()`)
	if difference == 0 || difference > 10 {
		t.Errorf("the two pictures differ by %.1f", difference)
	}
	const split = `Number(getComputedStyle(all(".sample")[0]).clipPath.match(/(\d+)%/)[1])`
	b.tabTo("Share of the source in view")
	b.press(kb.ArrowLeft, kb.ArrowLeft)
	b.until(split + " === 48")
	middle := b.find("Share of the source in view")
	b.do(chromedp.DragAndDropXY(middle.X, middle.Y, middle.X+150, middle.Y))
	b.until(split + " > 60")
	b.look("comparison")
	first := eval[string](b, `all(".frames img")[0].src`)
	b.tabTo("Time")
	b.press(kb.End)
	b.until(`all(".frames img")[0].src !== $1`, first)

	b.click("Go back")
	if len(libraries(s)) != 0 || read(t, source) != original {
		t.Fatal("it went ahead without consent")
	}
	b.click("Compare and save…", "Start replacing")
	b.see("Its history")
	b.see("one.mp4 Done")
	if len(read(t, source)) >= len(original) {
		t.Error("the original is still there")
	}

	// A job asks too.
	s.Clip("two.mp4", "-qp", "0")
	b.click("New job", "two.mp4", "Replace the originals", "Compare and add…")
	b.see("The file Videos/two.mp4 will be deleted for good", "two.mp4 · 128×72")
	b.click("Add the job and replace")
	b.see("Done 2")
	b.click("History")
	b.until(`/^Space saved [\d.]+ kB/.test(texts(".stats")[0])`)
}
