package cue

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// This is 3GPP timed text (TS 26.245), which ffmpeg calls mov_text. A sample is the length of its text, the text,
// and boxes that modify it. A style record has a range of characters, a font, flags, a size and a colour.
const (
	recordBytes = 12
	// usualRecord is where the sample description has the style of all other text.
	usualRecord = 18

	boldFlag, italicFlag, underlineFlag = 1, 2, 4
)

var be = binary.BigEndian

func (t *Track) readTimedText(c *Cue, description, sample []byte) {
	if len(sample) < 2 {
		return
	}
	end := min(len(sample), 2+int(be.Uint16(sample)))
	data, boxes := sample[2:end], sample[end:]
	if bytes.HasPrefix(data, []byte{0xfe, 0xff}) || bytes.HasPrefix(data, []byte{0xff, 0xfe}) {
		data, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Bytes(data) // it marks what it cannot read
	}
	text, usual := []rune(t.text(c, data)), record(0, 0, Style{})
	// QuickTime's older text has another description, which does not end in a table of fonts.
	if at := usualRecord + recordBytes; len(description) >= at+8 && string(description[at+4:at+8]) == "ftab" {
		usual = description[usualRecord:at]
	}
	done := 0
	for len(boxes) >= 8 && be.Uint32(boxes) >= 8 && int64(be.Uint32(boxes)) <= int64(len(boxes)) {
		name, contents := string(boxes[4:8]), boxes[8:be.Uint32(boxes)]
		switch boxes = boxes[8+len(contents):]; name {
		case "styl":
			for at := 2; at+recordBytes <= len(contents); at += recordBytes {
				r := contents[at : at+recordBytes]
				from := min(max(done, int(be.Uint16(r))), len(text))
				c.add(string(text[done:from]), recordStyle(usual))
				done = min(max(from, int(be.Uint16(r[2:]))), len(text))
				c.add(string(text[from:done]), recordStyle(r))
				if be.Uint16(r[4:]) != be.Uint16(usual[4:]) || r[7] != usual[7] {
					t.unread |= fonts
				}
			}
		case "tbox":
			t.unread |= positions
		case "encd", "twrp": // the encoding, and whether long lines wrap
		default:
			t.unread |= otherMarkup
		}
	}
	c.add(string(text[done:]), recordStyle(usual))
}

func recordStyle(r []byte) Style {
	s := Style{Bold: r[6]&boldFlag != 0, Italic: r[6]&italicFlag != 0, Underline: r[6]&underlineFlag != 0}
	if alpha := r[11]; alpha > 0 { // some writers leave the whole record zero
		s.setColour(hex.EncodeToString(r[8:11]))
	}
	return s
}

func record(from, to int, s Style) []byte {
	const font, size, opaque = 1, 16, 0xff
	var flags byte
	for flag, on := range map[byte]bool{boldFlag: s.Bold, italicFlag: s.Italic, underlineFlag: s.Underline} {
		if on {
			flags |= flag
		}
	}
	colour, _ := hex.DecodeString(s.Colour + namedColours["white"])
	r := be.AppendUint16(be.AppendUint16(nil, uint16(from)), uint16(to))
	return append(r, 0, font, flags, size, colour[0], colour[1], colour[2], opaque)
}

// Sample is a sample of timed text. Each starts where the one before ends, and the first at zero.
type Sample struct {
	Duration time.Duration
	Data     []byte
}

// TimedTextDescription is what follows the common fields of a tx3g sample description: white text at the bottom centre.
func TimedTextDescription() []byte {
	const centre, bottom = 1, 0xff
	head := make([]byte, usualRecord)
	head[4], head[5] = centre, bottom
	return slices.Concat(head, record(0, 0, Style{}), []byte("\x00\x00\x00\x12ftab\x00\x01\x00\x01\x05Arial"))
}

// TimedText is the track as samples, of which only one is shown at a time. So a new one begins wherever a cue
// starts or ends, and has the lines of all that are shown, the earliest on top. The times must count From zero.
func (t Track) TimedText() (samples []Sample, _ error) {
	cuts := []time.Duration{0}
	for _, c := range t.Cues {
		cuts = append(cuts, c.Start, c.End)
	}
	if len(t.Cues) == 0 { // ffmpeg leaves out a track that has no sample
		cuts = append(cuts, time.Millisecond)
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	var shown []Cue
	waiting := t.Cues
	for i, at := range cuts[:len(cuts)-1] {
		shown = slices.DeleteFunc(shown, func(c Cue) bool { return c.End <= at })
		for ; len(waiting) > 0 && waiting[0].Start <= at; waiting = waiting[1:] {
			shown = append(shown, waiting[0])
		}
		data, fits := timedTextSample(shown)
		if !fits {
			return nil, fmt.Errorf("at %s it shows more than the %d bytes of text that mov_text has room for", at, math.MaxUint16)
		}
		samples = append(samples, Sample{cuts[i+1] - at, data})
	}
	return samples, nil
}

func timedTextSample(shown []Cue) (sample []byte, fits bool) {
	var text, records []byte
	characters := 0
	for i, c := range shown {
		if i > 0 {
			text, characters = append(text, '\n'), characters+1
		}
		for _, s := range c.Spans {
			from := characters
			if text, characters = append(text, s.Text...), from+utf8.RuneCountInString(s.Text); s.Style != (Style{}) {
				records = append(records, record(from, characters, s.Style)...)
			}
		}
	}
	sample = append(be.AppendUint16(nil, uint16(len(text))), text...)
	if len(records) > 0 {
		sample = append(be.AppendUint32(sample, uint32(10+len(records))), "styl"...)
		sample = append(be.AppendUint16(sample, uint16(len(records)/recordBytes)), records...)
	}
	return sample, len(text) <= math.MaxUint16
}
