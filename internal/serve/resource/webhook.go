package resource

import "time"

// Notification is the body of a webhook.
type Notification struct {
	Type      string    `json:"type" enum:"job.succeeded,job.failed,job.cancelled"`
	Timestamp time.Time `json:"timestamp" doc:"When the job ended."`
	Data      Job       `json:"data" doc:"The job, with its first 20 results."`
}

// NotifiedResults keeps a Notification under the limits that web frameworks set for a body.
const NotifiedResults = 20

// Delivery is how one Notification to one URL has gone.
type Delivery struct {
	ID          string     `json:"id" doc:"The webhook-id header, which is the same in each attempt."`
	Job         string     `json:"job"`
	Event       string     `json:"event" enum:"job.succeeded,job.failed,job.cancelled"`
	URL         string     `json:"url" doc:"Its path is masked, since that is often the secret."`
	State       string     `json:"state" enum:"pending,delivered,failed"`
	Attempts    int        `json:"attempts"`
	LastAttempt *time.Time `json:"lastAttempt,omitempty"`
	NextAttempt *time.Time `json:"nextAttempt,omitempty"`
	Error       string     `json:"error,omitempty" doc:"Why the last attempt failed."`
}

// DeliveryList is some of them.
type DeliveryList struct {
	Deliveries []Delivery `json:"deliveries"`
}

// The states of a Delivery.
const (
	DeliveryPending   = "pending"
	DeliveryDelivered = "delivered"
	DeliveryFailed    = "failed"
)
