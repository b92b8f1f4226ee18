package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riverqueue/river"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"headroom/internal/serve/resource"
	"headroom/internal/storage/web"
	"headroom/internal/text/redact"
)

var errGone = errors.New("the receiver answered 410 Gone, which asks for no more attempts")

type worker struct {
	river.WorkerDefaults[message]
	*Sender
}

// Work makes one attempt. It gives River an error only to have another, so that River keeps no URL of a delivery that has ended.
func (w *worker) Work(ctx context.Context, job *river.Job[message]) error {
	m, state := job.Args, resource.DeliveryPending
	failure := w.send(ctx, m)
	switch {
	case failure == nil:
		state = resource.DeliveryDelivered
	case ctx.Err() != nil: // the server is stopping, which is no fault of the receiver's
		return river.JobSnooze(0)
	case errors.Is(failure, errGone) || job.Attempt >= job.MaxAttempts:
		state = resource.DeliveryFailed
	}
	log := w.options.Log.With("job", m.Job, "url", redact.Origin(m.URL), "attempt", job.Attempt)
	next := w.NextRetry(job)
	if err := w.record(context.WithoutCancel(ctx), m.ID, state, job.Attempt, next, failure); err != nil {
		log.Error("cannot record how a webhook went", "error", err)
	}
	switch state {
	case resource.DeliveryPending:
		log.Warn("a webhook failed, and will be sent again", "error", failure, "next", next.Format(time.DateTime))
		return failure
	case resource.DeliveryFailed:
		log.Error("a webhook failed, and is given up", "error", failure)
	}
	return nil
}

// NextRetry is when to follow an attempt that has just failed.
func (w *worker) NextRetry(job *river.Job[message]) time.Time {
	waits := w.options.Backoff
	return time.Now().Add(waits[max(1, min(job.Attempt, len(waits)))-1])
}

// send leaves the URL and the receiver's own words out of its error, since either may hold a secret.
func (s *Sender) send(ctx context.Context, m message) error {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	request, err := s.request(ctx, m)
	if err != nil {
		return err
	}
	client := s.options.Bounds.Client()
	if slices.Contains(s.options.URLs, m.URL) {
		client = s.unbounded
	}
	response, err := client.Do(request)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("no answer came in %s; have the receiver answer first, and do its work afterwards", s.options.Timeout)
	} else if err != nil {
		return web.Unquoted(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // which frees the connection for the next
	answered := strings.TrimSpace(fmt.Sprint("the receiver answered ", response.StatusCode, " ", http.StatusText(response.StatusCode)))
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status == http.StatusGone:
		return errGone
	case status/100 == 3:
		return errors.New(answered + ", and no redirect is followed; give the URL that it leads to")
	}
	return errors.New(answered)
}

func (s *Sender) request(ctx context.Context, m message) (*http.Request, error) {
	address, err := web.Parse(m.URL)
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	now := time.Now()
	signature, err := s.signer.Sign(m.ID, now, []byte(m.Body))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), strings.NewReader(m.Body))
	if err != nil {
		return nil, web.Unquoted(err)
	}
	for name, value := range map[string]string{
		"Content-Type": "application/json", "User-Agent": "Headroom",
		standard.HeaderWebhookID: m.ID, standard.HeaderWebhookTimestamp: strconv.FormatInt(now.Unix(), 10), standard.HeaderWebhookSignature: signature,
	} {
		request.Header.Set(name, value)
	}
	return request, nil
}
