package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"headroom/internal/encode/recipefile"
	"headroom/internal/serve/access"
	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

var limits = resource.Limits{
	BodyBytes: mostBodyBytes, BatchBodyBytes: mostBatchBytes, BatchJobs: mostBatchJobs, QueuedJobs: queue.MostQueued, ListedJobs: queue.MostListed,
	HeaderBytes: access.MostHeaderBytes, Connections: access.MostConnections, EventStreams: mostStreams,
}

type cpuList struct {
	CPUs []resource.CPU `json:"cpus" doc:"There are none where jobs run in a cluster."`
}

type recipeList struct {
	Recipes []recipefile.Ready `json:"recipes"`
}

type health struct {
	Status string `json:"status" enum:"ok"`
}

func serverOperation(method, path, id, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, Tags: []string{"server"}}
}

// public says in the OpenAPI that package access lets anyone through.
func public(op huma.Operation) huma.Operation {
	op.Security = []map[string][]string{{}}
	return op
}

func get[T any](api huma.API, op huma.Operation, read func(context.Context) (T, error)) {
	huma.Register(api, op, func(ctx context.Context, _ *struct{}) (*answer[T], error) { return reply(read(ctx)) })
}

func registerServer(api huma.API, o Options) {
	q := o.Queue
	get(api, serverOperation(http.MethodGet, "/v1/server", "get-server", "Describe the server"), func(ctx context.Context) (resource.Server, error) {
		totals, err := q.Totals(ctx)
		return resource.Server{
			Version: o.Version, Roots: o.Bounds.Roots(), Cluster: o.Cluster, ReadOnly: access.From(ctx).ReadOnly(),
			TimeZone: time.Now().Format("MST (UTC-07:00)"), Working: q.Working(), Totals: totals, Settings: q.Settings(), Limits: limits,
		}, err
	})
	get(api, serverOperation(http.MethodGet, "/v1/cpus", "list-cpus", "Say what each CPU is doing"), func(context.Context) (cpuList, error) {
		list := cpuList{[]resource.CPU{}}
		if o.CPUs != nil {
			list.CPUs = append(list.CPUs, o.CPUs()...)
		}
		return list, nil
	})
	get(api, serverOperation(http.MethodGet, "/v1/recipes", "list-recipes", "List the ready recipes"), func(context.Context) (recipeList, error) {
		return recipeList{recipefile.AllReady()}, nil
	})
	get(api, serverOperation(http.MethodGet, "/v1/settings", "get-settings", "Get the settings"), func(context.Context) (resource.Settings, error) {
		return q.Settings(), nil
	})
	huma.Register(api, serverOperation(http.MethodPut, "/v1/settings", "set-settings", "Replace the settings"),
		func(ctx context.Context, in *struct{ Body resource.Settings }) (*answer[resource.Settings], error) {
			err := q.SetSettings(ctx, in.Body)
			return reply(q.Settings(), err)
		})

	get(api, public(serverOperation(http.MethodGet, "/healthz", "get-health", "Check that the server answers")), func(context.Context) (health, error) {
		return health{"ok"}, nil
	})
	get(api, public(serverOperation(http.MethodGet, "/readyz", "get-readiness", "Check that it can read its queue")), func(ctx context.Context) (health, error) {
		if _, err := q.Totals(ctx); err != nil { // anyone may ask, so the cause goes only to the log
			o.Log.Error("the queue cannot be read", "error", err)
			return health{}, resource.NewProblem(http.StatusServiceUnavailable, diag.New(diag.DataUnusable, "the queue cannot be read; the server's log says why"))
		}
		return health{"ok"}, nil
	})
}
