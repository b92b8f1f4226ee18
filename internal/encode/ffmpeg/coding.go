package ffmpeg

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"headroom/internal/video/media"
)

// No expression of a filter can read a frame's colour tags. Only showinfo tells them, at a level of the log that
// would bury the decoder's complaints. So that goes to a report of its own, beside the checksums.
func reportPath(sums string) string { return absolute(sums) + ".log" }

var reportEscape = strings.NewReplacer(`\`, `\\`, `'`, `\'`, `:`, `\:`, `%`, `%%`).Replace

// reporting makes a command that writes checksums write the report too.
func reporting(c Command, sums string) Command {
	if sums != "" {
		c.Env = append(c.Env[:len(c.Env):len(c.Env)], "FFREPORT=file="+reportEscape(reportPath(sums))+":level=32")
	}
	return c
}

var shownTag = regexp.MustCompile(` (fmt|color_range|color_space|color_primaries|color_trc):([\w-]+)`)

// Recoded reports whether the command that wrote the checksums at a path met a frame with other colour tags,
// or another pixel format, than the plan expects. It removes the report.
func (j Job) Recoded(sums string) (bool, error) {
	file, err := os.Open(reportPath(sums))
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil // ffmpeg writes none at a path of over about 1000 bytes, so only a survey can tell
	} else if err != nil {
		return false, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	video, lines := j.Plan.Source.Video, bufio.NewScanner(file)
	expected := video.Coding()
	// A line holds all of a frame's SEI.
	for lines.Buffer(nil, 1<<28); lines.Scan(); {
		if !strings.Contains(lines.Text(), "Parsed_showinfo") {
			continue
		}
		tags := map[string]string{}
		for _, match := range shownTag.FindAllStringSubmatch(lines.Text(), -1) {
			tags[match[1]] = stated(match[2])
		}
		seen := media.Coding{PixelFormat: media.PixelFormat(tags["fmt"]), Colour: media.Colour{
			Primaries: tags["color_primaries"], Transfer: tags["color_trc"], Matrix: tags["color_space"], Range: tags["color_range"],
		}}
		if video.Turned && video.PixelFormat.Chroma() == 422 { // which ffmpeg converts in order to turn it
			seen.PixelFormat = ""
		}
		if seen.Differs(expected) {
			return true, nil
		}
	}
	return false, lines.Err()
}
