package page

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"headroom/internal/serve"
	"headroom/internal/serve/resource"
	"headroom/test/servetest"
)

// plays waits for the video to have been played to its end.
func (b *tab) plays() {
	b.t.Helper()
	b.until(`((video) => video.ended ? video.videoWidth > 0 : (video.muted = true, video.playbackRate = 4, video.play(), false))(all("video")[0])`)
}

func TestAJobIsAddedPredictedAndPlayedByKeyboard(t *testing.T) {
	s := start(t)
	clips(t, s, "trips/alps.mp4", "trips/coast.mp4", "talk.mp4")
	b := open(t, s)
	b.tabTo("New job")
	b.press(kb.Enter)
	b.tabTo("trips")
	b.look("new-job-empty")
	b.press(kb.Enter)
	b.focusIsOn("alps.mp4")
	b.press(kb.ArrowDown, kb.Enter)
	b.focusIsOn("Source")
	b.see("H.264 · 128×72 · 25 fps · 0:01")
	output := func(name string) {
		t.Helper()
		b.until(`control("Output").value === $1`, filepath.Join(s.Root, "trips", name))
	}
	output("coast-web.mp4")
	b.tabTo("Web")
	b.press(kb.ArrowDown, kb.ArrowDown)
	b.until(`!control("Web").checked && !control("Output").value.includes("-web")`)
	b.press(kb.ArrowUp, kb.ArrowUp)
	b.tabTo("Adjust it")
	b.press(kb.Enter)
	b.tabTo("Quality (CRF)")
	b.press("28")
	output("coast-web.mp4")

	b.tabTo("Predict size and time")
	b.press(kb.Enter)
	b.until(`/Size [\d.]+ kB.* smaller Time to encode \d/.test(texts(".prediction")[0])`)
	b.tabTo("Compare a frame")
	b.press(kb.Enter)
	b.until(`all(".frames img").filter((image) => image.naturalWidth === 128).length === 2`)
	b.look("new-job")
	// Neither holds for other settings.
	b.fill("Quality (CRF)", "30")
	b.lists(".prediction .stats, .frames")
	b.tabTo("Add to the queue")
	b.toasts("coast.mp4 is added", func() { b.press(kb.Enter) })
	b.see("Done 1")
	var sent struct {
		Use   string
		Video struct{ CRF int }
	}
	job := jobs(s, "")[0]
	if err := json.Unmarshal(job.Recipe.RawMessage, &sent); err != nil || sent.Use != "web" || sent.Video.CRF != 30 {
		t.Errorf("the recipe is %s", job.Recipe.RawMessage)
	}

	b.tabTo("History")
	b.press(kb.Enter)
	b.tabTo("coast.mp4")
	b.press(kb.Enter)
	b.plays()
	b.look("job")
	if size := eval[int](b, `(await (await fetch(control("Download").href)).blob()).size`); size != len(read(t, job.Output)) {
		t.Errorf("the download has %d bytes, and the output %d", size, len(read(t, job.Output)))
	}
}

func TestTheFormShowsEachRefusalAtItsField(t *testing.T) {
	other := t.TempDir()
	s := start(t, func(o *serve.Options) { o.Roots = append(o.Roots, other) })
	clips(t, s, "talk.mp4")
	b := open(t, s)
	b.expectRefusals()
	refused := func(field, text string) {
		t.Helper()
		b.click("Add to the queue")
		b.focusIsOn(field)
		b.until(`document.getElementById(document.activeElement.getAttribute("aria-describedby")).innerText.includes($1)`, text)
		b.miss("`")
	}
	b.click("New job")
	b.lists(".entry", s.Root, other)
	b.fill("Source", filepath.Join(t.TempDir(), "secret.mp4"))
	refused("Source", "root")
	b.fill("Source", "talk.mp4")
	b.click("Adjust it")
	b.fill("Quality (CRF)", "99")
	b.click("Adjust it")
	refused("Quality (CRF)", "99")
	b.click("Write a recipe")
	b.until(`control("Recipe").value.includes("maxBitrate")`)
	b.fill("Recipe", "version: 1\nvideo:\n  colour: blue\n")
	refused("Recipe", "colour")
	b.look("new-job-refused")
	if len(jobs(s, "")) != 0 {
		t.Error("a job was added")
	}
}

func TestAFailureSaysItsCauseAndItsWayOut(t *testing.T) {
	s := start(t)
	b := open(t, s)
	b.click("History")
	b.see("No job has ended yet")
	b.look("history-empty")

	clips(t, s, "good.mp4", "taken.mp4")
	write(t, filepath.Join(s.Root, "broken.mp4"), "no video")
	pause(s)
	good, taken, broken := s.Submit(request("good.mp4")), s.Submit(request("taken.mp4")), s.Submit(request("broken.mp4"))
	write(t, taken.Output, "precious")
	s.Do(http.MethodPut, "/v1/settings", resource.Schedule{}, nil)
	b.see("The source cannot be read", "Check that it plays", "The output exists already", "Overwrite an existing output", "Failed 2")
	good = s.Await(good.ID)
	b.see(fmt.Sprintf("%.0f%% smaller", 100-100*float64(good.Bytes)/float64(good.SourceBytes)))
	b.see("Space saved 0 B", "Outputs smaller by") // the source stays
	b.look("history")

	b.choose("Result", "Failed")
	b.until(`all(".row").length === 2`)
	b.fill("Search names and errors", "broken")
	b.lists(".row .name", "broken.mp4")
	b.click("broken.mp4")
	b.see("Details", "Check that it plays")
	b.look("job-failed")
	eval[bool](b, "(history.back(), true)")
	b.lists(".row .name", "broken.mp4")
	write(t, broken.Source, read(t, good.Source))
	b.click("Retry: broken.mp4")
	b.see("No job matches", "Succeeded 2")

	b.click("Show all", "taken.mp4", "Edit and add again")
	b.focusIsOn("Overwrite an existing output")
	b.until(`control("Recipe").value.includes("ultrafast")`)
	if read(t, taken.Output) != "precious" {
		t.Fatal("the file was overwritten unasked")
	}
	b.see("is destroyed")
	b.click("Overwrite an existing output", "Add to the queue")
	b.see("Done 3")
	if read(t, taken.Output) == "precious" {
		t.Error("the file was not overwritten")
	}

	b.visit("#/jobs/" + taken.ID)
	b.click("Remove")
	b.see("This deletes the record of taken.mp4")
	b.click("Remove the record")
	b.see("Failed 0")
}

func TestAWebhookThatFailsIsToldOf(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer receiver.Close()
	s := start(t, func(o *serve.Options) { o.AllowHosts = []string{receiver.Listener.Addr().String()} })
	clips(t, s, "a.mp4")
	asked := request("a.mp4")
	asked.Webhook = receiver.URL
	path := "/jobs/" + s.Submit(asked).ID
	servetest.Until(t, "the webhook to fail", func() bool {
		var list resource.DeliveryList
		s.Do(http.MethodGet, "/v1"+path+"/deliveries", nil, &list)
		return len(list.Deliveries) > 0 && list.Deliveries[0].Error != ""
	})
	b := open(t, s)
	b.visit("#" + path)
	b.see("The webhook to", "502 Bad Gateway", "The next try is at")
}

func TestHistoryHasPages(t *testing.T) {
	s := start(t)
	pause(s)
	var names []string
	for i := range 30 {
		names = append(names, fmt.Sprintf("%02d.mp4", i))
	}
	clips(t, s, names...)
	for _, name := range names {
		s.Do(http.MethodPost, "/v1/jobs/"+s.Submit(request(name)).ID+"/cancel", nil, nil)
	}
	b := open(t, s)
	b.click("History", "Next")
	b.lists(".row .name", "04.mp4", "03.mp4", "02.mp4", "01.mp4", "00.mp4")
	b.click("Previous")
	b.until(`texts(".row .name").length === 25 && texts(".row .name")[0] === "29.mp4"`)
}

func TestAFoldersOutputsPlayOrSayWhyNot(t *testing.T) {
	s := start(t)
	clips(t, s, "trips/alps.mp4", "trips/coast.mp4")
	write(t, filepath.Join(s.Root, "trips/broken.mp4"), "no video")
	b := open(t, s)
	b.expectRefusals()
	b.click("New job", "trips", "Choose the folder trips", "Add to the queue")
	b.see("Queued")
	b.click("History", "trips")
	b.see("2 outputs made · 1 failed", "broken.mp4: The source cannot be read")
	b.click("Show in the player: coast.mp4")
	b.until(`all("video")[0].ariaLabel === "coast.mp4"`)
	b.plays()
	b.look("job-folder")

	output := filepath.Join(s.Root, "trips-web", "alps.mp4")
	if err := os.Remove(output); err != nil {
		t.Fatal(err)
	}
	b.do(chromedp.Reload())
	b.click("Show in the player: alps.mp4")
	b.see("It may have been moved or deleted")

	// No browser plays ProRes.
	s.Clip("master.mov", "-c:v", "prores")
	b.visit("#/jobs/" + s.Submit(resource.Request{Source: "master.mov", Output: "copy.mov", Recipe: recipe(`{"version": 1, "video": {"codec": "copy"}}`)}).ID)
	b.see("This browser cannot play", "Download")
	b.look("job-unplayable")

	b.visit("#/jobs/" + s.Submit(resource.Request{Source: "trips/alps.mp4", Output: "a stream #1/master.m3u8", Recipe: quick}).ID)
	b.see("Succeeded")
	if eval[bool](b, `document.createElement("video").canPlayType("application/vnd.apple.mpegurl") !== ""`) {
		b.plays()
	} else {
		b.see("This browser cannot play this kind of stream")
	}
}

func TestHostileNamesStayText(t *testing.T) {
	s := start(t)
	folder := `<svg onload=alert(1)> & "x" #?%41`
	names := []string{"<img src=x onerror=alert(1)>.mp4", "`overwrite` '$&'.mp4", "\u202e4pm.exe.mp4", strings.Repeat("W", 200) + ".mp4"}
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(folder, name))
	}
	clips(t, s, paths...)
	pause(s)
	b := open(t, s)
	check := func(screen string, texts ...string) {
		t.Helper()
		b.see(texts...)
		b.miss("\u202e")
		b.lists("main img, main svg:not(.icon), dialog img")
		b.look("hostile-" + screen)
	}
	names[2] = "4pm.exe.mp4" // without the character that would turn the page's words around
	b.click("New job", folder)
	check("browser", names...)
	b.click(names[0], "Add to the queue")
	b.see("Queue 1")
	for _, path := range paths[1:] {
		write(t, s.Submit(request(path)).Output, "taken")
	}
	check("queue", names...)
	b.click("Cancel: " + names[3])
	check("confirm", "This takes "+names[3])
	b.click("Go back", "Resume all", "History")
	check("history", append(names, "Succeeded 1", "Failed 3")...)
	b.until(`texts(".failure .message").some((message) => message.includes($1) && message.includes("Overwrite an existing output"))`, names[1])
	b.click(names[0])
	b.plays()
	check("job", names[0])

	var library resource.Library
	settings := resource.LibrarySettings{Name: names[0], Source: folder, Output: "mirror", Schedule: resource.Schedule{Paused: true}}
	s.Do(http.MethodPost, "/v1/libraries", settings, &library)
	b.click("Libraries", names[0])
	check("library", names...)

	if _, err := try[string](b, `document.body.innerHTML = "<b>"`); err == nil {
		t.Error("the policy lets a script write markup")
	}
	b.forgive("TrustedHTML")
}
