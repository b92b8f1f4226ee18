package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"headroom/internal/lab/experiment/jobs"
	"headroom/internal/lab/experiment/record"
)

// Client is the run's side of a session. It makes one call at a time.
type Client struct {
	// Node is where the other side runs, and Pod is "" on this machine.
	Node, Pod string

	calls   *io.PipeWriter
	replies *json.Decoder
	ended   chan struct{}
	sent    map[string]string
	started time.Time
}

// Open starts a session. connect joins the streams to the other side, and returns once that has ended, with the reason.
func Open(node, pod string, connect func(in io.Reader, out io.Writer) error) *Client {
	in, calls := io.Pipe()
	replies, out := io.Pipe()
	c := &Client{Node: node, Pod: pod, calls: calls, replies: json.NewDecoder(replies), ended: make(chan struct{}), sent: map[string]string{}}
	go func() {
		defer close(c.ended)
		err := connect(in, out)
		if err == nil {
			err = errors.New("it ended")
		}
		in.CloseWithError(err)
		out.CloseWithError(err)
	}()
	return c
}

// Close ends the other side, and waits a little for it to clear up.
func (c *Client) Close() {
	c.calls.Close()
	select {
	case <-c.ended:
	case <-time.After(10 * time.Second):
	}
}

// call ends the session if it is cancelled, since that is the only way to stop a step.
func (c *Client) call(ctx context.Context, next call) (reply, error) {
	var r reply
	next.Protocol = protocol
	answered := make(chan error, 1)
	go func() {
		err := json.NewEncoder(c.calls).Encode(next)
		if err == nil {
			err = c.replies.Decode(&r)
		}
		answered <- err
	}()
	select {
	case <-ctx.Done():
		c.calls.Close()
		return reply{}, context.Cause(ctx)
	case err := <-answered:
		if err == nil && r.Error != "" {
			err = errors.New(r.Error)
		}
		if err != nil && c.Pod != "" {
			err = fmt.Errorf("pod %s on %s: %w", c.Pod, c.Node, err)
		}
		return r, err
	}
}

// Describe reads the other side's machine, and looks for some programs there.
func (c *Client) Describe(ctx context.Context, programs ...string) (jobs.Description, error) {
	r, err := c.call(ctx, call{Step: describe, Programs: programs, InPod: c.Pod != ""})
	if err != nil {
		return jobs.Description{}, err
	}
	return *r.Description, nil
}

// Send copies a file to the other side, once, and gives its path there.
func (c *Client) Send(ctx context.Context, path string) (string, error) {
	if there, done := c.sent[path]; done {
		return there, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	name, piece := fmt.Sprintf("%d/%s", len(c.sent), filepath.Base(path)), make([]byte, 256<<10)
	for {
		n, err := io.ReadFull(file, piece)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return "", err
		}
		r, err := c.call(ctx, call{Step: receive, Name: name, Data: piece[:n]})
		if err != nil {
			return "", err
		} else if n < len(piece) {
			c.sent[path] = r.Path
			return r.Path, nil
		}
	}
}

// Prepare gives the port of the order's service, if it has one.
func (c *Client) Prepare(ctx context.Context, order jobs.Order) (port int, err error) {
	order.InPod = c.Pod != ""
	r, err := c.call(ctx, call{Step: prepare, Order: &order})
	return r.Port, err
}

// Start starts the order that was prepared.
func (c *Client) Start(ctx context.Context) error {
	c.started = time.Now()
	_, err := c.call(ctx, call{Step: start})
	return err
}

// Mark tells encodes that the load on a service beside them starts, or has ended.
func (c *Client) Mark(ctx context.Context) error {
	_, err := c.call(ctx, call{Step: mark})
	return err
}

// Finish waits for the order's end. Its times are moved to this machine's clock, since nodes' clocks differ.
func (c *Client) Finish(ctx context.Context) (jobs.Result, error) {
	r, err := c.call(ctx, call{Step: finish})
	if err != nil {
		return jobs.Result{}, err
	}
	result := *r.Result
	adopt := func(u *record.Usage) {
		u.Node, u.Pod = c.Node, c.Pod
		u.Start, u.End = c.started.Round(0).Add(u.Start.Sub(result.Start)), c.started.Round(0).Add(u.End.Sub(result.Start))
	}
	for i := range result.Jobs {
		adopt(&result.Jobs[i].Usage)
	}
	adopt(&result.Service)
	return result, nil
}

// Load has the other side put a service under load. The Usage is left empty.
func (c *Client) Load(ctx context.Context, l Load) (*record.Service, error) {
	r, err := c.call(ctx, call{Step: request, Load: &l})
	return r.Service, err
}
