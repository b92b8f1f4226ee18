package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"headroom/internal/serve/inspect"
	"headroom/internal/serve/resource"
)

func registerInspect(api huma.API, inspector *inspect.Inspector) {
	operation := func(id, summary, description string) huma.Operation {
		return huma.Operation{Method: http.MethodPost, Path: "/v1/" + id, OperationID: id, Summary: summary, Description: description, Tags: []string{"inspect"}}
	}
	const samples = " It can take minutes, and stops when the request does. Two run at once, ahead of all jobs but the urgent."
	huma.Register(api, operation("probe", "Say what a source holds", "Only its header is read."),
		func(ctx context.Context, in *struct{ Body resource.ProbeRequest }) (*answer[resource.Probe], error) {
			return reply(inspector.Probe(ctx, in.Body.Source))
		})
	huma.Register(api, operation("predict", "Predict a job's size and time",
		"The request needs no output. A few seconds are encoded, of a folder from five of its videos."+samples),
		func(ctx context.Context, in *struct{ Body resource.Request }) (*answer[resource.Prediction], error) {
			return reply(inspector.Predict(ctx, in.Body))
		})
	huma.Register(api, operation("preview", "Show one frame of a source and of a sample encode",
		"The request needs no output. Both images have the source's size, and HDR is tone-mapped alike in both."+samples),
		func(ctx context.Context, in *struct{ Body resource.PreviewRequest }) (*answer[resource.Preview], error) {
			return reply(inspector.Preview(ctx, in.Body))
		})
}
