package page

import (
	"flag"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"headroom/internal/serve"
	"headroom/internal/serve/resource"
)

var picture = flag.String("picture", "", "encode some generated videos, and write the README's picture of that to this `file`")

func TestPicture(t *testing.T) {
	if *picture == "" {
		t.Skip("pass -picture")
	}
	s := start(t, func(o *serve.Options) { o.Jobs = 1 })
	// Each is a loop of two seconds, which is quick to make.
	loop := s.Clip(".loop.mp4", "-t", "2", "-filter_complex", "testsrc2=s=1280x720:r=25", "-crf", "10")
	submit := func(source, loops, ready, output string, paused bool) string {
		path := filepath.Join(s.Root, source)
		write(t, path, "")
		args := append(strings.Fields("-v error -y -stream_loop "+loops+" -i"), loop, "-map", "0:v:0", "-c", "copy", path)
		if out, err := exec.Command("ffmpeg", args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return s.Submit(resource.Request{Source: source, Output: output, Recipe: recipe(ready), Paused: paused}).ID
	}
	for _, name := range []string{"Intro", "Trailer"} {
		s.Await(submit("Clips/"+name+".mp4", "2", `"web"`, "Site/"+name+".mp4", false))
	}
	submit("Talks/Opening keynote.mp4", "29", `{"version": 1, "use": "web", "chunk": "4s"}`, "Site/Opening keynote.mp4", false)
	submit("Family/Birthday.mov", "4", `"message"`, "Shared/Birthday.mp4", true)
	for _, name := range []string{"Iceland, day 1", "Iceland, day 2"} {
		submit("Trips/"+name+".mov", "4", `"archive"`, "Archive/"+name+".mkv", false)
	}
	b := open(t, s)
	b.prefer("light")
	b.resize(screen{width: 1180, height: 704})
	b.until(`all(".chunks .stored").length >= 6 && all(".chunks .active").some((cell) => cell.style.getPropertyValue("--fill") > 0.25) &&
		texts(".cpu-rows li").every((cpu) => cpu.includes("Chunk"))`)
	b.shoot(*picture)
}
