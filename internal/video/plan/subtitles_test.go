package plan

import (
	"fmt"
	"regexp"
	"testing"

	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

func subtitled(t *testing.T, container string, asked recipe.Selection, tracks ...media.Track) *Plan {
	t.Helper()
	from, j := source, job("h264", recipe.Recipe{Subtitles: asked})
	j.Container, from.Format = container, "matroska,webm"
	for i, track := range tracks {
		track.Stream, track.Kind = i+1, media.Subtitle
		from.Tracks = append(from.Tracks, track)
	}
	p, err := Make(j, from, steady(25, every(25)), Shape{Workers: 1, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSubtitlesOfNoKnownLanguageAreNeverLeftOutUnasked(t *testing.T) {
	var tracks []media.Track
	for _, code := range []string{"eng", "fre", "", "und", "mul", "English"} {
		tracks = append(tracks, media.Track{Codec: "subrip", Labels: media.Labels{Language: code}})
	}
	for asked, want := range map[recipe.Selection]string{
		"": "[]", "none": "[]", "1,2": "[]", "eng": "[3 4 5 6]", "spa": "[3 4 5 6]", "eng,3,6": "[4 5]", "eng,und": "[5 6]",
	} {
		var lost []int
		for _, l := range subtitled(t, "mkv", asked, tracks...).Losses {
			lost = append(lost, l.Stream)
		}
		if fmt.Sprint(lost) != want {
			t.Errorf("--subtitles %s loses %v, want %s", asked, lost, want)
		}
	}
}

func TestSubtitlesAreLeftOutForATrueReason(t *testing.T) {
	for _, c := range []struct{ codec, container, want string }{
		{"hdmv_pgs_subtitle", "mp4", `it holds pictures.*try \.mkv$`},
		{"dvb_teletext", "mp4", `neither convert its format nor copy it$`},
		{"", "mkv", `does not know its format$`},
	} {
		p := subtitled(t, c.container, "", media.Track{Codec: c.codec})
		if len(p.Losses) != 1 || !regexp.MustCompile(c.want).MatchString(p.Losses[0].Message) {
			t.Errorf("%s in .%s: %v", c.codec, c.container, p.Losses)
		}
	}
}
