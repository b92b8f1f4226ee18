package stage

import (
	"encoding/json"
	"strings"
	"time"

	"headroom/api/v1alpha1"
)

// Report is how a stage ended.
type Report struct {
	Error string `json:"error,omitempty"`
	// Skipped says that the output was there, made from this source by this recipe.
	Skipped     bool          `json:"skipped,omitempty"`
	Codec       string        `json:"codec,omitempty"`
	Frames      int           `json:"frames,omitempty"`
	Chunks      int           `json:"chunks,omitempty"`
	Reused      int           `json:"reused,omitempty"`
	Duration    time.Duration `json:"duration_ns,omitempty"`
	SourceBytes int64         `json:"source_bytes,omitempty"`
	Bytes       int64         `json:"bytes,omitempty"`
	// WorkerMemory is the bytes that one encoder, of Threads CPUs, is expected to need.
	WorkerMemory int64 `json:"worker_memory,omitempty"`
	Threads      int   `json:"threads,omitempty"`
	AllowedCPUs  int   `json:"allowed_cpus,omitempty"`
	// Encoded counts the frames that this pod encoded.
	Encoded int      `json:"encoded,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	// Details go into the status of the output.
	Details v1alpha1.OutputDetails `json:"details,omitzero"`
}

// MaxReport is the number of bytes that a kubelet keeps of a termination message.
const MaxReport = 4096

// Text is the report in at most MaxReport bytes. A ladder's renditions are the first to go, and then notes.
func (r Report) Text() string {
	for {
		data, _ := json.Marshal(r) // plain data
		switch {
		case len(data) <= MaxReport:
			return string(data)
		case r.Details.Stream != nil && r.Details.Stream.Renditions != nil:
			r.Details.Stream = &v1alpha1.StreamStatus{Manifests: r.Details.Stream.Manifests, Directory: r.Details.Stream.Directory}
		case len(r.Notes) > 0:
			r.Notes = r.Notes[:len(r.Notes)-1]
		case r.Details != v1alpha1.OutputDetails{}:
			r.Details = v1alpha1.OutputDetails{}
		default:
			r.Error = strings.ToValidUTF8(r.Error[:len(r.Error)*3/4], "") + "…"
		}
	}
}

// ParseReport reads a termination message. One that is no report is the end of a crashed worker's log.
func ParseReport(message string) Report {
	var r Report
	if json.Unmarshal([]byte(message), &r) != nil {
		return Report{Error: strings.Join(strings.Fields(message), " ")}
	}
	return r
}
