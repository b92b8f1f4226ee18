package ffmpeg

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/media"
)

func (s probeStream) video() media.Video {
	v := media.Video{
		Stream: s.Index, Codec: s.Codec, Width: s.Width, Height: s.Height, PixelAspect: s.PixelAspect, PixelFormat: s.PixelFormat,
		TimeBase: s.TimeBase, FrameRate: cmp.Or(s.AverageRate, s.FrameRate), Reordered: s.Delay > 0, FieldOrder: stated(s.FieldOrder),
		Colour: media.Colour{Primaries: stated(s.Primaries), Transfer: stated(s.Transfer), Matrix: stated(s.Matrix), Range: stated(s.Range)},
		Labels: s.labels(), Captions: s.Captions == 1,
	}
	addSideData(&v, s.SideData)
	for _, data := range s.SideData {
		// The second row of the matrix says which way the coded lines follow each other, across and down.
		if m := strings.Fields(data.Matrix); len(m) == 12 {
			across, _ := strconv.Atoi(m[5])
			down, _ := strconv.Atoi(m[6])
			v.Reversed = across+down < 0
		}
		// ffmpeg turns the picture upright before any filter sees it.
		if math.Abs(math.Mod(math.Abs(data.Rotation), 180)-90) < 1 {
			v.Width, v.Height, v.Turned = v.Height, v.Width, true
			v.PixelAspect.Num, v.PixelAspect.Den = v.PixelAspect.Den, v.PixelAspect.Num
		}
	}
	return v
}

func stated(value string) string {
	if value == "unknown" || value == "reserved" {
		return ""
	}
	return value
}

type sideData struct {
	Type         string         `json:"side_data_type"`
	Rotation     float64        `json:"rotation"`
	Matrix       string         `json:"displaymatrix"`
	RedX         media.Rational `json:"red_x"`
	RedY         media.Rational `json:"red_y"`
	GreenX       media.Rational `json:"green_x"`
	GreenY       media.Rational `json:"green_y"`
	BlueX        media.Rational `json:"blue_x"`
	BlueY        media.Rational `json:"blue_y"`
	WhiteX       media.Rational `json:"white_point_x"`
	WhiteY       media.Rational `json:"white_point_y"`
	MinLuminance any            `json:"min_luminance"`
	MaxLuminance any            `json:"max_luminance"`
	DolbyProfile int            `json:"dv_profile"`
	DolbyBase    int            `json:"dv_bl_signal_compatibility_id"`
	Projection   string         `json:"projection"`
	Packing      string         `json:"type"`
	MaxContent   int            `json:"max_content"`
	MaxAverage   int            `json:"max_average"`
}

func addSideData(v *media.Video, list []sideData) {
	hdr := &v.HDR
	xy := func(x, y media.Rational) [2]float64 { return [2]float64{x.Float(), y.Float()} }
	// Other kinds of side data use the luminance keys for plain numbers.
	luminance := func(value any) float64 { return media.ParseRational(fmt.Sprint(value)).Float() }
	name := func(names *[]string, name string) {
		if !slices.Contains(*names, name) {
			*names = append(*names, name)
		}
	}
	for _, d := range list {
		switch {
		case d.Type == "Mastering display metadata" && d.RedX.Known():
			hdr.Display = &media.Display{
				Red: xy(d.RedX, d.RedY), Green: xy(d.GreenX, d.GreenY), Blue: xy(d.BlueX, d.BlueY), White: xy(d.WhiteX, d.WhiteY),
				MinLuminance: luminance(d.MinLuminance), MaxLuminance: luminance(d.MaxLuminance),
			}
		case d.Type == "Content light level metadata":
			hdr.Light = &media.Light{MaxContent: d.MaxContent, MaxAverage: d.MaxAverage}
		case strings.Contains(d.Type, "HDR10+"):
			name(&hdr.Dynamic, media.HDR10Plus)
		case strings.Contains(d.Type, "Vivid"):
			name(&hdr.Dynamic, "HDR Vivid")
		case strings.HasPrefix(d.Type, "DOVI") || strings.HasPrefix(d.Type, "Dolby Vision"):
			name(&hdr.Dynamic, media.DolbyVision)
			if strings.HasPrefix(d.Type, "DOVI") {
				hdr.Dolby.Profile, hdr.Dolby.Base = d.DolbyProfile, d.DolbyBase
			} else if d.Type == "Dolby Vision Metadata" { // which the decoder has made sense of
				hdr.Dolby.Frames = true
			}
			// Profiles 10 and 20 come both with and without a picture that stands by itself.
			if d.DolbyProfile == 5 || d.DolbyProfile >= 10 && d.DolbyBase == 0 {
				hdr.DolbyOnly = d.DolbyProfile
			}
		case strings.Contains(d.Type, "Closed Captions"):
			v.Captions = true
		case d.Type == "Frame Cropping":
			name(&v.Extras, "crop")
		}
	}
}
