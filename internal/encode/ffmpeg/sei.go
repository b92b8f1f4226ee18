package ffmpeg

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"headroom/internal/video/codec"
	"headroom/internal/video/media"
)

// tracedField is a line of the trace_headers filter: a syntax element's name, its bits, and its value.
var tracedField = regexp.MustCompile(`(\S+) +[01]+ = (\d+)$`)

// readH264HDR adds the HDR10 metadata in the SEI messages of H.264, which ffmpeg's decoder reports only from 6.1 on.
func (t Tool) readH264HDR(ctx context.Context, path string, video *media.Video) error {
	hdr := &video.HDR
	if video.Codec != codec.H264.Name || !video.Colour.HighDynamicRange() || hdr.Display != nil && hdr.Light != nil {
		return nil
	}
	fields := map[string]float64{}
	// A copy starts at the first keyframe, which has the messages if any frame does.
	err := t.ffmpeg([]string{"-hide_banner", "-nostdin", "-nostats", "-v", "info"}, sourceInput(path),
		[]string{"-map", "0:" + strconv.Itoa(video.Stream), "-c", "copy", "-bsf:v", "trace_headers", "-frames:v", "1", "-f", "null", "-"},
	).lines(ctx, Anywhere, func(line string) (bool, error) {
		traced := strings.HasPrefix(line, "[trace_headers ")
		if match := tracedField.FindStringSubmatch(line); traced && match != nil {
			fields[match[1]], _ = strconv.ParseFloat(match[2], 64)
		}
		return traced, nil
	})
	// The filter gives up on headers that the decoder forgives. What it read until then stands.
	if failure := new(Error); err != nil && (!errors.As(err, &failure) || failure.Cause != Declined) {
		return err
	}
	// H.264 counts chromaticity in steps of 0.00002, luminance in 0.0001 cd/m², and lists green, blue, red.
	xy := func(name, index string) [2]float64 {
		return [2]float64{fields[name+"_x"+index] / 50000, fields[name+"_y"+index] / 50000}
	}
	if most, found := fields["max_display_mastering_luminance"]; found {
		hdr.Display = &media.Display{
			Green: xy("display_primaries", "[0]"), Blue: xy("display_primaries", "[1]"), Red: xy("display_primaries", "[2]"),
			White: xy("white_point", ""), MinLuminance: fields["min_display_mastering_luminance"] / 10000, MaxLuminance: most / 10000,
		}
	}
	if most, found := fields["max_content_light_level"]; found {
		hdr.Light = &media.Light{MaxContent: int(most), MaxAverage: int(fields["max_pic_average_light_level"])}
	}
	return nil
}
