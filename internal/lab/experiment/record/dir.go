package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
)

// The files of a results directory. The CSV file and the report are made from the first two.
const (
	runFile    = "run.json"
	trialsFile = "trials.jsonl"
	scratchDir = ".headroom-scratch"
	StudyFile  = "study.yaml"
	CSVFile    = "results.csv"
	ReportFile = "report.html"
)

// ErrNoResults is the error for a directory that no run has written to.
var ErrNoResults = errors.New("holds no results")

// header is the run's file. It has the notes twice, since version 1 reads and writes only their messages.
type header struct {
	*Run
	Messages []string `json:"notes,omitempty"`
}

// Read loads a results directory, even while a run adds to it.
func Read(dir string) (Run, error) {
	var r Run
	data, err := os.ReadFile(filepath.Join(dir, runFile))
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return r, fmt.Errorf("%s %w; give the directory that 'headroom experiment run' wrote with -o", dir, ErrNoResults)
	} else if err != nil {
		return r, err
	}
	damaged := func(file string, cause any) error {
		return fmt.Errorf("%s is damaged (%v); restore it, or run the study into a new directory", filepath.Join(dir, file), cause)
	}
	stored := header{Run: &r}
	if err := json.Unmarshal(data, &stored); r.Version > Version {
		return r, fmt.Errorf("%s was written by a newer Headroom (format %d); use that one", dir, r.Version)
	} else if err != nil {
		return r, damaged(runFile, err)
	}
	for _, message := range stored.Messages[min(len(r.Notes), len(stored.Messages)):] {
		r.Notes = append(r.Notes, diag.Notice{Code: diag.Unclassified, Message: message})
	}
	if len(r.Sweeps) == 0 || slices.ContainsFunc(r.Sweeps, func(s Sweep) bool { _, known := MeasureNamed(s.Measure); return !known }) {
		return r, damaged(runFile, "it lacks a sweep or a measure")
	}
	if data, err = os.ReadFile(filepath.Join(dir, trialsFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	number := 0
	for line := range bytes.Lines(whole(data)) {
		var t Trial
		if number++; json.Unmarshal(line, &t) != nil || t.Sweep < 0 || t.Sweep >= len(r.Sweeps) {
			return r, damaged(trialsFile, fmt.Sprint("at line ", number))
		}
		r.Trials = append(r.Trials, t)
	}
	return r, nil
}

// whole leaves out a last line that a crash cut short.
func whole(lines []byte) []byte { return lines[:bytes.LastIndexByte(lines, '\n')+1] }

// Journal is a results directory that a run has to itself.
type Journal struct {
	Run
	dir *store.Dir
}

// Open locks a directory, and reads the run in it. Where there is none yet, the Version is 0.
func Open(path string) (*Journal, error) {
	entries, _ := os.ReadDir(path)
	if _, err := Read(path); err != nil && !errors.Is(err, ErrNoResults) {
		return nil, err
	} else if err != nil && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lock" && e.Name() != scratchDir }) {
		return nil, fmt.Errorf("%s holds other files; give -o a new or empty directory", path)
	}
	dir, err := store.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; choose another directory with -o", path, err)
	}
	run, err := Read(path)
	if err != nil && !errors.Is(err, ErrNoResults) {
		return nil, errors.Join(err, dir.Close())
	}
	return &Journal{run, dir}, nil
}

// Scratch makes a directory for sources and outputs, which Close removes.
func (j *Journal) Scratch() (string, error) {
	path, err := filepath.Abs(j.dir.Path(scratchDir))
	return path, errors.Join(err, os.MkdirAll(path, 0o755))
}

// Save stores the run as it now stands, and the study's text beside it.
func (j *Journal) Save(study []byte) error {
	j.Version = Version
	run, err := json.MarshalIndent(header{&j.Run, diag.Messages(j.Notes)}, "", " ")
	var trials bytes.Buffer
	for _, t := range j.Trials {
		err = errors.Join(err, json.NewEncoder(&trials).Encode(t))
	}
	if err != nil {
		return err
	}
	return errors.Join(j.dir.Put(runFile, run), j.dir.Put(trialsFile, trials.Bytes()), j.dir.Put(StudyFile, study))
}

// Add stores one more trial, for good.
func (j *Journal) Add(t Trial) error {
	file, err := os.OpenFile(j.dir.Path(trialsFile), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	j.Trials = append(j.Trials, t)
	return errors.Join(json.NewEncoder(file).Encode(t), file.Sync(), file.Close())
}

// Close unlocks the directory, and removes it if nothing was stored.
func (j *Journal) Close() error {
	err := errors.Join(os.RemoveAll(j.dir.Path(scratchDir)), j.dir.Close())
	_ = os.Remove(j.dir.Path("lock"))
	_ = os.Remove(j.dir.Root())
	return err
}
