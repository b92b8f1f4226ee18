package cue

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const (
	// noBreakSpace stands in an empty line, which would end the cue.
	noBreakSpace = "\u00a0"
	// joiner is not shown. SubRip has no escapes, so it goes into text that would be read as markup.
	joiner = "\u2060"
	// htmlTags are those that may have no attribute.
	htmlTags = `em|strong|span|div|p|c|ruby|r[tpb]|su[bp]|small|big|strike|del|ins|mark|cite|code|tt|q|center|h[1-6]`
)

var (
	// subRipMarkup finds the tags that SubRip has, and those of HTML, WebVTT, ASS and MicroDVD that get into it.
	// All else is text, such as <Ann>. A Windows path is found only so that its backslashes are no escapes.
	// One of a single part counts only on the usual drives, since A: and Q: are more often speakers.
	subRipMarkup = regexp.MustCompile(`(?i:<\s*/?\s*(?:[bius]|br\s*/?|font(?:\s[^<>]*)?)\s*>|` +
		`</\w+>|<(?:` + htmlTags + `)\s*/?>|<[a-z]\w*\s+[\w-]+\s*=[^<>]*>|<(?:v|lang|[cbiuv]\.[\w.-]+)(?:\s[^<>]*)?>|<[\d:]+:\d\d\.\d{3}>|` +
		`\{\\[^{}]*\}|\{y:[bius, ]+\}|\{c:\$?[0-9a-f]{6}\}|\{[fhops]:[^\s{}][^{}]*\})|\b[A-Z]:\\[^\s\\<{]+\\[^\s<{]*|` +
		`\b[C-H]:\\[^\s<{]+|\\[Nnh]`)
	cssColour     = regexp.MustCompile(`^span\s+style\s*=\s*["']\s*color\s*:\s*(#?\w+)[\s;]*["']$`)
	fontAttribute = regexp.MustCompile(`(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*))`)
	tagName       = regexp.MustCompile(`^\w+`)
	sixDigits     = regexp.MustCompile(`^[0-9a-f]{6}$`)
)

func (t *Track) readSubRip(c *Cue, data []byte) {
	var now look
	var outer []string // the colours around each open font tag
	split(t.text(c, data), subRipMarkup, func(text string) { c.add(text, now.Style) }, func(markup string) {
		tag, closes := strings.CutPrefix(strings.ToLower(strings.Trim(markup, "<> \t\r\n")), "/")
		tag = strings.TrimSpace(tag)
		switch name := tagName.FindString(tag); {
		case markup == `\N`, markup == `\n`, name == "br":
			c.add("\n", now.Style)
		case markup == `\h`:
			c.add(noBreakSpace, now.Style)
		case markup[0] != '<' && markup[0] != '{':
			c.add(markup, now.Style)
		case strings.HasPrefix(tag, `{\`):
			script{track: t}.override(markup, &now, look{})
		case strings.HasPrefix(tag, "{y:"):
			for _, letter := range tag[3:] {
				now.set(string(letter), true)
			}
		case strings.HasPrefix(tag, "{c:"): // blue comes first
			digits := tag[len(tag)-7:]
			now.setColour(digits[4:6] + digits[2:4] + digits[:2])
		case name != "font" && name != "span" && name != "c":
			if !now.set(cmp.Or(map[string]string{"em": "i", "strong": "b"}[name], name), !closes) {
				t.unread |= otherMarkup
			}
		case !closes:
			outer = append(outer, now.Colour)
			if css := cssColour.FindStringSubmatch(tag); css != nil {
				tag = "color=" + css[1]
			} else if class, ok := strings.CutPrefix(tag, "c."); ok {
				tag = "color=" + class
			}
			t.readFont(tag, &now.Style)
		case len(outer) > 0:
			now.Colour, outer = outer[len(outer)-1], outer[:len(outer)-1]
		}
	})
	c.Place = now.place
}

// set reports whether a tag is one of b, i and u.
func (s *Style) set(tag string, on bool) bool {
	flag := map[string]*bool{"b": &s.Bold, "i": &s.Italic, "u": &s.Underline}[tag]
	if flag != nil {
		*flag = on
	}
	return flag != nil
}

func (t *Track) readFont(tag string, style *Style) {
	for _, attribute := range fontAttribute.FindAllStringSubmatch(tag, -1) {
		switch value := strings.TrimPrefix(strings.Join(attribute[2:], ""), "#"); {
		case attribute[1] != "color":
			t.unread |= fonts
		case namedColours[value] != "":
			style.setColour(namedColours[value])
		case sixDigits.MatchString(value):
			style.setColour(value)
		default:
			t.unread |= colours
		}
	}
}

// likeSubRip finds where text starts to look like a tag, an escape or the arrow between two times, to any player.
var likeSubRip = regexp.MustCompile(`<[\w/][^<>]*>|(?i:<\s[\s/]*(?:[bius]|br|font)\b[^<>]*>)|\{(?:\\|\w:)|\\[Nnh{}]|\d\s*-->\s*\d`)

// SubRip is the track as an .srt file.
func (t Track) SubRip() (file []byte) {
	escape := func(text string) string {
		for likeSubRip.MatchString(text) {
			text = likeSubRip.ReplaceAllStringFunc(text, func(like string) string { return like[:1] + joiner + like[1:] })
		}
		return text
	}
	for i, c := range t.Cues {
		text := c.marked(escape, func(colour string) (string, string) { return `<font color="#` + colour + `">`, "</font>" }, false)
		if c.Place != 0 {
			text = fmt.Sprintf(`{\an%d}%s`, c.Place, text)
		}
		file = fmt.Appendf(file, "%d\n%s --> %s\n%s\n\n", i+1, clock(c.Start, ','), clock(c.End, ','), text)
	}
	return file
}

var emptyLine = regexp.MustCompile(`(?m)^[ \t]*$`)

// marked is a cue's text in the tags that SubRip and WebVTT share. Each span closes its own, so they always nest.
func (c Cue) marked(escape func(string) string, colour func(string) (before, after string), ownTags bool) string {
	var all strings.Builder
	for _, s := range c.Spans {
		if ownTags {
			all.WriteString(s.Tag)
		}
		text := escape(s.Text)
		for i, on := range []bool{s.Underline, s.Italic, s.Bold} {
			if on {
				text = fmt.Sprintf("<%c>%s</%[1]c>", "uib"[i], text)
			}
		}
		if s.Colour != "" {
			before, after := colour(s.Colour)
			text = before + text + after
		}
		all.WriteString(text)
	}
	return emptyLine.ReplaceAllString(all.String(), noBreakSpace)
}

func clock(at time.Duration, point rune) string {
	ms := at.Round(time.Millisecond).Milliseconds()
	return fmt.Sprintf("%02d:%02d:%02d%c%03d", ms/3_600_000, ms/60_000%60, ms/1000%60, point, ms%1000)
}
