package test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/verify"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// muxed runs ffmpeg in a directory, on arguments that hold no spaces. The last is the file that it gives.
func muxed(t *testing.T, dir, args string) string {
	t.Helper()
	fields := strings.Fields("-v error -y " + strings.ReplaceAll(args, "@", dir+"/"))
	run(t, "ffmpeg", fields...)
	return fields[len(fields)-1]
}

func put(t *testing.T, dir, name, text string) {
	t.Helper()
	succeed(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
}

func entries(t *testing.T, path, options string) string {
	t.Helper()
	return strings.Join(strings.Fields(run(t, "ffprobe", strings.Fields("-v error -of csv=p=0 "+options+" "+path)...)), " ")
}

// longFilm lasts 78 s. Its audio starts at 68 s, and clicks at 72.5 s.
func longFilm(t *testing.T) (dir, film string) {
	t.Helper()
	dir = t.TempDir()
	put(t, dir, "words.srt", "1\n00:00:01,000 --> 00:01:13,000\nsign\n\n2\n00:01:05,000 --> 00:01:06,000\nbefore\n\n"+
		"3\n00:01:13,000 --> 00:01:17,000\n<i>last</i>\n\n4\n00:01:17,000 --> 00:01:18,000\nafter\n")
	put(t, dir, "early.srt", "1\n00:00:01,000 --> 00:00:02,000\nearly\n")
	put(t, dir, "bars.sup", string(pgs(0, time.Second, 70*time.Second, 72*time.Second, 76*time.Second, 77*time.Second)))
	chapters := ";FFMETADATA1\n"
	for i, times := range [][2]int{{0, 60}, {60, 72}, {72, 76}, {76, 78}} {
		chapters += fmt.Sprintf("[CHAPTER]\nTIMEBASE=1/1\nSTART=%d\nEND=%d\ntitle=%c\n", times[0], times[1], 'A'+i)
	}
	put(t, dir, "chapters", chapters)
	return dir, muxed(t, dir, `-f lavfi -i testsrc2=32x32:r=25:d=78 -itsoffset 68 -f lavfi -i aevalsrc=0.1*random(0)-0.05+0.8*between(t\,4.5\,4.503):s=48000:d=10
		-i @words.srt -i @early.srt -i @bars.sup -fix_sub_duration -i @bars.sup -i @chapters -map 0 -map 1 -map 1 -map 1 -map 2 -map 2 -map 3 -map 4 -map 5
		-preset ultrafast -g 50 -c:a:0 aac -c:a:1 libopus -c:a:2 flac -frame_size:a:2 4608 -c:s copy -c:s:1 ass -c:s:4 dvdsub
		-disposition:s:0 default -avoid_negative_ts disabled -metadata timecode=01:00:00:00 @film.mkv`)
}

func TestATrimCutsEveryTrack(t *testing.T) {
	t.Parallel()
	dir, film := longFilm(t)
	const trim = "--start 71 --end 75 --preset ultrafast "
	heard, words := clicks(t, film, 3), "subrip default|0+2000 sign|2000+2000 <i>last</i>"
	for name, c := range map[string]struct {
		flags string
		cues  []string
	}{
		"cut.mkv":  {"--verify full", []string{words, "ass|0+2000 0,0,Default,,0,0,0,,sign|2000+2000 2,0,Default,,0,0,0,,{\\i1}last{\\i0}", "subrip"}},
		"fast.mp4": {"--subtitles 4 --fps 10", []string{"mov_text default|0+2000 sign|2000+2000 last"}},
	} {
		output, r := encode(t, film, name, trim+c.flags)
		if notes := r.Outputs[0].Notes; len(notes) != 1 || !strings.Contains(notes[0], "(flac audio) is encoded again") {
			t.Errorf("%s has the notes %q", name, notes)
		}
		for i, at := range clicks(t, output, 3) {
			if want := heard[i] - 71_000; math.Abs(at-want) > 2 || math.Abs(want-1500) > 10 {
				t.Errorf("%s: track %d clicks at %.1f ms, not %.1f", name, i, at, want)
			}
		}
		if length, _ := strconv.ParseFloat(entries(t, output, "-show_entries format=duration"), 64); math.Abs(length-4) > 0.04 {
			t.Errorf("%s lasts %g s", name, length)
		}
		if samples := len(read(t, muxed(t, dir, "-i "+output+" -map 0:a:2 -f u8 @samples"))); samples != 4*48000 {
			t.Errorf("%s has %d samples of FLAC", name, samples)
		}
		if got := storedCues(t, output)[:len(c.cues)]; !slices.Equal(got, c.cues) {
			t.Errorf("%s has the cues %q, want %q", name, got, c.cues)
		}
		want := "0.000000,1.000000,B 1.000000,4.000000,C"
		if got := entries(t, output, "-show_entries chapter=start_time,end_time:chapter_tags=title"); got != want {
			t.Errorf("%s has the chapters %s", name, got)
		}
		if got := entries(t, output, "-show_entries format_tags=timecode:stream_tags=timecode"); !strings.Contains(got, "01:01:11:0") || strings.Contains(got, "01:00:") {
			t.Errorf("%s has the timecodes %s", name, got)
		}
		if name == "cut.mkv" {
			checkCutPictures(t, output)
			checkWrongCuts(t, dir, film, output)
		}
	}
}

// checkCutPictures wants the bar that is up at 71 s to stay for one more second, by the timer within a DVD's too.
func checkCutPictures(t *testing.T, output string) {
	shown := func(track string) string {
		return entries(t, output, "-select_streams s:"+track+" -show_entries subtitle=pts_time,num_rects,end_display_time")
	}
	if got := shown("3"); !regexp.MustCompile(`^\S*0\.000000,\S*,1 \S*1\.000000,\S*,0$`).MatchString(got) {
		t.Errorf("its PGS is %s", got)
	}
	if got := shown("4"); !regexp.MustCompile(`^\S*0\.000000,(\S*,)?(99\d|10[01]\d),1$`).MatchString(got) {
		t.Errorf("its DVD subtitles are %s", got)
	}
}

func checkWrongCuts(t *testing.T, dir, film, right string) {
	tool, err := ffmpeg.Find("")
	succeed(t, err)
	source, err := verify.Open(t.Context(), tool, film, "")
	succeed(t, err)
	ref := source.Reference()
	ref.Times, ref.Trim = ref.Times[71*25:75*25+1], &plan.Trim{From: 71 * time.Second, To: 75 * time.Second}
	ref.Tracks = slices.DeleteFunc(ref.Tracks, func(t media.Track) bool { return t.Stream != 1 && t.Stream != 4 && t.Stream != 7 })
	// Its audio is that of 200 ms later, its words and chapters start at the source's zero, and its pictures lack the first.
	wrong := muxed(t, dir, "-i "+right+" -ss 71.2 -t 4 -i "+film+" -i "+film+" -map 0:v -map 1:1 -map 2:6 -map 0:7 -map_chapters 2 -c copy -c:a aac "+
		`-bsf:s:1 noise=drop=not(n) @wrong.mkv`)
	out, err := verify.Open(t.Context(), tool, wrong, "")
	succeed(t, err)
	report, err := verify.Full(t.Context(), tool, ref, out)
	succeed(t, err)
	for _, want := range []string{"audio of stream 1 is 200ms early", "subtitles of stream 4 are missing", "subtitles of stream 7 are missing", "not one of those in the range"} {
		if !slices.ContainsFunc(report.Faults, func(f verify.Fault) bool { return strings.Contains(f.Message, want) }) {
			t.Errorf("no fault says %q: %v", want, report.Faults)
		}
	}
}

func TestASignIsFoundByTheIndexOfItsFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	put(t, dir, "sign.srt", "1\n00:00:01,000 --> 00:00:02,000\nearly\n\n2\n00:01:00,000 --> 00:04:00,000\nsign\n")
	film := filepath.Join(dir, "film.mkv")
	mkvmerge(t, "-o", film, muxed(t, dir, "-f lavfi -i color=s=32x32:r=1:d=300 -g 5 -preset ultrafast @video.mkv"), muxed(t, dir, "-i @sign.srt @sign.ass"))
	tool, err := ffmpeg.Find("")
	succeed(t, err)
	probed, err := tool.Probe(t.Context(), film)
	succeed(t, err)
	for from, want := range map[time.Duration]time.Duration{200 * time.Second: time.Minute, 250 * time.Second: 190 * time.Second} {
		lead, err := tool.FindSubtitleLead(t.Context(), ffmpeg.Anywhere, ffmpeg.Input{Path: film, Source: probed.Source}, probed.Source.Tracks[0], plan.Trim{From: from})
		if err != nil || lead.Seek != want {
			t.Errorf("a trim at %s reads from %s (%v), want %s", from, lead.Seek, err, want)
		}
	}
	if output, _ := encode(t, film, "cut.webm", "--start 200 --duration 3 --preset 8"); !slices.Equal(storedCues(t, output), []string{"webvtt default|0+3000 sign"}) {
		t.Errorf("its cues are %q", storedCues(t, output))
	}
}

// r128 is what ffmpeg's meter says of a track.
func r128(t *testing.T, path string, track int) (loudness, peak float64) {
	t.Helper()
	log := run(t, "sh", "-c", `ffmpeg -nostats -i "$0" -map 0:a:$1 -af ebur128=peak=true -f null - 2>&1`, path, strconv.Itoa(track))
	summary := strings.Fields(log[strings.LastIndex(log, "Summary:"):])
	loudness, _ = strconv.ParseFloat(summary[slices.Index(summary, "I:")+1], 64)
	peak, _ = strconv.ParseFloat(summary[slices.Index(summary, "Peak:")+1], 64)
	return loudness, peak
}

func TestLoudnessIsMetWithinThePeakLimit(t *testing.T) {
	t.Parallel()
	// The first second is loud, and is cut off. A spike at 2 s needs the limiter in the first track, and the second has none.
	film := muxed(t, t.TempDir(), `-f lavfi -i testsrc2=32x32:r=25:d=3 -f lavfi -i anoisesrc=c=pink:r=48000:d=3:a=0.05:seed=1 -f lavfi -i anullsrc=d=3 -filter_complex
		[1]asplit[a][b];[a]aeval=val(0)*(1+9*lt(t\,0.9))+0.6*between(t\,2\,2.001):c=same[spiked];[b]pan=5.1|c0=c0|c1=0.5*c0|c2=0.7*c0|c4=0.3*c0|c5=0.2*c0[wide]
		-map 0 -map [spiked] -map [wide] -map 2 -preset ultrafast -c:a aac -c:a:1 flac -metadata:s:a:1 language=fra -metadata:s:a:1 REPLAYGAIN_TRACK_GAIN=3dB @film.mkv`)
	output, r := encode(t, film, "even.mkv", "--start 1.02 --loudness -16 --true-peak -2 --audio-stereo --preset ultrafast --verify full")
	for track := range 3 {
		if loudness, peak := r128(t, output, track); math.Abs(loudness+16) > 0.5 || peak > -2 {
			t.Errorf("track %d is at %g LUFS, and peaks at %g dBTP", track, loudness, peak)
		}
	}
	if got := entries(t, output, "-select_streams a -show_entries stream=codec_name,channels:stream_tags=title,REPLAYGAIN_TRACK_GAIN"); got != "aac,1 flac,6 aac,2,Stereo aac,2" {
		t.Errorf("its tracks are %s", got)
	}
	notes := regexp.MustCompile(`^stream 1 was at -\d.* limiter .*\nstream 2 was at .* dB it .*\nthe stereo mix of stream 2 .*\nstream 3 keeps its level.*$`)
	if got := strings.Join(r.Outputs[0].Notes, "\n"); !notes.MatchString(got) {
		t.Errorf("its notes are\n%s", got)
	}
}

func TestSubtitleFilesBecomeTracksHoweverTheyWereSaved(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	film := muxed(t, dir, "-f lavfi -i testsrc2=32x32:r=25:d=3 -preset ultrafast -output_ts_offset 10 @film.ts")
	const srt = "1\r\n00:00:00,500 --> 00:00:01,500\r\nCafé\r\n\r\n2\r\n00:00:02,000 --> 00:00:03,500\r\nend\r\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(srt)
	put(t, dir, "film.de.forced.srt", wide)
	put(t, dir, "film.en.sdh.vtt", "\ufeffWEBVTT\r\n\r\n"+strings.ReplaceAll(srt, ",", "."))
	put(t, dir, "film.fr.srt", strings.Replace(srt, "é", "\xe9", 1))
	put(t, dir, "other.sup", string(pgs(0, 2*time.Second)))
	const flags, cues = "--start 1 --preset ultrafast --subtitle-files auto --verify full", "|0+500 Café|1000+1000 end"
	output, _ := encode(t, film, "out.mkv", flags+" --subtitle-files "+filepath.Join(dir, "other.sup"))
	got, want := storedCues(t, output), []string{"subrip forced" + cues, "webvtt hearing_impaired" + cues, "subrip" + cues}
	if len(got) != 4 || !slices.Equal(got[:3], want) || !strings.HasPrefix(got[3], "hdmv_pgs_subtitle|0+0") {
		t.Errorf("its subtitles are %q, want %q and pictures", got, want)
	}
	if got := entries(t, output, "-select_streams s -show_entries stream_tags=language"); got != "deu eng fra" {
		t.Errorf("their languages are %s", got)
	}
	ladder, _ := encode(t, film, "out.m3u8", flags)
	if text, _ := filepath.Glob(filepath.Join(filepath.Dir(ladder), "*", "subtitles3.vtt")); len(text) != 1 ||
		!strings.Contains(string(read(t, text[0])), "00:00:00.000 --> 00:00:00.500\nCafé") {
		t.Errorf("the ladder lacks the French subtitles: %q", text)
	}
	put(t, dir, "film.it.srt", "<html>Not found</html>")
	if code, log := attempt(t, encodeArgs(film, filepath.Join(dir, "out.mp4"), flags)...); code == 0 || !strings.Contains(log, "film.it.srt holds no subtitles") {
		t.Errorf("a web page gives the status %d and %s", code, log)
	}
}
