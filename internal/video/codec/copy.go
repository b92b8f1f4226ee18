package codec

import "regexp"

// Copy stands in the place of a codec where no frame is encoded. Its trial shows only which ffmpeg there is.
var Copy = &Codec{
	Name: "copy", Encoder: "rawvideo", Presets: []string{""}, Version: regexp.MustCompile(`libavformat +(\d+)`),
	keyint: func(float64) int { return 1 }, args: func(Settings) []string { return nil },
}
