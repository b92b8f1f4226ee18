package resource

// Schedule says when and how hard the server, or one library, may work.
type Schedule struct {
	Paused   bool   `json:"paused,omitempty" doc:"Nothing runs. Running jobs stop, and keep their chunks."`
	Hours    string `json:"hours,omitempty" maxLength:"1024" doc:"Working hours in the server's time zone, such as 'Mon-Fri 22:00-06:00, Sat-Sun'. Empty is always. Urgent jobs ignore them."`
	IdleOnly bool   `json:"idleOnly,omitempty" doc:"Use only the CPU time that no other program wants. Urgent jobs ignore it."`
}

// Settings are those that can be changed while the server runs.
type Settings struct {
	Schedule
}

// Totals add up the queue and the history.
type Totals struct {
	Queued      int   `json:"queued"`
	Running     int   `json:"running"`
	Succeeded   int   `json:"succeeded"`
	Failed      int   `json:"failed"`
	Cancelled   int   `json:"cancelled"`
	SourceBytes int64 `json:"sourceBytes" doc:"The size of the sources that got an output."`
	Bytes       int64 `json:"bytes" doc:"The size of those outputs."`
	FreedBytes  int64 `json:"freedBytes" doc:"The space that replacing sources has given back."`
}

// CPU is what one logical CPU is doing.
type CPU struct {
	ID   int     `json:"id"`
	Busy float64 `json:"busy" doc:"The part of the last moment that any program used, from 0 to 1."`
	Job  string  `json:"job,omitempty" doc:"The ID of the job that holds it."`
	Task string  `json:"task,omitempty" doc:"What it does for that job, such as 'chunk 12'."`
}
