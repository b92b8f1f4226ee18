package cue

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"time"
)

var (
	// webVTTMarkup finds the tags that WebVTT has. A < that opens none is text that its writer did not escape.
	webVTTMarkup = regexp.MustCompile(`</?(?:[cibu]|ruby|rt)(?:\.[^\s<>]*)?>|</?(?:v|lang)(?:[. \t][^<>\r\n]*)?>|` + timestampTag)
	timestamp    = regexp.MustCompile(timestampTag)
	// entity is a character's name or number. HTML's rules would also take the start of "&copy" or "&notes" for one.
	entity      = regexp.MustCompile(`&#?\w+;`)
	headerBlock = regexp.MustCompile(`(?m)^(STYLE|REGION)\b`)
)

const timestampTag = `<(?:(\d{1,4}):)?(\d\d):(\d\d\.\d{3})>`

func (t *Track) readWebVTTHeader(header []byte) {
	if headerBlock.Match(header) {
		t.unread |= otherMarkup
	}
}

// readWebVTT takes the times within the text as counted from the cue's start, if they are relative.
func (t *Track) readWebVTT(c *Cue, data []byte, relative bool) {
	var now Style
	plain := func(text string) { c.add(entity.ReplaceAllStringFunc(text, html.UnescapeString), now) }
	split(t.text(c, data), webVTTMarkup, plain, func(tag string) {
		name, closes := strings.CutPrefix(strings.Trim(tag, "<>"), "/")
		name, _, classed := strings.Cut(name, ".")
		switch {
		case now.set(name, !closes):
			if classed {
				t.unread |= otherMarkup
			}
		case relative:
			c.Spans = append(c.Spans, Span{Tag: moveTimestamp(tag, c.Start)})
		default:
			c.Spans = append(c.Spans, Span{Tag: tag})
		}
	})
}

// moveTimestamp leaves any other tag as it is.
func moveTimestamp(tag string, by time.Duration) string {
	parts := timestamp.FindStringSubmatch(tag)
	if parts == nil {
		return tag
	}
	at, _ := time.ParseDuration("0" + parts[1] + "h" + parts[2] + "m" + parts[3] + "s") // the pattern admits no other
	return "<" + clock(max(0, at+by), '.') + ">"
}

var (
	webVTTEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// oneLine keeps a cue's name or settings, or the end of a tag, from being read as the start of another cue.
	oneLine = strings.NewReplacer("-->", "-- >", "\n", " ", "\r", " ")
)

// WebVTT is the track as a .vtt file.
func (t Track) WebVTT() []byte {
	file := []byte("WEBVTT\n")
	for _, c := range t.Cues {
		file = append(file, '\n')
		if id := strings.TrimSpace(c.ID); id != "" {
			file = fmt.Appendf(file, "%s\n", oneLine.Replace(id))
		}
		settings := c.Settings
		if at := c.Place - 1; at >= 0 {
			settings = []string{"", "line:50%", "line:0"}[at/3] + []string{" align:left", "", " align:right"}[at%3]
		}
		times := clock(c.Start, '.') + " --> " + clock(c.End, '.') + " " + strings.TrimSpace(oneLine.Replace(settings))
		text := strings.ReplaceAll(c.marked(webVTTEscapes.Replace, colourClass, true), "-->", "-- >")
		file = fmt.Appendf(file, "%s\n%s\n", strings.TrimSpace(times), text)
	}
	return file
}

func colourClass(colour string) (before, after string) {
	if name := colourName(colour); name != "" {
		return "<c." + name + ">", "</c>"
	}
	return "", ""
}
