package ffmpeg

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"headroom/internal/video/media"
)

type probeStream struct {
	Index        int               `json:"index"`
	ID           string            `json:"id"`
	Type         string            `json:"codec_type"`
	Codec        string            `json:"codec_name"`
	Tag          string            `json:"codec_tag_string"`
	Bitrate      string            `json:"bit_rate"`
	Samples      int               `json:"nb_frames,string"`
	SampleRate   int               `json:"sample_rate,string"`
	SampleFormat string            `json:"sample_fmt"`
	Padding      *int              `json:"initial_padding"`
	Start        string            `json:"start_time"`
	StartPTS     int64             `json:"start_pts"`
	Ticks        int64             `json:"duration_ts"`
	Captions     int               `json:"closed_captions"`
	Width        int               `json:"width"`
	Height       int               `json:"height"`
	PixelAspect  media.Rational    `json:"sample_aspect_ratio"`
	PixelFormat  media.PixelFormat `json:"pix_fmt"`
	TimeBase     media.Rational    `json:"time_base"`
	FrameRate    media.Rational    `json:"r_frame_rate"`
	AverageRate  media.Rational    `json:"avg_frame_rate"`
	Delay        int               `json:"has_b_frames"`
	FieldOrder   string            `json:"field_order"`
	Primaries    string            `json:"color_primaries"`
	Transfer     string            `json:"color_transfer"`
	Matrix       string            `json:"color_space"`
	Range        string            `json:"color_range"`
	Channels     int               `json:"channels"`
	Layout       string            `json:"channel_layout"`
	Disposition  map[string]int    `json:"disposition"`
	Tags         map[string]string `json:"tags"`
	SideData     []sideData        `json:"side_data_list"`
}

func (s probeStream) kind() media.Kind {
	if s.Disposition["attached_pic"] == 1 {
		return media.CoverArt
	}
	if kind := media.Kind(s.Type); slices.Contains([]media.Kind{media.Audio, media.Subtitle, media.Attachment, media.OtherVideo}, kind) {
		return kind
	}
	if slices.Contains([]string{"tmcd", "text", "rtp "}, s.Tag) ||
		s.Codec == "dvd_nav_packet" || s.Codec == "epg" || s.Tag == "mp4s" && s.Samples <= 1 { // the last is a stub of MPEG-4 Systems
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
