package inventory

import (
	"slices"
	"strings"

	"headroom/internal/video/loss"
)

// harmlessSideData is applied to the picture, checked by package verify, read again from the bitstream, or about the old encoding.
var harmlessSideData = []string{
	"Display Matrix", "Mastering display metadata", "Content light level metadata", "Ambient viewing environment",
	"CPB properties", "Audio Service Type", "Replay Gain", "Palette", "Skip Samples", "New Extradata",
}

// AddSideData takes one of a stream's, by ffprobe's name for its type. The variant is a projection's or a 3D layout's own.
func (s *Inventory) AddSideData(stream int, name, variant string) {
	item := Item{Kind: loss.Unknown, Stream: stream, Name: "side data " + quoted(name), Form: sideData + variant, Route: Joined}
	s.rotated = s.rotated || stream == s.Video && name == "Display Matrix"
	switch {
	case slices.Contains(harmlessSideData, name) || slices.Contains([]string{"rectilinear", "2D", "unspecified"}, variant):
		return
	case strings.HasPrefix(name, "DOVI"):
		item.Kind, item.Name = loss.HDR, dolbyVision
	case name == "Spherical Mapping":
		item.Kind, item.Name = loss.Projection, spherical
	case name == "Stereo 3D":
		item.Kind, item.Name = loss.Projection, stereo
	case name == "Frame Cropping":
		item.Kind, item.Name = loss.Projection, crop
	case name == "ICC Profile":
		item.Kind, item.Name = loss.Metadata, iccProfile
	}
	// Chunks have no place for a video's, but an MP4 has its projection in boxes.
	if stream == s.Video {
		item.Route = Nowhere
		if strings.HasPrefix(s.Format, "mov") && (item.Name == spherical || item.Name == stereo) {
			item.Route = Boxes
		}
	}
	s.add(item)
}
