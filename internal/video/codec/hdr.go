package codec

import (
	"fmt"
	"math"
	"strconv"

	"headroom/internal/video/media"
)

// hdrParams spells HDR10 metadata as encoder parameters, since ffmpeg 5.1 forwards none itself.
// The encoders share one syntax, and differ in the keys and in the units of chromaticity and luminance.
func hdrParams(hdr media.HDR, displayKey, lightKey string, chromaticity, luminance float64) string {
	pair := func(a, b, unit float64) string {
		text := func(v float64) string {
			if unit > 1 {
				return strconv.Itoa(int(math.Round(v * unit)))
			}
			return strconv.FormatFloat(v, 'f', 5, 64)
		}
		return "(" + text(a) + "," + text(b) + ")"
	}
	point := func(xy [2]float64) string { return pair(xy[0], xy[1], chromaticity) }
	var display, light string
	if d := hdr.Display; d != nil {
		display = displayKey + "=G" + point(d.Green) + "B" + point(d.Blue) + "R" + point(d.Red) +
			"WP" + point(d.White) + "L" + pair(d.MaxLuminance, d.MinLuminance, luminance)
	}
	if l := hdr.Light; l != nil {
		light = fmt.Sprintf("%s=%d,%d", lightKey, l.MaxContent, l.MaxAverage)
	}
	return params(display, light)
}
