// Package session carries a trial's steps to the process that does them, as lines of JSON on its standard
// input and output. That process is a child on this machine, or all that runs in a pod, so both are measured
// by the same code. It clears up and ends when its input does, so nothing outlives a run, even one that is killed.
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

// protocol changes whenever the two sides would misunderstand each other.
const protocol = 2

type step string

const (
	describe step = "describe"
	receive  step = "receive"
	prepare  step = "prepare"
	start    step = "start"
	mark     step = "mark"
	finish   step = "finish"
	request  step = "load"
)

type call struct {
	Protocol int
	Step     step
	Programs []string    `json:",omitempty"`
	InPod    bool        `json:",omitempty"`
	Name     string      `json:",omitempty"`
	Data     []byte      `json:",omitempty"`
	Order    *jobs.Order `json:",omitempty"`
	Load     *Load       `json:",omitempty"`
}

type reply struct {
	Error       string            `json:",omitempty"`
	Description *jobs.Description `json:",omitempty"`
	Path        string            `json:",omitempty"`
	Port        int               `json:",omitempty"`
	Result      *jobs.Result      `json:",omitempty"`
	Service     *record.Service   `json:",omitempty"`
}

type server struct {
	version string
	machine *jobs.Machine
	trial   *jobs.Trial
}

// orphanTimeout is how long a pod waits for the run that made it.
const orphanTimeout = 10 * time.Minute

// Serve answers calls until its input ends. It works in a directory of its own, below the one given.
func Serve(ctx context.Context, in io.Reader, out io.Writer, below, version string) error {
	dir, err := os.MkdirTemp(below, "session-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		return err
	}
	s := &server{version: version, machine: jobs.NewMachine(dir)}
	defer s.clear()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	calls, unclaimed := make(chan call), time.AfterFunc(orphanTimeout, cancel)
	go func() {
		defer cancel()
		for decoder := json.NewDecoder(in); ; unclaimed.Stop() {
			var c call
			if decoder.Decode(&c) != nil {
				return
			}
			calls <- c
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return nil
		case c := <-calls:
			r, err := s.answer(ctx, c)
			if err != nil {
				r = reply{Error: err.Error()}
			}
			if ctx.Err() != nil {
				continue // nobody is reading, and a write would end this process before it has cleared up
			} else if err := json.NewEncoder(out).Encode(r); err != nil {
				return err
			}
		}
	}
}

func (s *server) answer(ctx context.Context, c call) (r reply, err error) {
	switch {
	case c.Protocol != protocol:
		err = fmt.Errorf("its Headroom, %s, is too different from this one; use an image of the same version", s.version)
	case c.Step == describe:
		r.Description = new(s.machine.Describe(ctx, c.Programs, c.InPod))
		r.Description.Facts["Headroom"] = s.version
	case c.Step == receive && filepath.IsLocal(c.Name):
		r.Path = filepath.Join(s.machine.Dir, c.Name)
		err = appendTo(r.Path, c.Data)
	case c.Step == prepare && c.Order != nil:
		s.clear()
		if s.trial, err = s.machine.Prepare(ctx, *c.Order); err == nil {
			r.Port = s.trial.Port
		}
	case c.Step == start && s.trial != nil:
		s.trial.Start(ctx)
	case c.Step == mark && s.trial != nil:
		s.trial.Mark()
	case c.Step == finish && s.trial != nil:
		r.Result = new(jobs.Result)
		*r.Result, err = s.trial.Finish()
		s.clear()
	case c.Step == request && c.Load != nil:
		r.Service, err = c.Load.run(ctx)
	default:
		err = fmt.Errorf("the step %q is out of turn", c.Step)
	}
	return r, err
}

func (s *server) clear() {
	if s.trial != nil {
		s.trial.Close()
	}
	s.trial = nil
}

func appendTo(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
