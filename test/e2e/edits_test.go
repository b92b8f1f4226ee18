//go:build e2e && unix

package e2e

import (
	"os"
	"slices"
)

// The pods get the logo and the subtitles from this machine, and the poster comes back beside the output.
func testEdits(s *space) {
	g, logo, cues, output := s.addS3(), s.file("logo.png"), s.file("talk.en.srt"), s.file("part.mp4")
	run(s.T, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "color=red:s=40x20", "-frames:v", "1", logo)
	if err := os.WriteFile(cues, []byte("1\n00:00:00,200 --> 00:00:01,000\nHello\n"), 0o666); err != nil {
		s.Fatal(err)
	}
	edits := []string{"--start", "0.5", "--duration", "1", "--fps", "10", "--crop", "320:180", "--logo", logo, "--subtitle-files", cues, "--loudness", "-20"}
	made := decode[summary](s.T, s.encode(s.short, output, slices.Concat(small, edits, []string{"--poster", "--json"})...).exits(0).stdout)
	if _, err := os.Stat(s.file("part-poster.jpg")); err != nil || made.Outputs[0].Frames != 10 {
		s.Errorf("it made %+v, and of the poster: %v", made.Outputs, err)
	}
	run(s.T, slices.Concat([]string{program, "verify", s.short, output}, edits)...)
	s.awaitTidy()
	if left := g.objects(); len(left) > 0 {
		s.Errorf("objects are left: %q", left)
	}
}
