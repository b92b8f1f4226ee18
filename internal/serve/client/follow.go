package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// follow tells each change of some jobs until all have ended, when each has all its results.
// It outlasts any outage of the server, whose cause goes to lost.
func (c *Client) follow(ctx context.Context, jobs []resource.Job, changed func(resource.Job), lost func(error)) error {
	f := follower{c, map[string]resource.Job{}, changed}
	for _, job := range jobs {
		f.left[job.ID] = job
	}
	for len(f.left) > 0 {
		switch err := f.listen(ctx); {
		case len(f.left) == 0:
			return nil
		case passing(err), errors.Is(err, errStranger):
			lost(err)
		case err != nil:
			return err
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
	return nil
}

type follower struct {
	*Client
	// left holds the jobs whose end has not been told.
	left    map[string]resource.Job
	changed func(resource.Job)
}

// listen follows one stream of events. It reads the jobs once that is open, so that no change falls between the two.
func (f follower) listen(ctx context.Context) error {
	path := "/v1/events"
	for id := range f.left {
		if len(f.left) == 1 {
			path += "?job=" + url.QueryEscape(id)
		}
	}
	stream, err := f.open(ctx, http.MethodGet, path, nil)
	if err != nil && diag.Of(err).Code == diag.NotFound {
		return f.refreshAll(ctx)
	} else if err != nil {
		return err
	}
	defer stream.Close()
	err = f.refreshAll(ctx)
	for lines, kind := bufio.NewReader(stream), ""; err == nil && len(f.left) > 0; {
		line, closed := lines.ReadString('\n')
		if closed != nil {
			return ctx.Err() // a server ends a stream when it stops, and when its reader lags
		}
		switch field, value, _ := strings.Cut(line, ":"); field {
		case "event":
			kind = strings.TrimSpace(value)
		case "data":
			err = f.hear(ctx, kind, []byte(value))
		}
	}
	return err
}

func (f follower) hear(ctx context.Context, kind string, data []byte) error {
	var told resource.Job // a progress and a deletion have two of its keys
	_ = json.Unmarshal(data, &told)
	switch job, ours := f.left[told.ID]; {
	case !ours:
	case kind == "progress":
		job.Progress = told.Progress
		f.record(job)
	case kind == "job", kind == "deleted":
		return f.refresh(ctx, job) // the event may be older than what was last read
	}
	return nil
}

func (f follower) refreshAll(ctx context.Context) error {
	for _, job := range f.left {
		if err := f.refresh(ctx, job); err != nil {
			return err
		}
	}
	return nil
}

func (f follower) refresh(ctx context.Context, job resource.Job) error {
	now, err := f.Get(ctx, job.ID)
	switch {
	case err == nil:
		job = now
	case diag.Of(err).Code == diag.NotFound:
		job.State, job.Error = resource.Failed, new(diag.New(diag.NotFound, "the server no longer has its job, %s", job.ID))
	default:
		return err
	}
	f.record(job)
	return nil
}

func (f follower) record(job resource.Job) {
	if f.left[job.ID] = job; job.State.Ended() {
		delete(f.left, job.ID)
	}
	f.changed(job)
}
