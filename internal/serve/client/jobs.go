package client

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"headroom/internal/serve/resource"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

// Unended is the value of a list's state for the jobs that wait or run.
const Unended = "queued,running"

const (
	retryInterval = time.Second
	// submitTries outlast a restart.
	submitTries   = 60
	pageSize      = 500
	mostSubmitted = 1000
)

// SharesFiles reports whether the server sees this machine's files. One at the end of a forwarded port has roots that are not here.
func (c *Client) SharesFiles(ctx context.Context) (bool, error) {
	var server resource.Server
	err := c.call(ctx, http.MethodGet, "/v1/server", nil, &server)
	own, _ := os.Hostname()
	return (c.loopback() || strings.EqualFold(c.host, own)) && slices.ContainsFunc(server.Roots, files.IsDir), err
}

// IsFolder is false for any name that the server refuses to list.
func (c *Client) IsFolder(ctx context.Context, name string) (bool, error) {
	err := c.call(ctx, http.MethodGet, "/v1/files?limit=1&path="+url.QueryEscape(name), nil, new(resource.Listing))
	if passing(err) {
		return false, err
	}
	return err == nil, nil
}

// Get gives a job with all its results.
func (c *Client) Get(ctx context.Context, id string) (job resource.Job, _ error) {
	err := c.call(ctx, http.MethodGet, "/v1/jobs/"+url.PathEscape(id), nil, &job)
	return job, err
}

// Act is pause, resume, cancel or retry.
func (c *Client) Act(ctx context.Context, id, action string) error {
	return c.call(ctx, http.MethodPost, "/v1/jobs/"+url.PathEscape(id)+"/"+action, nil, new(resource.Job))
}

// List gives at most so many jobs of some states, which have commas between.
func (c *Client) List(ctx context.Context, states, search string, most int) (jobs []resource.Job, _ error) {
	for query := (url.Values{"state": {states}, "search": {search}}); ; {
		var page resource.JobList
		query.Set("limit", fmt.Sprint(min(pageSize, most-len(jobs))))
		if err := c.call(ctx, http.MethodGet, "/v1/jobs?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		} else if jobs = append(jobs, page.Jobs...); page.Next == "" || len(jobs) >= most {
			return jobs, nil
		}
		query.Set("cursor", page.Next)
	}
}

// Submit gives each request a job, or none of them. One that was submitted before and has not ended gets that job again.
func (c *Client) Submit(ctx context.Context, requests []resource.Request) ([]resource.Job, error) {
	if len(requests) > mostSubmitted {
		return nil, diag.Errorf(diag.LimitExceeded, "a server takes up to %d sources at once, not %d; name their directory, or send them in parts", mostSubmitted, len(requests))
	}
	requests = slices.Clone(requests)
	for i := range requests {
		key, err := c.key(ctx, requests[i])
		if requests[i].IdempotencyKey = key; err != nil {
			return nil, err
		}
	}
	for tries := 1; ; tries++ {
		var accepted resource.JobList
		err := c.call(ctx, http.MethodPost, "/v1/jobs/batch", resource.Batch{Jobs: requests}, &accepted)
		if !passing(err) || tries == submitTries {
			return accepted.Jobs, err
		} else if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

// key is a hash of the request, by which a later command finds the job, and a random part, by which it can ask for the same work again.
func (c *Client) key(ctx context.Context, r resource.Request) (string, error) {
	data, err := json.Marshal(r)
	if err != nil {
		return "", diag.Wrap(diag.InvalidRecipe, err)
	}
	hash := fmt.Sprintf("%.16x-", sha256.Sum256(data))
	name := filepath.Base(r.Source)
	if u, err := url.Parse(r.Source); err == nil && files.IsWeb(r.Source) {
		name = u.Hostname() // the rest may be masked
	}
	alike, err := c.List(ctx, Unended, fmt.Sprintf("%.100s", strings.Trim(name, "./")), 4*pageSize)
	if at := slices.IndexFunc(alike, func(j resource.Job) bool { return strings.HasPrefix(j.IdempotencyKey, hash) }); at >= 0 {
		return alike[at].IdempotencyKey, nil
	}
	return hash + rand.Text(), err
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(retryInterval):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
