package verify

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"headroom/internal/encode/ffmpeg"
)

// The sources, as ffmpeg's arguments.
const (
	moving = "-f lavfi -i testsrc2=s=160x96:r=25:d=3"
	// still is a detailed picture in which only a mark of 6×6 pixels moves.
	still = `-f lavfi -i testsrc2=s=320x180:r=25:d=3,trim=end_frame=1,loop=74:1,setpts=N/25/TB[back];` +
		`color=black:s=6x6:r=25:d=3[mark];[back][mark]overlay=x=10+4*n:y=90`
	// bursts are tones of uneven length, and others in the second channel.
	bursts = `-f lavfi -i aevalsrc='0.4*sin(2*PI*(600+90*t)*t)*gt(sin(37*t*t+9*t),-0.3)|0.3*sin(2*PI*(1100-70*t)*t)*gt(sin(29*t*t),-0.5)':s=48000:d=3`
	h264   = " -c:v libx264 -preset veryfast -threads 1 "
)

// bench is a directory of clips.
type bench struct {
	*testing.T
	dir  string
	tool ffmpeg.Tool
}

func newBench(t *testing.T) bench {
	tool, err := ffmpeg.Find("")
	if err != nil {
		t.Fatal(err)
	}
	return bench{t, t.TempDir(), tool}
}

func (b bench) run(name string, test func(b bench)) {
	b.Run(name, func(t *testing.T) { test(bench{t, b.dir, b.tool}) })
}

// ffmpeg runs a command line, whose arguments hold no spaces, in the directory, and returns its log.
func (b bench) ffmpeg(line string) string {
	b.Helper()
	args := strings.Fields("-hide_banner -nostdin -y " + line)
	cmd := exec.CommandContext(b.Context(), b.tool.FFmpeg, args...)
	cmd.Dir = b.dir
	log, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("ffmpeg %s: %v\n%s", line, err, log)
	}
	return string(log)
}

// make runs a command line that ends in the name of its output, and opens that.
func (b bench) make(line string) *File {
	b.Helper()
	b.ffmpeg(line)
	return b.open(line[strings.LastIndex(line, " ")+1:])
}

func (b bench) open(name string) *File {
	b.Helper()
	f, err := Open(b.Context(), b.tool, filepath.Join(b.dir, name), filepath.Join(b.dir, name+".nut"))
	if err != nil {
		b.Fatal(err)
	}
	return f
}

func (b bench) write(name, text string) {
	b.Helper()
	if err := os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o700); err != nil {
		b.Fatal(err)
	}
}

func (b bench) full(source, output *File) Report {
	b.Helper()
	report, err := Full(b.Context(), b.tool, source.Reference(), output)
	if err != nil {
		b.Fatal(err)
	}
	return report
}

// expect wants the faults, a line each, to match a pattern. An empty pattern wants none.
func expect(t *testing.T, faults []Fault, pattern string) {
	t.Helper()
	var text string
	for _, f := range faults {
		text += string(f.Kind) + ": " + f.Message + "\n"
	}
	if pattern == "" && text != "" || !regexp.MustCompile("(?m)"+pattern).MatchString(text) {
		t.Errorf("want faults that match %q, got:\n%s", pattern, text)
	}
}
