package page

import (
	"flag"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"headroom/internal/serve/resource"
)

var picture = flag.String("picture", "", "encode some generated videos, and write the README's picture of that to this `file`")

func TestPicture(t *testing.T) {
	if *picture == "" {
		t.Skip("pass -picture")
	}
	s := start(t)
	// Each is a loop of two seconds, which is quick to make.
	loop := s.Clip(".loop.mp4", "-t", "2", "-filter_complex", "testsrc2=s=1280x720:r=25", "-crf", "10")
	submit := func(source, loops, ready, output string, priority resource.Priority, paused bool) string {
		path := filepath.Join(s.Root, source)
		write(t, path, "")
		args := append(strings.Fields("-v error -y -stream_loop "+loops+" -i"), loop, "-map", "0:v:0", "-c", "copy", path)
		if out, err := exec.Command("ffmpeg", args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return s.Submit(resource.Request{Source: source, Output: output, Recipe: recipe(ready), Priority: priority, Paused: paused}).ID
	}
	for _, name := range []string{"Intro", "Trailer", "Teaser"} {
		s.Await(submit("Clips/"+name+".mp4", "2", `"web"`, "Site/"+name+".mp4", resource.Normal, false))
	}
	submit("Talks/Opening keynote.mp4", "29", `{"version": 1, "use": "web", "chunk": "2s"}`, "Site/Opening keynote.mp4", resource.Normal, false)
	submit("Family/Birthday.mov", "4", `"message"`, "Shared/Birthday.mp4", resource.Normal, true)
	for _, name := range []string{"Iceland, day 1", "Iceland, day 2", "Iceland, day 3", "Iceland, day 4"} {
		submit("Trips/"+name+".mov", "4", `"archive"`, "Archive/"+name+".mkv", resource.Low, false)
	}
	b := open(t, s)
	b.prefer("light")
	b.resize(screen{width: 1180, height: 800})
	b.until(`all(".chunks .stored").length >= 17 && all(".chunks .active").length > 1 && texts(".cpu-rows li").every((cpu) => cpu.includes("Chunk"))`)
	b.resize(screen{width: 1180, height: eval[int64](b, `Math.ceil(all("[aria-label=Queue]")[0].getBoundingClientRect().bottom) + 64`)})
	b.shoot(*picture)
}
