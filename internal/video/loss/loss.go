// Package loss names what a source holds and its output does not. An ordinary encode warns of each loss,
// and --replace keeps the source unless the user has accepted its kind.
package loss

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"headroom/internal/text/diag"
	"headroom/internal/video/media"
)

// Kind is a class of losses that a user can accept as a whole. Users type the values.
type Kind string

// The kinds of loss.
const (
	// Video is a further video track, view or layer, or a picture that changes size midway.
	Video Kind = "video"
	Alpha Kind = "alpha"
	// Depth is bits a sample, and Chroma the resolution of the colour.
	Depth  Kind = "depth"
	Chroma Kind = "chroma"
	// Codec is a trade for an older video codec.
	Codec       Kind = "codec"
	Interlacing Kind = "interlacing"
	HDR         Kind = "hdr"
	// Projection is how the picture is to be shown: in 360°, in 3D, or cropped.
	Projection Kind = "projection"
	Captions   Kind = "captions"
	// Audio is a track that is left out, or encoded again. Channels is their number or their layout.
	Audio       Kind = "audio"
	Channels    Kind = "channels"
	Subtitles   Kind = "subtitles"
	Chapters    Kind = "chapters"
	Attachments Kind = "attachments"
	// Data is a data track, such as a camera's telemetry.
	Data     Kind = "data"
	Metadata Kind = "metadata"
	// Damage is the part of a source that cannot be read.
	Damage Kind = "damage"
	// Unknown is whatever Headroom does not understand.
	Unknown Kind = "unknown"
)

// Kinds lists them all.
var Kinds = []Kind{
	Video, Alpha, Depth, Chroma, Codec, Interlacing, HDR, Projection, Captions,
	Audio, Channels, Subtitles, Chapters, Attachments, Data, Metadata, Damage, Unknown,
}

// OfTrack is the kind of loss that leaving out a track is.
func OfTrack(kind media.Kind) Kind {
	return cmp.Or(map[media.Kind]Kind{
		media.Audio: Audio, media.Subtitle: Subtitles, media.Attachment: Attachments,
		media.CoverArt: Attachments, media.OtherVideo: Video, media.Data: Data,
	}[kind], Unknown)
}

// WholeFile is the Stream of a loss that belongs to none.
const WholeFile = -1

// Loss is one thing that the output lacks, and that the user did not ask to leave out.
type Loss struct {
	Kind Kind `json:"kind"`
	// Stream is the number that the user knows the source's stream by, or WholeFile.
	Stream  int    `json:"stream"`
	Message string `json:"message"`
}

// New formats a loss's message.
func New(kind Kind, stream int, format string, args ...any) Loss {
	return Loss{kind, stream, fmt.Sprintf(format, args...)}
}

// Code is that of the note which tells of a loss of this kind.
func (k Kind) Code() diag.Code { return diag.Code("loss-" + k) }

// Notice is the loss as a note.
func (l Loss) Notice() diag.Notice { return diag.Text(l.Kind.Code(), l.Message) }

// UnmarshalJSON also reads a loss of a version 1 plan, which is its message alone.
func (l *Loss) UnmarshalJSON(data []byte) error {
	type fields Loss
	if *l = (Loss{Kind: Unknown, Stream: WholeFile}); json.Unmarshal(data, &l.Message) == nil {
		return nil
	}
	return json.Unmarshal(data, (*fields)(l))
}

// Accepted is the kinds that a user has given up.
type Accepted []Kind

// ParseAccepted reads a list of kinds with commas, or "all".
func ParseAccepted(text string) (accepted Accepted, _ error) {
	for word := range strings.SplitSeq(strings.ToLower(text), ",") {
		switch kind := Kind(strings.TrimSpace(word)); {
		case kind == "all":
			accepted = append(accepted, Kinds...)
		case slices.Contains(Kinds, kind):
			accepted = append(accepted, kind)
		default:
			return nil, fmt.Errorf("%q is no kind of loss; give all, or some of %s", word, Accepted(Kinds))
		}
	}
	return accepted, nil
}

// Has reports whether a kind is accepted.
func (a Accepted) Has(kind Kind) bool { return slices.Contains(a, kind) }

// String is the list as ParseAccepted reads it.
func (a Accepted) String() string {
	var names []string
	for _, kind := range Kinds {
		if a.Has(kind) {
			names = append(names, string(kind))
		}
	}
	return strings.Join(names, ",")
}
