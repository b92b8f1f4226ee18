package cue

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// script is the header of an ASS or SSA track.
type script struct {
	track  *Track
	styles map[string]look
	// softBreaks says that \n breaks a line too. Otherwise it is a space.
	softBreaks bool
}

// look is what a style or a run of override tags has set.
type look struct {
	Style
	place   int
	drawing bool
}

func readScript(header string, track *Track) script {
	s := script{track: track, styles: map[string]look{}}
	var columns []string
	legacy := false
	for line := range strings.Lines(header) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch key = strings.ToLower(key); key {
		case "[v4 styles]":
			legacy = true
		case "wrapstyle":
			s.softBreaks = strings.TrimSpace(value) == "2"
		case "format":
			columns = strings.Split(strings.ToLower(strings.ReplaceAll(value, " ", "")), ",")
		case "style":
			field := map[string]string{}
			for i, text := range strings.Split(value, ",") {
				if i < len(columns) {
					field[columns[i]] = strings.TrimSpace(text)
				}
			}
			on := func(name string) bool { return number(field[name]) != 0 }
			l := look{Style: Style{Bold: on("bold"), Italic: on("italic"), Underline: on("underline")}}
			l.place = place(number(field["alignment"]), legacy)
			l.setScriptColour(field["primarycolour"])
			s.styles[field["name"]] = l
		}
	}
	return s
}

func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text)) // players take anything else for 0 too
	return n
}

// place is a Cue's for an alignment. SSA counts 1 to 3 along the bottom, and adds 4 for the top and 8 for the middle.
func place(alignment int, legacy bool) int {
	if legacy {
		alignment = alignment&3 + map[int]int{4: 6, 8: 3}[alignment&12]
	}
	if alignment < 1 || alignment > 9 || alignment == 2 {
		return 0
	}
	return alignment
}

// setScriptColour reads a number whose lowest byte is red: hexadecimal after &H, and otherwise decimal.
func (s *Style) setScriptColour(text string) {
	digits, hexadecimal := strings.CutPrefix(strings.ToUpper(strings.Trim(text, "& ")), "H")
	if n, err := strconv.ParseInt(digits, map[bool]int{true: 16, false: 10}[hexadecimal], 64); err == nil {
		s.setColour(fmt.Sprintf("%02x%02x%02x", byte(n), byte(n>>8), byte(n>>16)))
	}
}

// scriptMarkup finds an escape, or a block of override tags and comments. A brace that is never closed is text.
var scriptMarkup = regexp.MustCompile(`\\[Nnh{}]|\{[^}]*\}`)

func (s script) readEvent(c *Cue, data []byte) {
	// The fields are its number, layer, style, speaker, three margins, effect and text.
	fields := strings.SplitN(s.track.text(c, data), ",", 9)
	var base look
	if len(fields) == 9 {
		base = s.styles[strings.TrimLeft(strings.TrimSpace(fields[2]), "*")]
	}
	now := base
	write := func(text string) {
		if !now.drawing {
			c.add(text, now.Style)
		} else if strings.TrimSpace(text) != "" {
			s.track.unread |= drawings
		}
	}
	split(fields[len(fields)-1], scriptMarkup, write, func(markup string) {
		switch {
		case markup[0] == '{':
			s.override(markup, &now, base)
		case markup == `\N`, markup == `\n` && s.softBreaks:
			write("\n")
		default:
			write(map[byte]string{'n': " ", 'h': noBreakSpace, '{': "{", '}': "}"}[markup[1]])
		}
	})
	c.Place = now.place
}

// overrideTag finds a tag's name and its argument. One in brackets may hold further tags, which it animates.
var overrideTag = regexp.MustCompile(`\\\s*(fn|r|\d?[a-z]+)(\([^)]*\)?|[^\\}]*)`)

func (s script) override(block string, now *look, base look) {
	for _, tag := range overrideTag.FindAllStringSubmatch(block, -1) {
		name, argument := tag[1], strings.TrimSpace(tag[2])
		// A comment may follow a number. A tag without one goes back to the style's.
		n := number(argument[:len(argument)-len(strings.TrimLeft(argument, "0123456789"))])
		on := func(so, usual bool) bool { return so || argument == "" && usual }
		switch name {
		case "b":
			now.Bold = on(n == 1 || n > 500, base.Bold)
		case "i":
			now.Italic = on(n == 1, base.Italic)
		case "u":
			now.Underline = on(n == 1, base.Underline)
		case "c", "1c":
			now.Colour = base.Colour
			now.setScriptColour(argument)
		case "r":
			if named, ok := s.styles[argument]; ok {
				now.Style = named.Style
			} else {
				now.Style = base.Style
			}
		case "p":
			now.drawing = n > 0
		case "an", "a":
			now.place = place(n, name == "a")
		case "pos", "move":
			s.track.unread |= positions
		case "fn", "fs":
			s.track.unread |= fonts
		default:
			s.track.unread |= otherMarkup
		}
	}
}

// split hands each match of a pattern to markup, and what lies between to plain, in their order.
func split(text string, pattern *regexp.Regexp, plain, markup func(string)) {
	from := 0
	for _, match := range pattern.FindAllStringIndex(text, -1) {
		plain(text[from:match[0]])
		markup(text[match[0]:match[1]])
		from = match[1]
	}
	plain(text[from:])
}
