package verify

import (
	"os"
	"testing"
)

func TestQuick(t *testing.T) {
	b := newBench(t)
	b.write("lines.srt", "1\n00:00:00,500 --> 00:00:01,000\nFirst\n\n2\n00:00:02,000 --> 00:00:02,500\nSecond\n")
	b.write("chapters.txt", ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=3\ntitle=One\n")
	source := b.make(moving + " " + bursts + " -i lines.srt -i chapters.txt -map 0 -map 1 -map 1 -map 2 -map_chapters 3" + h264 +
		"-vf setsar=4/3 -pix_fmt yuv420p10le -bsf:v h264_metadata=colour_primaries=1 -c:a flac -c:s srt -metadata:s:a:0 language=eng -metadata:s:a:1 language=fre " +
		"-attach lines.srt -metadata:s:t mimetype=font/ttf source.mkv")
	for _, c := range []struct{ name, options, want string }{
		{"another spelling of a language", "-metadata:s:a:1 language=fra", ""},
		{"frame dropped", `-bsf:v noise=drop=eq(pts\,1200)`, `^frames: 74 frames came out, and the source has 75; their times part at frame 30 \(1.2s\)`},
		{"frames late", `-bsf:v setts=pts=PTS+gte(PTS\,2000)*40:dts=DTS`, `^frames: frame 50 \(2s\) is shown 40ms from its time`},
		{"first track missing", "-map -0:a:0", `\Atrack: stream 1 \(audio\) is missing\n\z`},
		{"sound cut short", `-bsf:a:1 noise=drop=gt(pts*tb\,2)`, `^sound: the audio of stream 2 ends -\d+ms from`},
		{"mixed down", "-c:a:0 flac -ac 1", `stream 1 has 1 of its 2 channels`},
		{"subtitle lost", `-bsf:s noise=drop=eq(n\,1)`, `^subtitles: stream 3 has 1 of its 2 subtitles`},
		{"extras lost", "-map -0:s -map -0:t -map_chapters -1", `(?s)0 of the source's 1 chapters.*\(subtitle\) is missing.*\(attachment\) is missing`},
		{"language", "-metadata:s:a:1 language=ger", `the language of stream 2 is ger, not fre`},
		{"format", h264 + "-vf setsar=1,setparams=color_primaries=bt2020 -pix_fmt yuv420p -color_primaries bt2020", `(?s)aspect of 1.667:1, not 2.222:1.*8 bits a sample, not 10.*primaries is bt2020, not bt709`},
	} {
		b.run(c.name, func(b bench) {
			expect(b.T, Quick(source.Reference(), b.make("-i source.mkv -map 0 -c copy "+c.options+" out.mkv")), c.want)
		})
	}
	b.run("cut short", func(b bench) {
		whole, err := os.ReadFile(source.Path)
		if err != nil {
			b.Fatal(err)
		}
		b.write("cut.mkv", string(whole[:len(whole)/2]))
		expect(b.T, Quick(source.Reference(), b.open("cut.mkv")), `(?s)^damage: it is damaged at 1.*frames came out`)
	})
	b.run("subtitles", func(b bench) {
		source := b.make("-i source.mkv -map 0:v -map 0:s -c copy worded.mkv")
		expect(b.T, b.full(source, b.make("-i worded.mkv -c:v copy -c:s mov_text out.mp4")).Faults, "")
		b.write("other.srt", "1\n00:00:00,500 --> 00:00:01,000\nWrong\n\n2\n00:00:02,200 --> 00:00:02,500\nSecond\n")
		expect(b.T, b.full(source, b.make("-i worded.mkv -i other.srt -map 0:v -map 1 -c copy out.mkv")).Faults, `2 of the 2 subtitles of stream 1 .* first at 500ms`)
	})
}

func TestALostHoldIsCaught(t *testing.T) {
	b := newBench(t)
	b.ffmpeg(moving + h264 + "-bf 0 plain.mp4")
	source := b.make(`-i plain.mp4 -c copy -bsf:v setts=duration=if(eq(N\,74)\,2/TB\,DURATION) held.mp4`)
	expect(t, Quick(source.Reference(), b.open("plain.mp4")), `the last frame \(2.96s\) is held for 40ms, and in the source for 2s`)
	expect(t, Quick(source.Reference(), b.make("-i held.mp4 -c copy out.mkv")), "")
}

func TestHDRMetadata(t *testing.T) {
	b := newBench(t)
	encode := func(params, name string) *File {
		return b.make(moving + " -t 0.2 -pix_fmt yuv420p10le -c:v libx265 -preset ultrafast -x265-params transfer=smpte2084" + params + " " + name)
	}
	const display = ":master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
	ref := encode(display+":max-cll=1000,400", "source.hevc").Reference()
	expect(t, Quick(ref, encode(display+":max-cll=1000,400", "out.hevc")), "")
	expect(t, Quick(ref, encode(":max-cll=600,400", "out.hevc")), `(?s)mastering display is missing.*light level \(1000, 400\) is not the source's`)
}
