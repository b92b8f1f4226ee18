// Package cue reads the packets of text subtitles, and writes them in another format. It is pure.
//
// ffmpeg converts subtitles by way of ASS, whose markup its decoders and encoders do not escape alike. Braces,
// backslashes, angle brackets and empty lines then cost words, drawings become words, and a packet that is not
// UTF-8 is skipped. Here text and markup are kept apart from the first step to the last, and ffmpeg only copies.
package cue

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"headroom/internal/video/media"
)

// Track is the cues of one stream, in the order that they start.
type Track struct {
	Cues []Cue
	// Guessed lists when, on the file's clock, each cue starts whose text is not UTF-8, and was taken for Windows-1252.
	Guessed []time.Duration
	// unread is what the stream has and a Cue has no place for.
	unread feature
}

// Cue is what is shown from one time to another.
type Cue struct {
	Start, End time.Duration
	Spans      []Span
	// Place is where on the screen, as on a numeric keypad. It is 0 for the usual place, which is 2.
	Place int
	// ID and Settings are WebVTT's.
	ID, Settings string
}

// Span is a run of text in one style, or else a tag that only WebVTT has. A newline in the text breaks the line.
type Span struct {
	Text string
	Style
	Tag string
}

// Style is what the formats have in common.
type Style struct {
	Bold, Italic, Underline bool
	// Colour is six hexadecimal digits, or empty for the player's own, which is white.
	Colour string
}

// Packet is a cue as a container stores it.
type Packet struct {
	// Duration is 0 where none is stated.
	Start, Duration time.Duration
	Data            []byte
	// ID and Settings are those of a WebVTT cue, which are stored beside its text.
	ID, Settings string
}

// longestUnstated is how long a cue stays that states no end, unless the next comes sooner.
const longestUnstated = 5 * time.Second

// Parse reads the packets of a stream that is media.Track.Worded. The header is the codec's private data.
func Parse(codec string, header []byte, packets []Packet) Track {
	var t Track
	read, scripted := t.readSubRip, codec == "ass" || codec == "ssa"
	switch {
	case scripted:
		text, _ := decode(header)
		read = readScript(text, &t).readEvent
	case codec == "mov_text":
		read = func(c *Cue, data []byte) { t.readTimedText(c, header, data) }
	case codec == "webvtt" || codec == media.MatroskaWebVTT:
		read = func(c *Cue, data []byte) { t.readWebVTT(c, data, codec == media.MatroskaWebVTT) }
		t.readWebVTTHeader(header)
	}
	packets = slices.SortedStableFunc(slices.Values(packets), func(a, b Packet) int { return cmp.Compare(a.Start, b.Start) })
	for i, p := range packets {
		c := Cue{Start: p.Start, End: p.Start + p.Duration, ID: p.ID, Settings: p.Settings}
		if p.Duration <= 0 && scripted { // which is how a script keeps a line that is never shown
			continue
		} else if p.Duration <= 0 {
			c.End = c.Start + longestUnstated
			if next := slices.IndexFunc(packets[i:], func(o Packet) bool { return o.Start > p.Start }); next > 0 {
				c.End = min(c.End, packets[i+next].Start)
			}
		}
		if read(&c, p.Data); c.trim() && !t.repeats(c) {
			t.Cues = append(t.Cues, c)
		}
	}
	return t
}

// repeats reports whether the same words are already shown for the same time. A script draws an outline or a glow so.
func (t *Track) repeats(c Cue) bool {
	for _, o := range slices.Backward(t.Cues) {
		if o.Start != c.Start {
			break
		} else if o.End == c.End && o.Text() == c.Text() {
			return true
		}
	}
	return false
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "", "\ufeff", "")

// decode reports whether it had to guess. The containers all prescribe UTF-8, and so name no other encoding.
func decode(data []byte) (text string, guessed bool) {
	if guessed = !utf8.Valid(data); guessed {
		data, _ = charmap.Windows1252.NewDecoder().Bytes(data) // every byte has a character
	}
	return string(data), guessed
}

func (t *Track) text(c *Cue, data []byte) string {
	text, guessed := decode(data)
	if guessed {
		t.Guessed = append(t.Guessed, c.Start)
	}
	return text
}

func (c *Cue) add(text string, style Style) {
	if last := len(c.Spans) - 1; last >= 0 && c.Spans[last].Tag == "" && c.Spans[last].Style == style {
		c.Spans[last].Text += text
	} else if text != "" {
		c.Spans = append(c.Spans, Span{Text: text, Style: style})
	}
}

// trim takes the white space from both ends, and reports whether any text is left.
func (c *Cue) trim() bool {
	begun, ended := false, false
	for i := range c.Spans {
		s := &c.Spans[i]
		if s.Text = lineEnds.Replace(s.Text); !begun {
			s.Text = strings.TrimLeft(s.Text, " \t\n")
		}
		begun = begun || s.Text != ""
	}
	for i := len(c.Spans) - 1; i >= 0 && !ended; i-- {
		c.Spans[i].Text = strings.TrimRight(c.Spans[i].Text, " \t\n")
		ended = c.Spans[i].Text != ""
	}
	c.Spans = slices.DeleteFunc(c.Spans, func(s Span) bool { return s.Text == "" && s.Tag == "" })
	return len(c.Lines()) > 0
}

// Text is the cue without its markup.
func (c Cue) Text() string {
	var text strings.Builder
	for _, s := range c.Spans {
		text.WriteString(s.Text)
	}
	return text.String()
}

// Lines are the lines that have words, with one space between those.
func (c Cue) Lines() (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(c.Text(), joiner, "")) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

// Within keeps the cues that are shown between two times, cut to those.
func (t Track) Within(from, to time.Duration) Track {
	t.Cues = slices.DeleteFunc(slices.Clone(t.Cues), func(c Cue) bool { return c.End <= from || c.Start >= to })
	t.Guessed = slices.DeleteFunc(slices.Clone(t.Guessed), func(at time.Duration) bool {
		return !slices.ContainsFunc(t.Cues, func(c Cue) bool { return c.Start == at })
	})
	for i, c := range t.Cues {
		t.Cues[i].Start, t.Cues[i].End = max(c.Start, from), min(c.End, to)
	}
	return t
}

// From counts the times from an origin, in the milliseconds that all formats have. What comes before it is cut off.
func (t Track) From(origin time.Duration) Track {
	moved := t
	moved.Cues = nil
	for _, c := range t.Cues {
		if c.End <= origin {
			continue
		}
		c.Start = max(0, c.Start-origin).Round(time.Millisecond)
		c.End = max(c.Start+time.Millisecond, (c.End - origin).Round(time.Millisecond))
		c.Spans = slices.Clone(c.Spans)
		for i := range c.Spans {
			c.Spans[i].Tag = moveTimestamp(c.Spans[i].Tag, -origin)
		}
		moved.Cues = append(moved.Cues, c)
	}
	return moved
}
