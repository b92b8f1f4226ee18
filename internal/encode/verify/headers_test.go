package verify

import (
	"strings"
	"testing"

	"headroom/internal/video/loss"
	"headroom/internal/video/media"
)

func chapterFile(chapters ...string) string {
	text := ";FFMETADATA1\n"
	for _, chapter := range chapters {
		fields := strings.Split(chapter, " ")
		text += "[CHAPTER]\nTIMEBASE=1/10\nSTART=" + fields[0] + "\nEND=" + fields[1] + "\ntitle=" + fields[2] + "\n"
	}
	return text
}

func TestChapters(t *testing.T) {
	b := newBench(t)
	b.write("chapters.txt", chapterFile("5 10 One", "10 20 "))
	source := b.make(tiny + "-i chapters.txt" + h264 + "source.mkv")
	for _, c := range []struct {
		name, extension, want string
		chapters              []string
	}{
		{"with a filler and a name", "mp4", "", []string{"0 5 Start", "5 10 One", "10 20 Two"}},
		{"moved to the start", "mp4", `\Ametadata: chapter 1 \(500ms\) is missing, or starts at another time\n\z`, []string{"5 10 One", "10 20 Two"}},
		{"renamed", "mkv", `chapter 1 \(500ms\) has the title "Uno", not "One"`, []string{"5 10 Uno", "10 20 "}},
		{"cut short", "mkv", `chapter 2 \(1s\) ends -500ms from`, []string{"5 10 One", "10 15 "}},
	} {
		b.run(c.name, func(b bench) {
			b.write("other.txt", chapterFile(c.chapters...))
			output := b.make("-i source.mkv -i other.txt -map_chapters 1 -c copy out." + c.extension)
			ref := source.Reference()
			expect(b.T, Headers(ref, output).Faults, c.want)
			ref.Losses = []loss.Loss{loss.New(loss.Chapters, loss.WholeFile, "")}
			expect(b.T, Headers(ref, output).Faults, "")
		})
	}
}

func TestTitlesAndDispositions(t *testing.T) {
	b := newBench(t)
	b.write("lines.srt", "1\n00:00:00,500 --> 00:00:01,000\nFirst\n")
	source := b.make(tiny + "-f lavfi -i sine=d=2 -i lines.srt -map 0 -map 1 -map 1 -map 2" + h264 + "-c:a flac -metadata title=Film " +
		"-metadata:s:a:1 title=Director -disposition:a:0 default -disposition:a:1 comment -disposition:s forced source.mkv")
	for _, c := range []struct{ name, options, want string }{
		{"copy", "", ""},
		{"titles", "-metadata title=Other -metadata:s:a:1 title=", `(?s)its title is "Other", not "Film".*title of stream 2 is missing, not "Director"`},
		{"default moved", "-disposition:a:0 0 -disposition:a:1 default+comment", `(?s)stream 1 is no longer a default.*stream 2 is a default track`},
		{"flags", "-disposition:s 0 -disposition:a:0 default+forced", `(?s)stream 1 has the disposition forced.*stream 3 has lost its disposition forced`},
	} {
		b.run(c.name, func(b bench) {
			expect(b.T, Headers(source.Reference(), b.make("-i source.mkv -map 0 -c copy "+c.options+" out.mkv")).Faults, c.want)
		})
	}
	b.run("a container that has no place for them", func(b bench) {
		output := b.make("-i source.mkv -map 0 -c:v copy -c:a aac -c:s mov_text out.mov")
		report, _, err := Comparison{Source: source.Path, Output: output.Path}.Run(b.Context(), b.tool)
		if err != nil {
			b.Fatal(err)
		}
		if expect(b.T, report.Faults, ""); !strings.Contains(strings.Join(report.Notes, "\n"), "the flag comment of stream 2 is left out") {
			b.Errorf("the notes are %q", report.Notes)
		}
	})
}

func TestAttachments(t *testing.T) {
	b := newBench(t)
	b.write("font.ttf", "the font")
	b.write("other.ttf", "its double")
	b.ffmpeg("-f lavfi -i testsrc2=s=96x96 -frames:v 1 cover.png -frames:v 1 -q:v 4 cover.jpg -frames:v 1 -vf vflip other.png")
	attach := func(font, cover, kind, name string) *File {
		return b.make(tiny + h264 + "-attach " + font + " -metadata:s:1 mimetype=font/ttf -attach " + cover + " -metadata:s:2 mimetype=image/" + kind + " " + name)
	}
	source := attach("font.ttf", "cover.png", "png", "source.mkv")
	expect(t, b.full(source, attach("font.ttf", "cover.jpg", "jpeg", "out.mkv")).Faults, "")
	expect(t, b.full(source, attach("other.ttf", "other.png", "png", "out.mkv")).Faults,
		`(?s)content of stream 1 \(attachment\) is not the source's.*content of stream 2 \(cover art\) is not`)
}

func TestCues(t *testing.T) {
	b := newBench(t)
	b.ffmpeg(tiny + h264 + "plain.mkv")
	worded := func(end, words, options string) *File {
		b.write("lines.srt", "1\n00:00:00,200 --> 00:00:00,"+end+"\n"+words+"\n\n2\n00:00:01,500 --> 00:00:01,900\nLast\n")
		return b.make("-i plain.mkv -i lines.srt -c copy " + options)
	}
	source := worded("700", "<i>Two</i>\nlines", "source.mkv")
	check := func(source, output *File, want string) {
		t.Helper()
		pairs, _ := pairTracks(source.Reference(), output.Source.Tracks)
		faults, err := comparison{b.tool, source.Reference(), output}.subtitles(t.Context(), pairs)
		if expect(t, faults, want); err != nil {
			t.Fatal(err)
		}
	}
	check(source, b.make("-i source.mkv -c:v copy -c:s ass out.mkv"), "")
	check(source, worded("210", "Two\nlines", "out.mkv"), `1 of the 2 subtitles of stream 1 are missing, moved, cut short or changed, the first at 200ms`)
	check(source, worded("990", "Two\nlines", "out.mkv"), `1 of the 2 subtitles of stream 1 .* stay longer`)
	check(source, worded("700", "Two\nlanes", "-c:s mov_text out.mp4"), `or changed, the first at 200ms`)

	// ffmpeg reads a file of subtitles as it is, and its decoders drop what is not UTF-8.
	latin := worded("700", "caf\xe9", "latin.mkv")
	check(latin, b.make("-max_error_rate 1 -i latin.mkv -c:v copy -c:s mov_text out.mp4"), `1 of the 2 subtitles of stream 1 are missing`)
	check(latin, worded("700", "café", "-c:s mov_text out.mp4"), "")
}

func TestALostHoldIsCaughtWhileAudioGoesOn(t *testing.T) {
	b := newBench(t)
	b.ffmpeg(tiny + "-f lavfi -i sine=d=4" + h264 + "-bf 0 plain.mp4")
	b.ffmpeg(`-i plain.mp4 -c copy -bsf:v setts=duration=if(eq(N\,49)\,2/TB\,DURATION) held.mp4`)
	for _, source := range []*File{b.open("held.mp4"), b.make("-i held.mp4 -c copy held.mkv")} {
		expect(t, Headers(source.Reference(), b.open("plain.mp4")).Faults, `the last frame \(1.96s\) is held for 40ms, and in the source for 2s`)
		expect(t, Headers(source.Reference(), b.make("-i held.mp4 -c copy out.mkv")).Faults, "")
	}
}

func TestHDR10InH264(t *testing.T) {
	b := newBench(t)
	const pq = moving + " -t 0.2 -pix_fmt yuv420p10le -vf setparams=color_trc=smpte2084 -color_trc smpte2084" + h264
	source := b.make(pq + "-x264-params mastering-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):cll=1000,400 source.mp4")
	want := media.Display{
		Red: [2]float64{0.68, 0.32}, Green: [2]float64{0.265, 0.69}, Blue: [2]float64{0.15, 0.06}, White: [2]float64{0.3127, 0.329},
		MinLuminance: 0.005, MaxLuminance: 1000,
	}
	if got := source.Source.Video.HDR.Display; got == nil || !sameDisplay(*got, want) {
		t.Errorf("the mastering display is %+v", got)
	}
	expect(t, Quick(source.Reference(), b.make(pq+"out.mp4")), `(?s)mastering display is missing.*light level \(1000, 400\) is missing`)
}
