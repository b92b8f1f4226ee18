// Package webhook tells other programs of each job's end, as https://www.standardwebhooks.com describes.
//
// A notification is stored in the transaction that ends its job, so a kill loses none. It can arrive twice, with one webhook-id.
package webhook

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/riverqueue/river"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"headroom/internal/serve/confine"
	"headroom/internal/serve/database"
	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/storage/web"
	"headroom/internal/text/diag"
	"headroom/internal/text/redact"
)

// Options say who is told, and how.
type Options struct {
	Queue  *queue.Queue
	DB     *database.DB
	Bounds *confine.Bounds
	// SecretFile is made if it is not there.
	SecretFile string
	// URLs are told of every job. They are the operator's, so their hosts need no other permission, and give none.
	URLs []string
	Log  *slog.Logger
	// Backoff has the wait before each retry, and Timeout is for each attempt. Their zeros are the defaults.
	Backoff []time.Duration
	Timeout time.Duration
}

// defaultBackoff adds up to a day.
var defaultBackoff = []time.Duration{
	5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, 45 * time.Minute, time.Hour, 2 * time.Hour, 4 * time.Hour, 8 * time.Hour, 8 * time.Hour,
}

const defaultTimeout = 15 * time.Second

// Sender delivers notifications while its queue runs.
type Sender struct {
	options Options
	signer  *standard.Webhook
	// unbounded is the client for the operator's URLs.
	unbounded *http.Client
}

// New registers a sender with the queue, which must not be running yet.
func New(o Options) (_ *Sender, err error) {
	for _, link := range o.URLs {
		if _, err := web.Parse(link); err != nil || !web.IsURL(link) {
			return nil, diag.Errorf(diag.InvalidRequest, "`webhook` %s is not a URL; write it like https://HOST/PATH", redact.Origin(link))
		}
	}
	if o.Backoff == nil {
		o.Backoff = defaultBackoff
	}
	if o.Timeout == 0 {
		o.Timeout = defaultTimeout
	}
	s := &Sender{options: o, unbounded: &http.Client{CheckRedirect: o.Bounds.Client().CheckRedirect}}
	if s.signer, err = loadSecret(o.SecretFile); err != nil {
		return nil, err
	}
	river.AddWorker(o.Queue.Workers(), &worker{Sender: s})
	o.Queue.OnEnd(s.enqueue)
	return s, nil
}

// message is one notification to one URL. It needs nothing of its job, whose record may be deleted meanwhile.
type message struct {
	ID   string `json:"id"`
	Job  string `json:"job"`
	URL  string `json:"url"`
	Body string `json:"body"`
}

func (message) Kind() string { return "webhook" }

func (s *Sender) enqueue(ctx context.Context, tx *sql.Tx, job resource.Job, secret resource.Request) error {
	links := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.options.URLs, []string{secret.Webhook}))))
	if links = slices.DeleteFunc(links, func(link string) bool { return link == "" }); len(links) == 0 {
		return nil
	}
	job.Results = job.Results[:min(len(job.Results), resource.NotifiedResults)]
	event := "job." + string(job.State)
	body, err := json.Marshal(resource.Notification{Type: event, Timestamp: *job.Ended, Data: job})
	for _, link := range links {
		m := message{ID: "msg_" + rand.Text(), Job: job.ID, URL: link, Body: string(body)}
		if err == nil {
			err = addDelivery(ctx, tx, m, event)
		}
		if err == nil {
			err = s.options.Queue.Later(ctx, tx, m, len(s.options.Backoff)+1)
		}
	}
	return err
}
