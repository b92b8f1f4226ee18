package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// spy is a directory with an ffmpeg and an ffprobe that log their arguments, and then run the real ones.
type spy string

func newSpy(t *testing.T) spy {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"ffmpeg", "ffprobe"} {
		program, err := exec.LookPath(name)
		succeed(t, err)
		script := fmt.Sprintf("#!/bin/sh\nprintf '%%s\\n' \"%s $*\" >>'%s/log'\n"+
			"if [ -s '%[2]s/fail' ] && printf '%%s' \"$*\" | grep -qEf '%[2]s/fail'; then echo 'It is told to fail' >&2; exit 1; fi\n"+
			"exec '%s' \"$@\"\n", name, dir, program)
		succeed(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755))
	}
	return spy(dir)
}

func (s spy) flag() string { return " --ffmpeg " + string(s) + "/ffmpeg" }

// failOn has the commands fail that match a pattern, or none. It starts the log afresh.
func (s spy) failOn(t *testing.T, pattern string) {
	t.Helper()
	succeed(t, os.WriteFile(string(s)+"/fail", []byte(pattern), 0o644))
	succeed(t, os.WriteFile(string(s)+"/log", nil, 0o644))
}

func (s spy) count(t *testing.T, pattern string) int {
	t.Helper()
	return len(regexp.MustCompile(`(?m)^.*`+pattern+`.*$`).FindAll(read(t, string(s)+"/log"), -1))
}

// decodes counts the commands that filter the video of a file.
func (s spy) decodes(t *testing.T, path string) int {
	t.Helper()
	return s.count(t, `-i file:`+regexp.QuoteMeta(path)+` .*(-vf|-filter_complex) `)
}

func threeSeconds(t *testing.T) string {
	t.Helper()
	return generated(t, "in.mkv", "testsrc2=s=128x72:r=30:d=3", "-preset superfast -g 20")
}

func TestOutputsShareOneDecode(t *testing.T) {
	t.Parallel()
	source, dir, spy := threeSeconds(t), t.TempDir(), newSpy(t)
	list := write(t, "list.yaml", []byte(`version: 1
chunk: 1s
outputs:
  - {name: whole.mp4, video: {preset: ultrafast, crf: 0}, poster: true}
  - {name: small.mkv, video: {preset: ultrafast, crf: 0, height: 36, fps: 48}}
  - {name: a.m3u8, video: {preset: ultrafast}, streaming: {ladder: [{height: 72}, {height: 48}], segment: 1s}}
  - {name: b.m3u8, video: {preset: ultrafast}, streaming: {ladder: [{height: 64}, {height: 32}], segment: 1s}}
`))
	made := parse(t, run(t, "headroom", encodeArgs(source, dir+"/", "--recipe "+list+spy.flag())...))
	if decodes := spy.decodes(t, source); len(made.Outputs) != 4 || made.Outputs[0].Chunks != 3 || decodes != 3 {
		t.Errorf("%d decodes for %+v; want one for each of 3 ranges", decodes, made.Outputs)
	}
	if probes := spy.count(t, `packet=.*`+regexp.QuoteMeta(source)); probes != 1 {
		t.Errorf("the source's packets were listed %d times", probes)
	}
	for name, flags := range map[string]string{
		"whole.mp4": "--crf 0", "small.mkv": "--crf 0 --height 36 --fps 48", "b.m3u8": "--ladder 64,32 --segment 1s --chunk 1s",
	} {
		alone, _ := encode(t, source, name, "--preset ultrafast "+flags)
		if want := hashes(t, alone, "null"); len(want) < 36 || !slices.Equal(hashes(t, filepath.Join(dir, name), "null"), want) {
			t.Errorf("%s has other frames than a run of its own gives", name)
		}
	}
}

func TestOutputsShareBothPassesOfVP9(t *testing.T) {
	t.Parallel()
	source, dir, spy := threeSeconds(t), t.TempDir(), newSpy(t)
	const flags = "--height 36 --duration 1"
	run(t, "headroom", encodeArgs(source, dir+"/a.mp4", fmt.Sprintf("-o %s/b.webm -o %[1]s/c.webm --chunk 9s ", dir)+flags+spy.flag())...)
	if decodes, passes := spy.decodes(t, source), 1+spy.count(t, `-pass 2 `); decodes != passes || passes > 2 {
		t.Errorf("%d decodes for %d passes", decodes, passes)
	}
	alone, _ := encode(t, source, "b.webm", "--chunk 9s "+flags)
	if !slices.Equal(hashes(t, dir+"/c.webm", "null"), hashes(t, alone, "null")) {
		t.Error("c.webm has other frames than a run of its own gives")
	}
}

func TestOneOutputFailsOrRunsAlone(t *testing.T) {
	t.Parallel()
	source, dir, spy := threeSeconds(t), t.TempDir(), newSpy(t)
	list := write(t, "list.yaml", []byte(`version: 1
chunk: 1s
video: {preset: ultrafast}
outputs:
  - {name: broken.mp4, video: {crf: 41}}
  - {name: a.mp4}
  - {name: taken.mp4}
  - {name: b.mp4, video: {height: 36}}
  - {name: part.mp4, start: 2s}
  - {name: hue.mp4, video: {filter: "fade=in:0:5"}}
`))
	succeed(t, os.WriteFile(dir+"/taken.mp4", []byte("mine"), 0o644))
	spy.failOn(t, `-crf[^ ]* 41`)
	status, said := attempt(t, encodeArgs(source, dir+"/", "--workers 1 --recipe "+list+spy.flag())...)
	if left := strings.Join(files(t, dir), " "); status == 0 || strings.Contains(left, "broken") || string(read(t, dir+"/taken.mp4")) != "mine" {
		t.Errorf("status %d, with %s\n%s", status, left, said)
	}
	for name, frames := range map[string]int{"a.mp4": 90, "b.mp4": 90, "part.mp4": 30, "hue.mp4": 90} {
		if got := len(probe(t, filepath.Join(dir, name), "packet=pts")); got != frames {
			t.Errorf("%s has %d frames, want %d", name, got, frames)
		}
	}
	matches(t, said, `part.mp4 alone, because no other has the same range`)
	matches(t, said, `hue.mp4 alone, because the filter fade needs it in one chunk`)
	// Only the range in which the failure showed is decoded apart.
	if shared := spy.count(t, `-f tee .* -f tee `); shared != 3 {
		t.Errorf("%d commands served several outputs, want 3", shared)
	}
}

func TestOnlyTheOutputThatCropsIsPlannedAgain(t *testing.T) {
	t.Parallel()
	source := made(t, "in.mkv", letterbox+",drawbox=0:2:128:4:white:fill:enable=eq(n\\,15)")
	list := write(t, "list.yaml", []byte("version: 1\nvideo: {preset: ultrafast}\noutputs: [{name: a.mp4, video: {crop: auto}}, {name: b.mp4}]\n"))
	dir := t.TempDir()
	made := parse(t, run(t, "headroom", encodeArgs(source, dir+"/", "--chunk 2s --recipe "+list)...))
	matches(t, strings.Join(made.Outputs[0].Notes, "\n"), `a.mp4 alone, because it is planned again`)
	if size, notes := probe(t, dir+"/a.mp4", "stream=width,height")[0], made.Outputs[1].Notes; size != "128,58" || len(notes) > 0 {
		t.Errorf("a.mp4 is %s, and b.mp4 has the notes %q", size, notes)
	}
}
