package rig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"k8s.io/utils/cpuset"

	"headroom/internal/lab/experiment/jobs"
	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/session"
	"headroom/internal/lab/experiment/study"
	"headroom/internal/machine/pool"
	"headroom/internal/text/diag"
)

// Machine is the place whose sessions are children of this process.
type Machine struct {
	study     *study.Study
	dir, name string
	found     jobs.Description
	// The load has some CPUs, and the work the others. unsplit says why they could not be parted.
	load, work cpuset.CPUSet
	unsplit    error
	sessions   []*session.Client
}

// NewMachine describes this one. Its sessions work below dir.
func NewMachine(ctx context.Context, s *study.Study, dir string) (*Machine, error) {
	m := &Machine{study: s, dir: dir, load: pool.Allowed(), work: pool.Allowed()}
	m.name, _ = os.Hostname()
	defer m.Clear() //nolint:errcheck // it cannot fail
	var err error
	if m.found, err = m.open(m.work).Describe(ctx, slices.Concat(s.Programs())...); err != nil {
		return nil, err
	}
	if s.Service != nil && (m.hosts() || !s.Load.CPUs.IsEmpty()) {
		m.load, m.work, m.unsplit = s.Load.Apart(m.found.Machine, m.work)
	}
	return m, nil
}

// hosts reports whether more than a load runs here.
func (m *Machine) hosts() bool { return m.study.Encode != nil || m.study.Service.Command != nil }

// Describe is Place's.
func (m *Machine) Describe() (record.Facts, []diag.Notice) {
	return m.found.Facts, BusyWarning("This machine", m.found)
}

// BusyWarning gives a note if a machine was busy with other work.
func BusyWarning(name string, d jobs.Description) []diag.Notice {
	if d.Busy < jobs.BusyThreshold {
		return nil
	}
	return []diag.Notice{diag.New(diag.MachineBusy,
		"%s was %.0f%% busy before the start, which lowers the figures and widens their intervals.", name, d.Busy)}
}

// CheckPrograms says which of some programs a machine does not have.
func CheckPrograms(name string, d jobs.Description, programs []string) error {
	if at := slices.IndexFunc(programs, func(p string) bool { return slices.Contains(d.Missing, p) }); at >= 0 {
		return fmt.Errorf("%s has no program %s", name, programs[at])
	}
	return nil
}

// Check is Place's.
func (m *Machine) Check(_ context.Context, s study.Setting) error {
	encode, service, load := m.study.Programs()
	if s.WrkThreads == 0 {
		load = nil
	}
	_, crowded := m.workers(s)
	switch e, v := m.study.Encode, m.study.Service; {
	case v != nil && v.Chart != "", len(s.NodeSelector) > 0, m.study.Builtin, s.Threshold > 0:
		return errors.New("a chart, a node selector, a threshold and the built-in workload need a cluster; set the factor where to cluster")
	case e != nil && slices.ContainsFunc(e.Sources, func(source string) bool { return strings.Contains(source, "://") }):
		return errors.New("this machine reads only its own files as sources")
	case s.Colocation == study.Protected && e.Command != nil:
		return errors.New("a command cannot run with Headroom's protection; give flags")
	case v != nil && s.WrkThreads == 0 && runtime.GOOS != "linux", s.Limit == study.Pinned && !pool.Pins:
		return errors.New("pinning and the open loop need Linux")
	case jobs.NeedsGroups(s) && m.found.NoGroups != "":
		return errors.New(m.found.NoGroups)
	}
	return cmp.Or(CheckPrograms("this machine", m.found, slices.Concat(encode, service, load)), m.unsplit, crowded)
}

func (m *Machine) workers(s study.Setting) (int, error) {
	node := study.Node{Name: "this machine", Machine: m.found.Machine, Allowed: m.work, CPUs: float64(m.work.Size()), Memory: cmp.Or(m.found.Memory, math.MaxInt64)}
	if m.study.Service != nil {
		node.Name = "this machine, beside the load,"
	}
	counts, err := s.Spread([]study.Node{node})
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

// Stage is Place's.
func (m *Machine) Stage(_ context.Context, s study.Setting) (Stage, error) {
	stage := Stage{Address: "127.0.0.1"}
	workers, err := m.workers(s)
	if m.study.Encode != nil && s.Colocation != study.Alone {
		here := func(_ context.Context, source string) (string, error) { return source, nil }
		stage.WorkerGroups = []WorkerGroup{{Client: m.open(m.work), Workers: workers, OnNode: workers, Locate: here}}
	}
	if m.study.Service != nil {
		if stage.Load = m.open(m.load); m.hosts() {
			stage.Host = m.open(m.work)
		}
	}
	return stage, err
}

// Clear is Place's.
func (m *Machine) Clear() error {
	for _, s := range m.sessions {
		s.Close()
	}
	m.sessions = nil
	return nil
}

func (m *Machine) open(cpus cpuset.CPUSet) *session.Client {
	client := session.Open(m.name, "", func(in io.Reader, out io.Writer) error {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		var log bytes.Buffer
		cmd := exec.Command(self, "experiment", "session", m.dir)
		cmd.Stdout, cmd.Stderr = out, &log
		// Wait would wait for a copy that exec made itself, and so never see the session die.
		stdin, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		go func() {
			_, _ = io.Copy(stdin, in)
			stdin.Close()
		}()
		if err := pool.RunOn(cpus, cmd); err != nil {
			return fmt.Errorf("the measuring process ended (%w) %.300s", err, &log)
		}
		return nil
	})
	m.sessions = append(m.sessions, client)
	return client
}
