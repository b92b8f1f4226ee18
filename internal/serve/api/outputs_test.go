package api

import (
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

func TestOutputsAreFetchedWithRanges(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	const name, markup = "<b>\"é\";\r\nX-Evil: 1 100%.mp4", "<script>alert(1)</script>"
	failure := &diag.Notice{Code: diag.OutputExists}
	route := "/v1/jobs/" + r.finish(resource.Outcome{Error: failure, Results: []resource.Result{
		{Output: r.write("another's.mp4", "private"), Error: failure},
		{Output: r.write(name, markup)},
		{Output: r.write("a #1?.m3u8", "#EXTM3U"), Skipped: &diag.Notice{Code: diag.Finished}},
		{Output: filepath.Join(r.root, "moved.mp4")},
		{Output: "pvc://media/a.mp4"},
	}}).ID + "/output"

	whole := r.do("GET", route+"?download=true", "", "Authorization", "Bearer "+r.readToken)
	disposition, parameters, _ := mime.ParseMediaType(whole.Header.Get("Content-Disposition"))
	if whole.text != markup || disposition != "attachment" || resource.UnescapePath(parameters["filename"]) != name || whole.Header.Get("X-Evil") != "" ||
		whole.Header.Get("Content-Type") != "video/mp4" || !strings.Contains(whole.Header.Get("Content-Security-Policy"), "sandbox") {
		t.Errorf("it is %q, with %v", whole.text, whole.Header)
	}
	if part := r.do("GET", route+"?index=1", "", "Range", "bytes=1-6"); part.StatusCode != http.StatusPartialContent || part.text != "script" {
		t.Errorf("a range is %s %q", part.Status, part.text)
	}
	if head := r.do("HEAD", route, ""); head.ContentLength != int64(len(markup)) || head.Header.Get("Accept-Ranges") != "bytes" {
		t.Errorf("HEAD gives %v", head.Header)
	}
	if manifest := r.do("GET", must(r.do("GET", route+"?index=2", "").Location()).RequestURI(), ""); manifest.text != "#EXTM3U" {
		t.Errorf("the manifest is at %s: %s", manifest.Request.URL, manifest.text)
	}
	decoded[resource.Problem](t, r.do("GET", route, "", "Range", "bytes=999-"), http.StatusRequestedRangeNotSatisfiable)
	decoded[resource.Problem](t, r.do("GET", route, "", "If-Match", `"other"`), http.StatusPreconditionFailed)
	for index, says := range map[string]string{"0": "no such output", "3": "moved or deleted", "4": "does not read", "5": "past the job's 5"} {
		if p := decoded[resource.Problem](t, r.do("GET", route+"?index="+index, ""), http.StatusNotFound); !strings.Contains(p.Message, says) {
			t.Errorf("output %s: %s", index, p.Message)
		}
	}
	decoded[resource.Problem](t, r.do("GET", "/v1/jobs/"+r.submit("").ID+"/output", ""), http.StatusConflict)

	if err := os.Symlink(filepath.Join(r.data, "token"), filepath.Join(r.root, "moved.mp4")); err != nil {
		t.Fatal(err)
	}
	decoded[resource.Problem](t, r.do("GET", route+"?index=3", ""), http.StatusForbidden)
}
