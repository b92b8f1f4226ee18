// Package study reads the file that describes an experiment, and decides what runs, where and in which order.
// It touches nothing.
package study

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/cpuset"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/text/diag"
)

// Version is the format of a study file.
const Version = 1

// Study is a workload, and the questions to ask of it.
type Study struct {
	Title string
	// Rounds is how often each setting runs, and Warmups how many unrecorded trials go before a sweep.
	Rounds, Warmups int
	// Timeout bounds one trial.
	Timeout time.Duration
	// A study has an Encode, a Service, or both side by side.
	Encode  *Encode
	Service *Service
	// Builtin says that those two are Headroom's own nginx and x264, and so are empty.
	Builtin bool
	Load    Load
	Cluster Cluster
	Sweeps  []Sweep
	// Unused has a note for each value of the file that no setting uses.
	Unused []diag.Notice
}

// Encode is a job: one run of Headroom or of another encoder on one source.
type Encode struct {
	// Flags are those of headroom encode, and nil where there is a Command.
	Flags   []string
	Command []string
	// Sources are paths or pvc:// URLs. Without any, a clip is generated.
	Sources  []string
	Generate Clip
	// Container is the outputs' extension.
	Container string
	// Jobs is how many each worker does in a trial.
	Jobs int
	// Frames is of each source, where ffprobe cannot count them.
	Frames int
}

// Clip is a source to generate.
type Clip struct {
	Height int
	Length time.Duration
}

// Service answers at a URL. A Command or a Chart starts it for each trial; with neither, it is there already.
type Service struct {
	URL     string
	Command []string
	// Files are written to {dir} for the command.
	Files map[string]string
	// Image has the command, in a cluster.
	Image  string
	Chart  string
	Values map[string]any
	// Selector finds the chart's pod.
	Selector map[string]string
}

// Load is what is asked of a service. The factors say how hard.
type Load struct {
	Duration, Warmup time.Duration
	// Connections is the open loop's.
	Connections int
	// CPUs are those of this machine that make the load, or empty for half of them.
	CPUs cpuset.CPUSet
	// In a cluster the load has a pod, on a node of these labels.
	NodeSelector map[string]string
	Image        string
	Annotations  map[string]string
}

// Cluster is what all pods have in common.
type Cluster struct {
	Image string
	// Nodes is the most that are used, or 0 for all that match.
	Nodes int
	// Tolerations are the keys of taints to ignore.
	Tolerations      []string
	ImagePullSecrets []string
}

// Sweep is a record.Sweep with what it takes to run each of its settings.
type Sweep struct {
	record.Sweep
	settings []Setting
}

// Setting gives the one that is at a place in Settings.
func (s Sweep) Setting(i int) Setting { return s.settings[i] }

// Design is a hash of what would make old and new trials unfit to compare. More rounds, or another title, do not.
func (s *Study) Design() string {
	parts := []any{s.Facts()}
	for _, sweep := range s.Sweeps {
		parts = append(parts, sweep.Factors, sweep.settings)
	}
	text, _ := json.Marshal(parts) // the parser lets in nothing that JSON cannot hold
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// Programs are those that the encodes, the service and the load each need.
func (s *Study) Programs() (encode, service, load []string) {
	if s.Builtin {
		service = []string{"nginx"}
	}
	if s.Encode != nil && s.Encode.Command != nil {
		encode = []string{s.Encode.Command[0]}
	}
	if s.Encode != nil && (s.Encode.Flags != nil || s.Encode.Frames == 0) {
		encode = slices.Compact(append(encode, "ffmpeg"))
	}
	if s.Service != nil && s.Service.Command != nil {
		service = s.Service.Command[:1]
	}
	for _, sweep := range s.Sweeps {
		if slices.ContainsFunc(sweep.settings, func(s Setting) bool { return s.WrkThreads > 0 }) {
			load = []string{"wrk"}
		}
	}
	return encode, service, load
}

// Settings are those of all sweeps that run in one place.
func (s *Study) Settings(where Where) []Setting {
	var settings []Setting
	for _, sweep := range s.Sweeps {
		settings = append(settings, sweep.settings...)
	}
	return slices.DeleteFunc(settings, func(s Setting) bool { return s.Where != where })
}
