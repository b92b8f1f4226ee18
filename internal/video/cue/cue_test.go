package cue

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/internal/video/media"
	"headroom/test/testenv"
)

const scriptHeader = `[Script Info]
[V4+ Styles]
Format: Name, Fontname, PrimaryColour, Bold, Italic, Alignment
Style: Default,Arial,&H00FFFFFF,0,0,2
Style: Thought,Arial,&H0000FFFF,0,-1,8
`

func one(codec, data string) Track {
	header := map[string]string{"ass": scriptHeader, "mov_text": string(TimedTextDescription())}[codec]
	return Parse(codec, []byte(header), []Packet{{Start: 10 * time.Second, Duration: time.Second, Data: []byte(data)}})
}

func TestWhatIsWordsAndWhatIsMarkup(t *testing.T) {
	const event = "0,0,Default,,0,0,0,,"
	for name, c := range map[string]struct{ codec, data, webVTT, lost string }{
		"an empty line":          {"ass", event + `up\N\Ndown`, "\nup\n\u00a0\ndown", ""},
		"commas and spaces":      {"ass", event + `a, b\nc\hd`, "\na, b c\u00a0d", ""},
		"a comment":              {"ass", event + `said{check this}`, "\nsaid", ""},
		"escaped braces":         {"ass", event + `\{set\} {open`, "\n{set} {open", ""},
		"a drawing":              {"ass", event + `{\pos(1,2)\p1}m 0 0 l 9 9{\p0}sign`, "\nsign", "positions drawings"},
		"only a drawing":         {"ass", event + `{\p2}m 0 0 l 9 9`, "", "drawings"},
		"tags that look alike":   {"ass", event + `{\pbo1\bord1\iclip(m 0 0)\t(0,9,\b1)}plain`, "\nplain", "other markup"},
		"a style":                {"ass", `0,0,Thought,,0,0,0,,hm {\i0\c&HFFFFFF&}no{\r}!`, " line:0\n<c.yellow><i>hm </i></c>no<c.yellow><i>!</i></c>", ""},
		"signs":                  {"subrip", "a < b && c --> d", "\na &lt; b &amp;&amp; c --&gt; d", ""},
		"brackets of no tag":     {"subrip", `<Ann> {laughs} C:\New\home`, "\n&lt;Ann&gt; {laughs} C:\\New\\home", ""},
		"less than":              {"subrip", "three < four, a <b and c> d", "\nthree &lt; four, a &lt;b and c&gt; d", ""},
		"HTML in SubRip":         {"subrip", `<span style="color:red">a</span><em>b</em><strong>c</strong>`, "\n<c.red>a</c><i>b</i><b>c</b>", ""},
		"WebVTT in SubRip":       {"subrip", `<v Bob>a</v> <c.yellow>b</c><00:01.000>`, "\na <c.yellow>b</c>", "other markup"},
		"escapes in SubRip":      {"subrip", `Ann:\Na\hb{c:$0000ff}c`, "\nAnn:\na\u00a0b<c.red>c</c>", ""},
		"tags of any case":       {"subrip", "<I>a</I><BR/><b>b", "\n<i>a</i>\n<b>b</b>", ""},
		"Windows' line ends":     {"subrip", "\ufeffa\r\n \r\nb\r\n\x00", "\na\n\u00a0\nb", ""},
		"a place":                {"subrip", `{\an7}{y:i}top`, " line:0 align:left\n<i>top</i>", ""},
		"fonts":                  {"subrip", `<font color=red>a<font face="X" color='#123456'>b</font>c</font>d`, "\n<c.red>a</c>b<c.red>c</c>d", "colours fonts"},
		"Latin-1":                {"subrip", "caf\xe9 \x93x\x94", "\ncafé “x”", ""},
		"entities":               {"webvtt", "&lt;i&gt; &#233; R&D &copy 1 < 2", "\n&lt;i&gt; é R&amp;D &amp;copy 1 &lt; 2", ""},
		"a voice":                {"webvtt", "<v Ann>hi</v>", "\n<v Ann>hi</v>", ""},
		"a time within the cue":  {media.MatroskaWebVTT, "a<00:00:00.500>b", "\na<00:00:08.500>b", ""},
		"timed text is all text": {"mov_text", "\x00\x0a<i>{\\b1}\\N", "\n&lt;i&gt;{\\b1}\\N", ""},
		"UTF-16":                 {"mov_text", "\x00\x04\xfe\xff\x4e\x16", "\n世", ""},
		"styles by character":    {"mov_text", "\x00\x04éab\x00\x00\x00\x16styl\x00\x01\x00\x01\x00\x02\x00\x01\x02\x10\xff\xff\xff\xff", "\né<i>a</i>b", ""},
	} {
		track, want := one(c.codec, c.data).From(2*time.Second), "WEBVTT\n"
		if c.webVTT != "" {
			want += "\n00:00:08.000 --> 00:00:09.000" + c.webVTT + "\n"
		}
		if got, lost := string(track.WebVTT()), strings.Join(track.Lost("webvtt"), " "); got != want || lost != c.lost {
			t.Errorf("%s: got %q without %q, want %q without %q", name, got, lost, want, c.lost)
		}
		if guessed := len(track.Guessed) > 0; guessed != (name == "Latin-1") {
			t.Errorf("%s: guessed at %v", name, track.Guessed)
		}
	}
}

func TestTimes(t *testing.T) {
	packet := func(start, duration int, text string) Packet {
		return Packet{Start: time.Duration(start) * time.Second, Duration: time.Duration(duration) * time.Second, Data: []byte(text)}
	}
	packets := []Packet{packet(0, 1, "gone"), packet(0, 3, "cut"), packet(6, 0, "last"), packet(4, 0, "open"), packet(0, 3, "cut")}
	for codec, want := range map[string]string{"subrip": "[0s-2s cut 3s-5s open 5s-10s last]", "ass": "[0s-2s cut]"} {
		var got []string
		for _, c := range Parse(codec, nil, packets).From(time.Second).Cues {
			got = append(got, fmt.Sprint(c.Start, "-", c.End, " ", c.Text()))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: %v, want %s", codec, got, want)
		}
	}
}

func TestMissing(t *testing.T) {
	shown := func(from, to time.Duration, text string) Cue {
		return Cue{Start: from, End: to, Spans: []Span{{Text: text}}}
	}
	for name, c := range map[string]struct {
		got     []Cue
		missing int
	}{
		"cut and stacked": {[]Cue{shown(101, 150, "a\nb"), shown(150, 199, "a\n\nb\nc")}, 0},
		"a line short":    {[]Cue{shown(100, 200, "a")}, 1},
		"late":            {[]Cue{shown(110, 200, "a\nb")}, 1},
		"ended early":     {[]Cue{shown(100, 190, "a\nb")}, 1},
		"with a gap":      {[]Cue{shown(100, 140, "a\nb"), shown(160, 200, "a\nb")}, 1},
	} {
		if got := Missing([]Cue{shown(100, 200, "a\nb")}, c.got, 5); len(got) != c.missing {
			t.Errorf("%s: %v", name, got)
		}
	}
}

var awkward = []string{
	"a", "é", "世", "😀", "7", " ", "\n", "\n\n", "<", ">", "<i>", "</font>", "<v x>", "&", "&amp;", "{", "}", `{\an8}`, "{y:i}", `\`, `\N`, "--", "-->",
	"00:00:01,000 --> 00:00:02,000", "NOTE",
}

func anyTrack(t *rapid.T) (track Track) {
	var at time.Duration
	for range rapid.IntRange(0, 6).Draw(t, "cues") {
		at += time.Duration(rapid.IntRange(0, 3).Draw(t, "pause")) * time.Second
		c := Cue{Start: at, End: at + time.Duration(rapid.IntRange(1, 4).Draw(t, "length"))*time.Second}
		for _, text := range rapid.SliceOfN(rapid.SampledFrom(awkward), 1, 8).Draw(t, "text") {
			c.add(text, rapid.SampledFrom([]Style{{}, {}, {}, {Italic: true}, {Bold: true, Colour: "ff0000"}}).Draw(t, "style"))
		}
		if c.trim() {
			track.Cues = append(track.Cues, c)
		}
	}
	return track
}

// blocks reads a file as its specification does: an empty line ends a cue, and a line with an arrow begins one.
func blocks(file []byte, arrow *regexp.Regexp) (packets []Packet) {
	open := false
	for line := range strings.Lines(string(file)) {
		if times := arrow.FindStringSubmatch(line); times != nil {
			from, _ := time.ParseDuration(times[1] + "s")
			to, _ := time.ParseDuration(times[2] + "s")
			packets, open = append(packets, Packet{Start: from, Duration: to - from}), true
		} else if open = open && strings.Trim(line, " \n") != ""; open {
			packets[len(packets)-1].Data = append(packets[len(packets)-1].Data, line...)
		}
	}
	return packets
}

func TestAnyTextComesBackFromEachFormat(t *testing.T) {
	subRipArrow := regexp.MustCompile(`^00:00:(\d\d),000 --> 00:00:(\d\d)`)
	webVTTArrow := regexp.MustCompile(`(?:00:00:(\d\d).000 )?-->(?: 00:00:(\d\d))?`)
	testenv.Check(t, func(t *rapid.T) {
		track := anyTrack(t)
		samples, err := track.TimedText()
		if err != nil {
			t.Fatal(err)
		}
		stored := map[string][]Packet{"subrip": blocks(track.SubRip(), subRipArrow), "webvtt": blocks(track.WebVTT(), webVTTArrow), "mov_text": nil}
		var at time.Duration
		for _, s := range samples {
			stored["mov_text"], at = append(stored["mov_text"], Packet{Start: at, Duration: s.Duration, Data: s.Data}), at+s.Duration
		}
		for codec, packets := range stored {
			back := Parse(codec, TimedTextDescription(), packets)
			if wrong := slices.Concat(Missing(track.Cues, back.Cues, 0), Missing(back.Cues, track.Cues, 0)); len(wrong) > 0 || back.unread != 0 {
				t.Fatalf("%s: %+v differ in\n%+v", codec, wrong, back.Cues)
			}
		}
	})
}

func TestAnyBytesAreRead(t *testing.T) {
	pieces := rapid.OneOf(rapid.SampledFrom(append(awkward, "\x00\x02", "\x00\x00\x00\x16styl", "\xff", `{\r`, `{\c&H`, ",")), rapid.String())
	testenv.Check(t, func(t *rapid.T) {
		data := []byte(strings.Join(rapid.SliceOf(pieces).Draw(t, "data"), ""))
		for _, codec := range []string{"subrip", "ass", "webvtt", media.MatroskaWebVTT, "mov_text"} {
			track := Parse(codec, data, []Packet{{Duration: time.Second, Data: data}}).From(0)
			if file := string(track.WebVTT()); strings.Count(file, "-->") != len(track.Cues) || strings.Count(file, "\n\n") != len(track.Cues) {
				t.Fatalf("%s: %q", codec, file)
			}
		}
	})
}

func TestTextTooLongForMP4IsRefused(t *testing.T) {
	if _, err := one("subrip", strings.Repeat("a", 1<<16)).TimedText(); err == nil || !strings.Contains(err.Error(), "at 10s") {
		t.Error(err)
	}
}
