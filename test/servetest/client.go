package servetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// Client speaks plain HTTP to a server, in this process or in another.
type Client struct {
	T testing.TB
	// URL has no slash at its end.
	URL, Token string
}

// Refusal is an answer of 400 or above.
type Refusal struct {
	Status int
	diag.Notice
}

func (r *Refusal) Error() string { return fmt.Sprintf("%d %s: %s", r.Status, r.Code, r.Message) }

// Try sends a body, unless that is nil, as JSON, and reads the answer into a value, unless that is nil. A string is sent as it is.
func (c Client) Try(method, path string, body, into any) error {
	data, err := json.Marshal(body)
	if text, is := body.(string); is || body == nil {
		data = []byte(text)
	}
	var request *http.Request
	if err == nil {
		request, err = http.NewRequestWithContext(context.Background(), method, c.URL+path, bytes.NewReader(data))
	}
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if data, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode >= http.StatusBadRequest {
		refusal := &Refusal{Status: response.StatusCode}
		if json.Unmarshal(data, &refusal.Notice) != nil {
			refusal.Message = string(data)
		}
		return refusal
	} else if into == nil {
		return nil
	}
	return json.Unmarshal(data, into)
}

// Do is Try for a request that has to succeed.
func (c Client) Do(method, path string, body, into any) {
	c.T.Helper()
	if err := c.Try(method, path, body, into); err != nil {
		c.T.Fatalf("%s %s: %v", method, path, err)
	}
}

// Submit sends a resource.Request, or its JSON as a string.
func (c Client) Submit(request any) (job resource.Job) {
	c.T.Helper()
	c.Do(http.MethodPost, "/v1/jobs", request, &job)
	return job
}

// Job reads one.
func (c Client) Job(id string) (job resource.Job) {
	c.T.Helper()
	c.Do(http.MethodGet, "/v1/jobs/"+id, nil, &job)
	return job
}

// List gives the first page of the jobs that a query picks.
func (c Client) List(query string) []resource.Job {
	c.T.Helper()
	var page resource.JobList
	c.Do(http.MethodGet, "/v1/jobs?"+query, nil, &page)
	return page.Jobs
}

// Await gives a job once it has ended.
func (c Client) Await(id string) (job resource.Job) {
	c.T.Helper()
	Until(c.T, "job "+id+" to end", func() bool {
		job = c.Job(id)
		return job.State.Ended()
	})
	return job
}

// Until polls for something, for far longer than a busy machine needs.
func Until(t testing.TB, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !reached(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
