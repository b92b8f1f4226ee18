package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/video/inventory"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
)

// reportedAs gives the kind of fault that a kind of loss can be found as.
var reportedAs = map[loss.Kind]Kind{
	loss.Audio: Track, loss.Subtitles: Track, loss.Attachments: Track, loss.Channels: Audio,
	loss.Chapters: Metadata, loss.Depth: Metadata, loss.Metadata: Metadata,
}

// remarks names whatever else the source has and the output lacks, as an encode would warn of it.
func (c Comparison) remarks(ctx context.Context, tool ffmpeg.Tool, source, output *File, faults []Fault) (notes []string, _ error) {
	if damage := source.Source.Damage; damage != nil {
		notes = append(notes, fmt.Sprintf("the source is damaged at %s (%s); what can be read of it is compared",
			media.FormatTime(max(0, damage.At-source.start())), damage.Words))
	}
	want, err := c.contents(ctx, tool, source, c.Source)
	if err != nil {
		return nil, err
	}
	got, err := c.contents(ctx, tool, output, c.Output)
	if err != nil {
		return nil, err
	}
	for _, l := range inventory.Compare(want, got, inventory.Guess(want)) {
		if !slices.ContainsFunc(faults, func(f Fault) bool {
			return f.Kind == reportedAs[l.Kind] && *cmp.Or(f.Stream, new(loss.WholeFile)) == l.Stream
		}) {
			notes = append(notes, l.Message)
		}
	}
	return notes, nil
}

// contents is the inventory of the file which the user named, of which f may be a copy.
func (c Comparison) contents(ctx context.Context, tool ffmpeg.Tool, f *File, path string) (*inventory.Inventory, error) {
	header, reach := f.Header(), inventory.Start
	if f.Path != path {
		header = ffmpeg.Header{}
	}
	if c.Full {
		reach = inventory.Whole
	}
	contents, err := tool.Inventory(ctx, path, header, f.Source.Number(f.Source.Video.Stream), reach)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return contents, nil
}
