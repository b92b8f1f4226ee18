package ffmpeg

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"headroom/internal/media"
)

// probeHeader is ffprobe's description of a file.
type probeHeader struct {
	Streams []probeStream
	Format  struct {
		Name  string `json:"format_name"`
		Start string `json:"start_time"`
	}
}

type probeStream struct {
	Index       int               `json:"index"`
	Type        string            `json:"codec_type"`
	Codec       string            `json:"codec_name"`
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

func (h probeHeader) source(tallies map[int]*tally) (media.Source, error) {
	source := media.Source{Format: h.Format.Name}
	source.Start, _ = time.ParseDuration(h.Format.Start + "s")
	switch name := h.Format.Name; {
	case slices.Contains([]string{"tty", "bin", "xbin", "adf", "idf"}, name):
		return source, errors.New("not a video: it is text")
	case name == "image2" || strings.HasSuffix(name, "_pipe"):
		return source, errors.New("not a video: it is a picture")
	case slices.Contains([]string{"hls", "dash", "concat", "imf"}, name):
		return source, errors.New("not a video: it is a list of other files; join them first with ffmpeg -c copy")
	}
	var main *probeStream
	for i, s := range h.Streams {
		if s.kind() == media.OtherVideo && tallies[s.Index] != nil && (main == nil || s.Width*s.Height > main.Width*main.Height) {
			main = &h.Streams[i]
		}
	}
	if main == nil {
		return source, errors.New("not a video: it has no video stream")
	}
	if main.Width <= 0 || main.Height <= 0 || main.PixelFormat == "" || !main.TimeBase.Known() {
		return source, fmt.Errorf("this ffmpeg cannot decode its %s video; check that it plays, or try a newer one with --ffmpeg", cmp.Or(main.Codec, "unknown"))
	}
	source.Video = main.video()
	for _, s := range h.Streams {
		if s.Index == main.Index {
			continue
		}
		track := media.Track{Stream: s.Index, Kind: s.kind(), Codec: s.Codec, Channels: s.Channels, Layout: s.Layout, Labels: s.labels()}
		if t := tallies[s.Index]; t != nil && t.end != media.NoTimestamp && s.TimeBase.Known() {
			track.Packets, track.End = t.packets, s.TimeBase.Duration(t.end)
		}
		source.Tracks = append(source.Tracks, track)
	}
	return source, nil
}

func (s probeStream) kind() media.Kind {
	if s.Disposition["attached_pic"] == 1 {
		return media.CoverArt
	}
	if kind := media.Kind(s.Type); slices.Contains([]media.Kind{media.Audio, media.Subtitle, media.Attachment, media.OtherVideo}, kind) {
		return kind
	}
	return media.Data
}

func (s probeStream) video() media.Video {
	v := media.Video{
		Stream: s.Index, Codec: s.Codec, Width: s.Width, Height: s.Height, PixelAspect: s.PixelAspect, PixelFormat: s.PixelFormat,
		TimeBase: s.TimeBase, FrameRate: cmp.Or(s.AverageRate, s.FrameRate), Reordered: s.Delay > 0, FieldOrder: stated(s.FieldOrder),
		Colour: media.Colour{Primaries: stated(s.Primaries), Transfer: stated(s.Transfer), Matrix: stated(s.Matrix), Range: stated(s.Range)},
		Labels: s.labels(),
	}
	addHDR(&v.HDR, s.SideData)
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

func (s probeStream) labels() media.Labels {
	var labels media.Labels
	for key, value := range s.Tags {
		switch strings.ToLower(key) {
		case "language":
			labels.Language = value
		case "title":
			labels.Title = value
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
	MaxContent   int            `json:"max_content"`
	MaxAverage   int            `json:"max_average"`
}

func addHDR(hdr *media.HDR, list []sideData) {
	xy := func(x, y media.Rational) [2]float64 { return [2]float64{x.Float(), y.Float()} }
	// Other kinds of side data use the luminance keys for plain numbers.
	luminance := func(value any) float64 { return media.ParseRational(fmt.Sprint(value)).Float() }
	dynamic := func(name string) {
		if !slices.Contains(hdr.Dynamic, name) {
			hdr.Dynamic = append(hdr.Dynamic, name)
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
			dynamic("HDR10+")
		case strings.HasPrefix(d.Type, "DOVI") || strings.HasPrefix(d.Type, "Dolby Vision"):
			dynamic("Dolby Vision")
		}
	}
}
