package inspect

import (
	"cmp"
	"context"
	"encoding/base64"
	"time"

	"headroom/internal/serve/resource"
	"headroom/internal/serve/runner"
	"headroom/internal/text/diag"
	"headroom/internal/video/media"
)

// previewTries is the number of a folder's videos that are tried, since one may turn out to be damaged, or only to be copied.
const previewTries = 8

// Preview encodes a short sample, and gives one frame of it and of its source. Of a folder, it takes the same video each time.
func (i *Inspector) Preview(ctx context.Context, request resource.PreviewRequest) (resource.Preview, error) {
	spec, err := i.begin(ctx, i.samplings, request.Request)
	if err != nil {
		return resource.Preview{}, err
	}
	defer i.samplings.Release(1)
	found, err := i.survey(ctx, spec, 1)
	if err != nil {
		return resource.Preview{}, err
	}
	var at *time.Duration
	if request.At != nil {
		at = new(time.Duration(min(*request.At, media.MaxDuration.Seconds()) * float64(time.Second)))
	}
	for _, name := range found.names[:min(len(found.names), previewTries)] {
		r, frame, err := i.engine.SampleFrame(ctx, found.only(name), at)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return resource.Preview{}, blame("", err)
		} else if r.Made() {
			return resource.Preview{
				Source: resource.EscapePath(r.Source), Rule: runner.RuleOf(r), Codec: r.Codec, At: frame.At.Seconds(), Seconds: r.Duration.Seconds(),
				Width: frame.Width, Height: frame.Height, Before: dataURL(frame.Source), After: dataURL(frame.Output), Notes: r.Notes,
			}, nil
		}
		found.left = &r
	}
	if found.left != nil && found.left.Err != nil {
		return resource.Preview{}, blame(found.left.Source, found.left.Err)
	}
	return resource.Preview{}, diag.Errorf(diag.InvalidRequest, "there is nothing to compare, since no video would be encoded: %s", found.whyNone())
}

func dataURL(png []byte) string {
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(png)
}
