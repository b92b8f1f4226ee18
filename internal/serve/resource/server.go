package resource

// Server describes the server to the one who asks.
type Server struct {
	Version  string   `json:"version"`
	Roots    []string `json:"roots" doc:"The folders that it may use. A relative path starts at the first."`
	Cluster  string   `json:"cluster,omitempty" doc:"Where its jobs run, if that is in a cluster."`
	ReadOnly bool     `json:"readOnly" doc:"The token or the session of this request only reads."`
	TimeZone string   `json:"timeZone" doc:"That of its working hours, such as 'CET (UTC+01:00)'."`
	Working  bool     `json:"working" doc:"It is within its working hours."`
	Totals   Totals   `json:"totals"`
	Settings Settings `json:"settings"`
	Limits   Limits   `json:"limits"`
}

// Limits are the most that the server takes.
type Limits struct {
	BodyBytes      int `json:"bodyBytes" doc:"The size of a request's body."`
	BatchBodyBytes int `json:"batchBodyBytes" doc:"The size of a batch's body."`
	BatchJobs      int `json:"batchJobs" doc:"The jobs in a batch."`
	QueuedJobs     int `json:"queuedJobs" doc:"The jobs that wait."`
	ListedJobs     int `json:"listedJobs" doc:"The jobs in a page of the list."`
	HeaderBytes    int `json:"headerBytes" doc:"The size of a request's URL and headers."`
	Connections    int `json:"connections"`
	EventStreams   int `json:"eventStreams"`
}

// Batch asks for several jobs: all of them, or none.
type Batch struct {
	Jobs []Request `json:"jobs" minItems:"1" doc:"Up to 1000."`
}

// JobList is a batch's jobs in its order, or a page of the list.
type JobList struct {
	Jobs []Job  `json:"jobs"`
	Next string `json:"next,omitempty" doc:"The cursor of the next page, if there is one."`
}

// Move gives a job another place in the queue.
type Move struct {
	Priority Priority `json:"priority,omitempty" enum:"urgent,high,normal,low,idle" doc:"It goes behind all the jobs of this priority. The default is its own."`
	Before   string   `json:"before,omitempty" maxLength:"64" doc:"It goes just ahead of the job with this ID, and takes that one's priority."`
}

// Change is the data of an event that tells of a job's progress, of its deletion, or of a library.
type Change struct {
	ID       string    `json:"id"`
	Progress *Progress `json:"progress,omitempty"`
}
