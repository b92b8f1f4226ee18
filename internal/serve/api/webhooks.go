package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"headroom/internal/serve/resource"
	"headroom/internal/serve/webhook"
)

type failingInput struct {
	Limit int `query:"limit" minimum:"1" maximum:"500" default:"50"`
}

func registerWebhooks(api huma.API, sender *webhook.Sender) {
	tags := []string{"webhooks"}
	huma.Register(api, huma.Operation{
		Method: http.MethodGet, Path: "/v1/jobs/{id}/deliveries", OperationID: "list-deliveries", Tags: tags, Summary: "List how a job's webhooks have gone",
	}, func(ctx context.Context, in *jobPath) (*answer[resource.DeliveryList], error) {
		all, err := sender.Deliveries(ctx, in.ID)
		return reply(resource.DeliveryList{Deliveries: all}, err)
	})
	huma.Register(api, huma.Operation{
		Method: http.MethodGet, Path: "/v1/deliveries/failing", OperationID: "list-failing-deliveries", Tags: tags, Summary: "List the webhooks that fail",
		Description: "They are those whose last attempt has failed, the latest first.",
	}, func(ctx context.Context, in *failingInput) (*answer[resource.DeliveryList], error) {
		all, err := sender.Failing(ctx, in.Limit)
		return reply(resource.DeliveryList{Deliveries: all}, err)
	})
}
