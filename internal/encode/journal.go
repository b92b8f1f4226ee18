package encode

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"headroom/internal/encode/outcome"
	"headroom/internal/encode/workdir"
	"headroom/internal/text/diag"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
	"headroom/internal/video/rule"
)

// Journal is what the attempts at one job tell the next, so that it ends alike wherever they were killed. Each writes down
// what it is about to do, and the next looks whether that was done. It is a stored format: a JSON object for each entry.
type Journal struct {
	store func(entry []byte) error

	mu      sync.Mutex
	entries int
	// dirs are the work directories by their outputs, and published has what earlier attempts were about to publish.
	dirs      map[string]workdir.Paths
	published []publication
}

// entry has one of its fields. Names are bytes, since they need not be UTF-8.
type entry struct {
	Opening    *opening     `json:"opening,omitempty"`
	Publishing *publication `json:"publishing,omitempty"`
}

type opening struct {
	Dir    []byte `json:"dir"`
	Draft  []byte `json:"draft"`
	Output []byte `json:"output"`
}

// publication is a checked draft that is about to become an output, and the result that the source then has.
type publication struct {
	Source    []byte         `json:"source"`
	Identity  media.Identity `json:"identity"`
	Output    []byte         `json:"output"`
	Container string         `json:"container"`
	// Mark is the draft's, and tells it from whatever else may have the output's name.
	Mark    string          `json:"mark"`
	Replace bool            `json:"replace,omitempty"`
	Summary outcome.Summary `json:"summary"`
	Notes   []diag.Notice   `json:"notes,omitempty"`
	Rule    *ruling         `json:"rule,omitempty"`
	// Recipe is there if it asks for previews, which are published later.
	Recipe *recipe.Recipe `json:"recipe,omitempty"`
}

type ruling struct {
	Index int    `json:"index"`
	Name  string `json:"name,omitempty"`
	Line  int    `json:"line,omitempty"`
}

func (r *ruling) verdict() *rule.Verdict {
	if r == nil {
		return nil
	}
	return &rule.Verdict{Index: r.Index, Rule: rule.Rule{Name: r.Name, Line: r.Line}}
}

// detailedEntries is the number that have notes and details. Nobody reads those of more, and all entries are read at once.
const detailedEntries = 2000

// OpenJournal takes the entries that store has been given so far. That function returns once an entry is safe.
func OpenJournal(entries [][]byte, store func(entry []byte) error) (*Journal, error) {
	j := &Journal{store: store, dirs: map[string]workdir.Paths{}}
	for _, data := range entries {
		var e entry
		if err := json.Unmarshal(data, &e); err != nil {
			return nil, diag.Errorf(diag.DataUnusable, "the record of its earlier attempts cannot be read (%w); submit it anew", err)
		}
		if j.count(e); e.Publishing != nil {
			j.published = append(j.published, *e.Publishing)
		}
	}
	return j, nil
}

// Publishes reports whether an earlier attempt has come as far as to publish an output.
func (j *Journal) Publishes() bool { return len(j.published) > 0 }

func (j *Journal) count(e entry) {
	if j.entries++; e.Opening != nil {
		j.dirs[string(e.Opening.Output)] = workdir.Paths{Dir: string(e.Opening.Dir), Draft: string(e.Opening.Draft)}
	}
}

// write does nothing for a job that has no journal.
func (j *Journal) write(e entry) error {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if o := e.Opening; o != nil && j.dirs[string(o.Output)].Dir == string(o.Dir) {
		return nil
	} else if p := e.Publishing; p != nil && j.entries > detailedEntries {
		p.Notes, p.Summary.Details = nil, outcome.Details{}
	}
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if err := j.store(data); err != nil {
		return diag.Wrap(diag.DataUnusable, fmt.Errorf("cannot record how far it is: %w", err))
	}
	j.count(e)
	return nil
}

// Discard removes the job's work directories, but for those that a run has open.
func (j *Journal) Discard() error { return j.discard(nil) }

// discard also spares those of the outputs that have failed.
func (j *Journal) discard(results []Result) (err error) {
	failed := map[string]bool{}
	for _, r := range results {
		failed[r.Output] = failed[r.Output] || r.Err != nil
	}
	for output, paths := range j.dirs {
		stored, _ := workdir.Peek(paths).StoredPlan() // one that cannot be read is not known to be a newer release's
		if _, errPlan := plan.Parse(stored); !failed[output] && !errors.Is(errPlan, plan.ErrNewer) {
			err = errors.Join(err, workdir.Tidy(paths))
		}
	}
	return err
}
