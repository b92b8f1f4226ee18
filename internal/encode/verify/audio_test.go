package verify

import (
	"strings"
	"testing"
)

// audioCase makes an output of a source with some options, the last of which is its extension.
type audioCase struct{ name, options, want string }

func (b bench) hearAll(source *File, cases []audioCase) {
	for _, c := range cases {
		b.run(c.name, func(b bench) {
			options, extension, _ := strings.Cut(c.options, " .")
			expect(b.T, b.hear(source, b.make("-i "+source.Path+" -c:v copy "+options+" out."+extension)).Faults, c.want)
		})
	}
}

// hear compares the first track of two files, and nothing else.
func (b bench) hear(source, output *File) Report {
	b.Helper()
	ref, p := source.Reference(), pair{source.Source.Tracks[0], output.Source.Tracks[0]}
	report, err := comparison{b.tool, ref, output}.audio(b.Context(), p)
	if err != nil {
		b.Fatal(err)
	}
	report.add(compareAudioFormat(ref, p))
	return report
}

const tiny = "-f lavfi -i color=s=16x16:r=25:d=2 "

func TestTreble(t *testing.T) {
	b := newBench(t)
	source := b.make(tiny + "-f lavfi -i anoisesrc=d=2:c=pink:seed=1" + h264 + "-c:a flac source.mkv")
	b.hearAll(source, []audioCase{
		{"aac", "-c:a aac -b:a 64k .mp4", ""},
		{"resampled", "-c:a flac -ar 44100 .mkv", ""},
		{"telephone", "-c:a flac -ar 8000 .mkv", `(?s)lacks what the source has from 4 to 5.5 kHz.*sampled at 8000 Hz, not 48000`},
		{"telephone at the full rate", "-af aresample=8000,aresample=48000 -c:a aac -b:a 96k .mp4", `lacks what the source has from [\d.]+ to [\d.]+ kHz`},
		{"whistle", "-af aeval=val(0)+0.3*sin(2*PI*9000*t) -c:a flac .mkv", `has audio from 7.5 to 10 kHz that the source lacks`},
	})
	report := b.hear(source, b.make("-i source.mkv -c:v copy -c:a aac -b:a 16k thin.mp4"))
	if expect(t, report.Faults, ""); len(report.Notes) != 1 || !strings.Contains(report.Notes[0], "lacks audio above") {
		t.Errorf("the notes are %q", report.Notes)
	}
	b.hearAll(b.make(tiny+"-f lavfi -i sine=9000:d=2"+h264+"-c:a flac high.mkv"), []audioCase{
		{"high tone that drops out", "-af volume=0:enable='between(t,1.1,1.3)' -c:a flac .mkv", `from 1s to 1.5s .* drops out`},
	})
}

func TestAShiftInASteadyTone(t *testing.T) {
	b := newBench(t)
	b.hearAll(b.make(tiny+"-f lavfi -i sine=1000:r=48000:d=2"+h264+"-c:a flac source.mkv"), []audioCase{
		{"aac", "-c:a aac -b:a 32k .mp4", ""},
		{"late by whole periods", "-af adelay=16 -c:a flac .mkv", `is 1[56]ms late`},
		{"cut at the start", "-af atrim=start=0.08,asetpts=N/SR/TB -c:a flac .mkv", `is (79|80)ms early`},
	})
}

func TestAQuietChannel(t *testing.T) {
	b := newBench(t)
	source := b.make(tiny + "-f lavfi -i anoisesrc=d=2:c=pink:seed=1[a];anoisesrc=d=2:c=pink:seed=2:a=0.03[b];[a][b]amerge" + h264 + "-c:a flac source.mkv")
	b.hearAll(source, []audioCase{
		{"thin opus", "-c:a libopus -b:a 32k .mkv", ""},
		{"lost", "-af pan=stereo|c0=c0 -c:a aac -b:a 128k .mp4", `is silent in channel 2`},
		{"replaced", "-af pan=stereo|c0=c0|c1=0.03*c0 -c:a flac .mkv", `is not the source's in channel 2`},
	})
}

func TestOverlappingPackets(t *testing.T) {
	b := newBench(t)
	source := b.make(tiny + "-f lavfi -i sine=375:r=48000:d=2" + h264 + "-c:a pcm_s16le source.mkv")
	// A packet is eight whole periods, so that the wave shows nothing of one that comes twice.
	b.hearAll(source, []audioCase{
		{"vorbis", "-c:a libvorbis .mkv", ""},
		{"one too many", `-af apad=pad_len=1024,asetpts=PTS-gte(N\,40960)*0.02/TB -c:a pcm_s16le .mkv`, `packets of stream 1 overlap in time, by \d\dms`},
	})
	overlapping := b.open("out.mkv")
	expect(t, b.hear(overlapping, b.make("-i out.mkv -c copy copy.mkv")).Faults, "")
}

func TestChannelLayouts(t *testing.T) {
	b := newBench(t)
	source := b.make(tiny + "-f lavfi -i aevalsrc=0.2*sin(2000*t)|0.2*sin(3000*t)|0.2*sin(4000*t)|0.2*sin(300*t):c=3.1:d=1" + h264 + "-c:a flac source.mkv")
	b.hearAll(source, []audioCase{
		{"widened", "-af aformat=channel_layouts=5.1 -c:a aac .mp4", ""},
		{"opus", "-af aformat=channel_layouts=5.1 -c:a libopus .mkv", ""},
		{"relabelled", "-af channelmap=0|1|2|3:quad -c:a flac .mkv", `layout of stream 1 is quad, not 3.1, and has no FC or LFE`},
		{"bass mixed away", "-af aformat=channel_layouts=4.0 -c:a flac .mkv", `is 4.0, not 3.1, and has no LFE`},
		{"bass silent", "-af pan=3.1|c0=c0|c1=c1|c2=c2 -c:a flac .mkv", `is silent in channel 4`},
	})
}
