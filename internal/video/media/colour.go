package media

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// Colour holds a stream's colour tags by ffmpeg's names. An empty one is not stated.
type Colour struct {
	Primaries string `json:"primaries,omitempty"`
	Transfer  string `json:"transfer,omitempty"`
	Matrix    string `json:"matrix,omitempty"`
	Range     string `json:"range,omitempty"`
}

// HighDynamicRange reports whether the transfer function is PQ or HLG.
func (c Colour) HighDynamicRange() bool {
	return c.Transfer == "smpte2084" || c.Transfer == "arib-std-b67"
}

// Assumed fills in the tags that are not stated, as players do for a picture that is coded at this size.
func (c Colour) Assumed(coded Size) Colour {
	matrix, primaries := "smpte170m", "bt709"
	switch {
	case coded.HighDefinition():
		matrix = "bt709"
	case coded.Height == 576:
		matrix, primaries = "bt470bg", "bt470bg"
	case coded.Height == 480 || coded.Height == 486:
		primaries = "smpte170m"
	}
	if c.Matrix = cmp.Or(c.Matrix, matrix); c.Matrix == "bt709" {
		primaries = "bt709"
	} else if strings.HasPrefix(c.Matrix, "bt2020") {
		primaries = "bt2020"
	}
	c.Primaries, c.Transfer = cmp.Or(c.Primaries, primaries), cmp.Or(c.Transfer, "bt709")
	return c
}

// HDR is a stream's metadata for high dynamic range.
type HDR struct {
	Display *Display `json:"display,omitempty"`
	Light   *Light   `json:"light,omitempty"`
	// Dynamic names the kinds of per-scene metadata present, such as HDR10+.
	Dynamic []string `json:"dynamic,omitempty"`
	// DolbyOnly is the Dolby Vision profile of a picture whose colours are wrong without its metadata, or 0.
	DolbyOnly int   `json:"dolby_only,omitempty"`
	Dolby     Dolby `json:"dolby,omitzero"`
}

// The kinds of dynamic metadata that can be carried into a new encoding.
const (
	HDR10Plus   = "HDR10+"
	DolbyVision = "Dolby Vision"
)

// Dolby is what a stream says of its Dolby Vision.
type Dolby struct {
	// Base is the record's word for what the picture is without the metadata: 1 for HDR10, and 4 for HLG.
	Profile int `json:"profile,omitempty"`
	Base    int `json:"base,omitempty"`
	// Frames says that the first frames have their RPUs.
	Frames bool `json:"frames,omitempty"`
}

// Margins are the widths of the black bars around a picture.
type Margins struct{ Left, Right, Top, Bottom int }

// Display is the mastering display: CIE 1931 x and y, and luminance in cd/m².
type Display struct {
	Red          [2]float64 `json:"red"`
	Green        [2]float64 `json:"green"`
	Blue         [2]float64 `json:"blue"`
	White        [2]float64 `json:"white"`
	MinLuminance float64    `json:"min_luminance"`
	MaxLuminance float64    `json:"max_luminance"`
}

// Light is the content light level in cd/m².
type Light struct {
	MaxContent int `json:"max_content"`
	MaxAverage int `json:"max_average"`
}

// PixelFormat is ffmpeg's name for a layout of pixels, such as yuv420p10le.
type PixelFormat string

var depthSuffix = regexp.MustCompile(`(?:p|gray|^ya|^xyz|^p[24]|^y2|^x2[rgb]+|f)0?(9|10|12|14|16|32)[lb]e$`)

// Depth is the number of bits in a sample.
func (f PixelFormat) Depth() int {
	if match := depthSuffix.FindStringSubmatch(string(f)); match != nil {
		depth, _ := strconv.Atoi(match[1])
		return depth
	}
	if strings.Contains(string(f), "48") || strings.Contains(string(f), "64") {
		return 16
	}
	return 8
}

// RGB reports whether the pixels are red, green and blue rather than luma and chroma.
func (f PixelFormat) RGB() bool {
	name := string(f)
	return strings.Contains(name, "rgb") || strings.Contains(name, "bgr") || strings.Contains(name, "gbr") || name == "pal8"
}

var alphaFormat = regexp.MustCompile(`^(yuva|ya|gbrap|ayuv|argb|abgr|rgba|bgra)`)

// Alpha reports whether the pixels have a transparency.
func (f PixelFormat) Alpha() bool { return alphaFormat.MatchString(string(f)) }

// Chroma is the subsampling that holds f's colour: 420, 422 or 444.
func (f PixelFormat) Chroma() int {
	switch name := string(f); {
	case f.RGB() || strings.Contains(name, "444") || strings.Contains(name, "440"):
		return 444
	case strings.Contains(name, "422"):
		return 422
	default:
		return 420
	}
}

// Bytes is about the memory that a picture of so many pixels takes.
func (f PixelFormat) Bytes(pixels int) int64 {
	halves := map[int]int64{420: 3, 422: 4, 444: 6}[f.Chroma()]
	return int64(pixels) * halves * int64((f.Depth()+7)/8) / 2
}
