package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"headroom/test/testenv"
)

// The range's first packet of H.264 has a length that looks like a start code, and that of AV1 refers to earlier ones.
func TestATrimFindsNoLossThatIsNotThere(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]string{"chapters_444.mkv": "2.76", "hdr10_av1.mp4": "0.61"} {
		if _, r := encode(t, testenv.Shared(t, "media/"+name), "out.mkv", "--codec hevc --audio-codec aac --duration 0.9 --dry-run --start "+start); len(r.Outputs[0].Notes) > 0 {
			t.Errorf("%s: the notes are %q", name, r.Outputs[0].Notes)
		}
	}
}

func TestAnEditIsNoLossUnderReplace(t *testing.T) {
	t.Parallel()
	video, _ := captioned(t, 0)
	cues := write(t, "extra.fr.srt", []byte("1\n00:00:00,100 --> 00:00:00,400\nHello\n"))
	chapters := write(t, "chapters.txt", []byte(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=5\ntitle=One\n[CHAPTER]\nTIMEBASE=1/10\nSTART=5\nEND=20\ntitle=Two\n"))
	source := read(t, generate(t, "in.mkv", "-i "+video+" -f lavfi -i sine=d=2:r=48000 -i "+cues+" -i "+chapters+
		" -map 0 -map 1 -map 1 -map 2 -map_chapters 3 -c:v copy -c:a aac -ac:a:0 6 -metadata timecode=01:00:00:00 -metadata REPLAYGAIN_ALBUM_GAIN=-3dB"+
		" -metadata:s:a:0 language=eng -metadata:s:a:1 language=deu -metadata:s:a:1 title=Deutsch -metadata:s:a:1 REPLAYGAIN_TRACK_GAIN=-2dB"))
	for name, flags := range map[string]string{
		"time":    fast["hevc"] + " --start 1 --fps 15",
		"picture": fast["h264"] + " --crop 96:64:16:4 --burn-subtitles 3 --audio-prefer deu",
		"tracks":  fast["h264"] + " --audio-stereo --loudness -20 --subtitle-files " + cues,
		"a cut":   "--codec copy --start 0.7 --end 1.7",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := write(t, "in.mkv", source)
			report := run(t, "headroom", encodeArgs(path, filepath.Join(t.TempDir(), "out.mkv"), flags+" --replace")...)
			if _, err := os.Stat(path); err == nil || strings.Contains(report, `"loss-`) {
				t.Errorf("the source gives %v, and the report is %s", err, report)
			}
		})
	}
}
