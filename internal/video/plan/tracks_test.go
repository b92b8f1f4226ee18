package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// sound is a track of eight seconds that is written as "eng 6 default The title".
func sound(words string) media.Track {
	fields := append(strings.SplitN(words, " ", 4), "", "")
	t := media.Track{Kind: media.Audio, Codec: "ac3", Channels: int(fields[1][0] - '0'), SampleRate: 48000, Packets: 250, Bytes: 448_000, End: 8 * time.Second}
	t.Layout = map[int]string{1: "mono", 2: "stereo", 6: "5.1(side)"}[t.Channels]
	t.Labels = media.Labels{Language: fields[0], Dispositions: strings.Fields(strings.Trim(fields[2], "-")), Title: fields[3]}
	return t
}

func planTracks(t *testing.T, container string, r recipe.Recipe, tracks ...media.Track) *Plan {
	t.Helper()
	with, j := source, job("h264", r)
	for i, track := range tracks {
		track.Stream = i + 1
		with.Tracks = append(with.Tracks, track)
	}
	with.Format, j.Container = "mov,mp4", container
	p, err := Make(j, with, steady(250, every(25)), Shape{Workers: 1, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWhichAudioIsKeptAndAdded(t *testing.T) {
	prefer, stereo := recipe.Audio{Prefer: "eng,fra"}, recipe.Audio{Stereo: true}
	for name, c := range map[string]struct {
		asked      recipe.Audio
		have, want string
	}{
		"the first language":       {prefer, "deu 2 default|fre 2|en 2|eng 2 comment", "3 default|4 comment"},
		"the second":               {prefer, "deu 2 default|fre 2", "2 default"},
		"not for a commentary":     {prefer, "eng 2 - Director's commentary|fre 2", "2 default"},
		"the original":             {prefer, "deu 2 default|jpn 2 original", "2 original default"},
		"else the default":         {prefer, "deu 2|jpn 2 default", "2 default"},
		"else the first main":      {prefer, "deu 2 comment|jpn 2|kor 2", "2 default"},
		"every channel of a mix":   {prefer, "und 1|und 1", "1 default|2"},
		"stereo beside":            {stereo, "eng 6 default AC-3 5.1|fre 6", "1 default AC-3 5.1|1 aac AAC Stereo|2|2 aac Stereo"},
		"unless it is there":       {stereo, "eng 6|en 2", "1|2"},
		"a commentary is not that": {stereo, "eng 6 - Film|eng 2 comment", "1 Film|1 aac Film (stereo)|2 comment"},
		"one for a language":       {stereo, "eng 6|eng 6", "1|1 aac Stereo|2"},
		"loudness keeps the codec": {recipe.Audio{Loudness: new(-16.0)}, "eng 2", "1 ac3 448000"},
	} {
		var tracks []media.Track
		for words := range strings.SplitSeq(c.have, "|") {
			tracks = append(tracks, sound(words))
		}
		p, got := planTracks(t, "mkv", recipe.Recipe{Audio: c.asked}, tracks...), []string{}
		for _, track := range p.Tracks {
			text := fmt.Sprintln(track.Stream, strings.Join(track.Labels.Dispositions, " "), track.Convert, track.Labels.Title)
			if p.Levels(track) {
				text += fmt.Sprint(track.Bitrate)
			}
			got = append(got, strings.Join(strings.Fields(text), " "))
		}
		if strings.Join(got, "|") != c.want || len(p.Losses) > 0 {
			t.Errorf("%s: got %q and the losses %v, want %q", name, got, p.Losses, c.want)
		}
	}
}

func TestATrimCountsOnlyItsRangeAndLosesOnlyData(t *testing.T) {
	ended, data := sound("fre 2"), media.Track{Kind: media.Data, Codec: "bin_data", Packets: 8, End: 8 * time.Second}
	ended.End = time.Second
	p := planTracks(t, "mp4", recipe.Recipe{Start: 2 * time.Second, Duration: 2 * time.Second}, sound("eng 6"), ended, data)
	if bytes := p.TrackBytes(func(Track) bool { return true }); len(p.Tracks) != 1 || !p.Tracks[0].Cut || bytes < 110_000 || bytes > 114_000 {
		t.Errorf("it keeps %d bytes in %+v, want a copy of a quarter of 448000", bytes, p.Tracks)
	}
	if container, _ := recipe.FindContainer("mp4"); len(p.Losses) != 1 || p.Losses[0].Stream != 3 || len(p.Verbatim(container)) > 0 {
		t.Errorf("its losses are %v, want the data track alone", p.Losses)
	}
}

func TestASubtitleFileIsLabelledByItsName(t *testing.T) {
	for name, want := range map[string]string{
		"Dr.No.srt":                  " [] ",
		"dr.no.EN.SRT":               "eng [] ",
		"Dr.No.ger.forced.ass":       "deu [forced] ",
		"Dr.No.hi.srt":               "hin [] ",
		"Dr.No.hi.English.srt":       "eng [hearing_impaired] ",
		"Dr.No.sdh.cc.vtt":           " [hearing_impaired] ",
		"Dr.No.pt-BR.sup":            "por [] Brazilian Portuguese",
		"Dr.No.Français.default.ssa": "fra [default] ",
		"Dr.No.en.Fan.new.srt":       "eng [] Fan new",
		"2_English (SDH).srt":        "eng [hearing_impaired] ",
		"It.Is.The.Man.srt":          " [] ",
	} {
		track, err := SubtitleFile(name, "Dr.No.mkv")
		if got := fmt.Sprint(track.Labels.Language, " ", track.Labels.Dispositions, " ", track.Labels.Title); err != nil || got != want {
			t.Errorf("%s gives %q (%v), want %q", name, got, err, want)
		}
	}
	if _, err := SubtitleFile("film.txt", "film.mkv"); err == nil {
		t.Error("a .txt is taken for subtitles")
	}
}
