package report

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/internal/lab/experiment/record"
	"headroom/test/testenv"
)

// inspector looks at each report as it is laid out, and leaves what it saw in its own page.
const inspector = `<script>
function inspect(page) {
  const faults = [], figures = [...page.querySelectorAll("figure")];
  for (const svg of page.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect(), where = svg.parentNode.className + ": ";
    const texts = [...svg.querySelectorAll("text")].map(node => ({words: node.textContent, box: node.getBoundingClientRect()}));
    if (13 * frame.width / svg.viewBox.baseVal.width < 10) faults.push(where + "its type is under 10 pixels");
    if (!svg.querySelector("text.axis")) faults.push(where + "no axis has a name");
    texts.forEach(({words, box}, i) => {
      if (box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 1 || box.bottom > frame.bottom + 1) faults.push(where + words + " is cut off");
      for (const other of texts.slice(0, i))
        if (Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left) > 0.5 && Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top) > 2)
          faults.push(where + words + " overlaps " + other.words);
    });
  }
  if (page.documentElement.scrollWidth > page.documentElement.clientWidth) faults.push("the page scrolls sideways");
  if (page.querySelector("script, [src], [href]")) faults.push("it needs more than its own file");
  return {faults, kinds: figures.map(figure => figure.className), opening: page.body.innerText.split("\n")[0]};
}
onload = () => document.title = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => inspect(frame.contentDocument)));
</script>`

// large has the names and the figures of a study on many large nodes.
func large() record.Run {
	sweep := record.Sweep{Title: "Large", Measure: "fps", Factors: []record.Factor{
		{Name: "concurrency", Levels: strings.Fields("1 2 3 6 12 24 48 96 128 192 256 512")},
		{Name: "limit", Levels: strings.Fields("quota burst none pinned")},
		{Name: "nodeSelector", Levels: []string{"any", "node.kubernetes.io/instance-type=c7a.48xlarge"}},
	}}
	run := record.Run{Rounds: 2}
	for i := range 12 * 4 * 2 {
		levels := map[string]string{"concurrency": sweep.Factors[0].Levels[i/8], "limit": sweep.Factors[1].Levels[i/2%4], "nodeSelector": sweep.Factors[2].Levels[i%2]}
		sweep.Settings = append(sweep.Settings, record.Setting{Name: sweep.Name(levels), Levels: levels})
		for round := 1; round <= run.Rounds; round++ {
			job := record.Job{Frames: (i + 1) * (5e6 + 1e5*round), Usage: record.Usage{Start: time.Unix(0, 0), End: time.Unix(3600, 0)}}
			outcome := record.Outcome{CPUs: 6, Jobs: []record.Job{job}, Timeline: record.Timeline{{Until: 3600, Busy: 90}}}
			run.Trials = append(run.Trials, record.Trial{Setting: sweep.Name(levels), Round: round, Outcome: outcome})
		}
	}
	run.Sweeps = []record.Sweep{sweep}
	return run
}

// The samples are results directories of format 1, from real runs.
func TestReportsAreReadableInChromium(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, "chromium on PATH")
	}
	cases := []struct{ sample, kinds, opening string }{
		{"", "box core heat measure timeline", "The best is “concurrency 512, limit pinned, nodeSelector node."},
		{"overhead", "box core heat idle measure timeline", "The best is “where cluster, poll none”"},
		{"edge", "box heat latency measure timeline", "CPUs to fill the machine. The fewest CPUs that reach 80%"},
	}
	page := inspector
	for _, c := range cases {
		run := large()
		if c.sample != "" {
			run, err = record.Read(filepath.Join("testdata", "v1", c.sample))
		}
		var report strings.Builder
		if err != nil || WriteHTML(&report, run) != nil {
			t.Fatal(c.sample, err)
		}
		page += fmt.Sprintf(`<iframe width="1000" height="800" srcdoc="%s"></iframe>`, html.EscapeString(report.String()))
	}
	var seen []struct {
		Faults, Kinds []string
		Opening       string
	}
	if title := titleOf(t, browser, page); json.Unmarshal([]byte(title), &seen) != nil || len(seen) != len(cases) {
		t.Fatalf("the browser said %.500s", title)
	}
	for i, c := range cases {
		kinds := strings.Join(slices.Compact(slices.Sorted(slices.Values(seen[i].Kinds))), " ")
		if len(seen[i].Faults) > 0 || kinds != c.kinds || !strings.HasPrefix(seen[i].Opening, c.opening) {
			t.Errorf("%q opens with %q, has the charts %s, and the faults %q", c.sample, seen[i].Opening, kinds, seen[i].Faults)
		}
	}
}

func titleOf(t *testing.T, browser, page string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "page.html"), []byte(`<!DOCTYPE html><meta charset="utf-8">`+page), 0o644); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--no-first-run", "--user-data-dir=" + filepath.Join(dir, "profile"), "--dump-dom",
		// The browser is to reach nothing.
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, browser, append(args, "file://"+filepath.Join(dir, "page.html"))...)
	cmd.Stderr, cmd.WaitDelay = &log, 30*time.Second
	out, err := cmd.Output()
	title := regexp.MustCompile(`<title>(.*?)</title>`).FindSubmatch(out)
	if title == nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	return html.UnescapeString(string(title[1]))
}
