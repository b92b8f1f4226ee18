package ffmpeg

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"headroom/internal/media"
)

type probeStream struct {
	Index       int               `json:"index"`
	Type        string            `json:"codec_type"`
	Codec       string            `json:"codec_name"`
	Tag         string            `json:"codec_tag_string"`
	Samples     int               `json:"nb_frames,string"`
	SampleRate  int               `json:"sample_rate,string"`
	Captions    int               `json:"closed_captions"`
	Width       int               `json:"width"`
	Height      int               `json:"height"`
	PixelAspect media.Rational    `json:"sample_aspect_ratio"`
	PixelFormat media.PixelFormat `json:"pix_fmt"`
	TimeBase    media.Rational    `json:"time_base"`
	FrameRate   media.Rational    `json:"r_frame_rate"`
	AverageRate media.Rational    `json:"avg_frame_rate"`
	Delay       int               `json:"has_b_frames"`
	FieldOrder  string            `json:"field_order"`
	Primaries   string            `json:"color_primaries"`
	Transfer    string            `json:"color_transfer"`
	Matrix      string            `json:"color_space"`
	Range       string            `json:"color_range"`
	Channels    int               `json:"channels"`
	Layout      string            `json:"channel_layout"`
	Disposition map[string]int    `json:"disposition"`
	Tags        map[string]string `json:"tags"`
	SideData    []sideData        `json:"side_data_list"`
}

func (s probeStream) kind() media.Kind {
	if s.Disposition["attached_pic"] == 1 {
		return media.CoverArt
	}
	if kind := media.Kind(s.Type); slices.Contains([]media.Kind{media.Audio, media.Subtitle, media.Attachment, media.OtherVideo}, kind) {
		return kind
	}
	if slices.Contains([]string{"tmcd", "text", "rtp "}, s.Tag) {
		return media.Derived
	}
	return media.Data
}

// known reports whether ffprobe saw enough of the stream to say what it holds.
func (s probeStream) known() bool {
	switch s.kind() {
	case media.OtherVideo:
		return s.Width > 0 && s.Height > 0 && s.PixelFormat != "" && s.TimeBase.Known()
	case media.Audio:
		return s.Channels > 0 && s.SampleRate > 0
	}
	return true
}

func (s probeStream) video() media.Video {
	v := media.Video{
		Stream: s.Index, Codec: s.Codec, Width: s.Width, Height: s.Height, PixelAspect: s.PixelAspect, PixelFormat: s.PixelFormat,
		TimeBase: s.TimeBase, FrameRate: cmp.Or(s.AverageRate, s.FrameRate), Reordered: s.Delay > 0, FieldOrder: stated(s.FieldOrder),
		Colour: media.Colour{Primaries: stated(s.Primaries), Transfer: stated(s.Transfer), Matrix: stated(s.Matrix), Range: stated(s.Range)},
		Labels: s.labels(), Captions: s.Captions == 1,
	}
	addSideData(&v, s.SideData)
	for _, data := range s.SideData {
		// ffmpeg turns the picture upright before any filter sees it.
		if math.Abs(math.Mod(math.Abs(data.Rotation), 180)-90) < 1 {
			v.Width, v.Height = v.Height, v.Width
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

// ownTags are those that describe the coded stream or its container, and would be false of another.
var ownTags = regexp.MustCompile(`(?i)^(bps|duration|number_of_\w+|_statistics_\w+|source_id|encoder|encoder_options|` +
	`vendor_id|rotate|variant_bitrate|alpha_mode|stereo_mode|major_brand|minor_version|compatible_brands|itunsmpb)(-\w+)?$`)

func (s probeStream) labels() media.Labels {
	var labels media.Labels
	for key, value := range s.Tags {
		switch strings.ToLower(key) {
		case "language":
			labels.Language = value
		case "title":
			labels.Title = value
		case "name": // an MP4's
			labels.Title = cmp.Or(labels.Title, value)
		default:
			if labels.Tags == nil {
				labels.Tags = map[string]string{}
			}
			if !ownTags.MatchString(key) {
				labels.Tags[key] = value
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Disposition)) {
		if s.Disposition[name] == 1 {
			labels.Dispositions = append(labels.Dispositions, name)
		}
	}
	return labels
}

type sideData struct {
	Type         string         `json:"side_data_type"`
	Rotation     float64        `json:"rotation"`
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
			name(&hdr.Dynamic, "HDR10+")
		case strings.Contains(d.Type, "Vivid"):
			name(&hdr.Dynamic, "HDR Vivid")
		case strings.HasPrefix(d.Type, "DOVI") || strings.HasPrefix(d.Type, "Dolby Vision"):
			name(&hdr.Dynamic, "Dolby Vision")
			// Profiles 10 and 20 come both with and without a picture that stands by itself.
			if d.DolbyProfile == 5 || d.DolbyProfile >= 10 && d.DolbyBase == 0 {
				hdr.DolbyOnly = d.DolbyProfile
			}
		case strings.Contains(d.Type, "Closed Captions"):
			v.Captions = true
		case d.Type == "Spherical Mapping" && d.Projection != "rectilinear":
			name(&v.Extras, "360° projection")
		case d.Type == "Stereo 3D" && d.Packing != "2D" && d.Packing != "unspecified":
			name(&v.Extras, "3D layout")
		case d.Type == "Frame Cropping":
			name(&v.Extras, "crop")
		}
	}
}
