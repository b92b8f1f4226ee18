package overhead

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"headroom/internal/encode/ffmpeg"
)

// Observe accounts for the machine's time from now on.
func Observe(ctx context.Context, length time.Duration) (Account, error) {
	before, err := clocks()
	if err == nil {
		err = pause(ctx, length)
	}
	if err != nil {
		return Account{}, err
	}
	after, err := clocks()
	if err != nil {
		return Account{}, err
	}
	after.describe()
	a := account(before, after)
	a.began, a.ended = before.at, after.at
	return a, nil
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// DefaultJob takes one CPU for a second or so, and touches no disk.
var DefaultJob = strings.Fields("ffmpeg -nostdin -v error -filter_threads 1 -f lavfi -i testsrc2=s=640x360:r=25:d=6 -c:v libx264 -threads 1 -preset veryfast -f null -")

// CheckJob fails where this machine lacks a job's program.
func CheckJob(job []string) error {
	if _, err := exec.LookPath(job[0]); err != nil {
		return fmt.Errorf("the job needs %s, here as well as in the image; install it, or give another job after --", job[0])
	}
	return nil
}

// Work is a worker: it runs a job over and over, the next as one exits. It writes the time at its start and at each job's end.
func Work(ctx context.Context, job []string, log io.Writer) error {
	for {
		if _, err := fmt.Fprintln(log, time.Now().UnixMicro()); err != nil {
			return err
		}
		if err := (ffmpeg.Command{Program: job[0], Args: job[1:]}).Run(ctx, ffmpeg.Anywhere, nil); err != nil {
			return fmt.Errorf("the job failed: %w", err)
		}
	}
}

// marks are the times that a worker wrote, less any line that is still being written.
func marks(log string) (times []time.Time) {
	for line := range strings.Lines(log) {
		if micros, err := strconv.ParseInt(strings.TrimSpace(line), 10, 64); err == nil && strings.HasSuffix(line, "\n") {
			times = append(times, time.UnixMicro(micros))
		}
	}
	return times
}

// done counts the jobs between two times. One that straddles either counts in part, or else long jobs would make the count jump.
func done(times []time.Time, from, to time.Time) (jobs float64) {
	for i := 1; i < len(times); i++ {
		length := times[i].Sub(times[i-1])
		if inside := min(length, to.Sub(times[i-1]), times[i].Sub(from), to.Sub(from)); inside > 0 {
			jobs += float64(inside) / float64(length)
		}
	}
	return jobs
}

// WorkerGroup is some workers in one kind of place.
type WorkerGroup interface {
	// Start gives the UIDs of their pods, if they have any.
	Start(ctx context.Context, count int) (uids []string, err error)
	// Logs gives what each has written, and fails if one has ended.
	Logs(ctx context.Context) ([]string, error)
	Stop(ctx context.Context) error
}

// Bare is workers that are plain processes.
type Bare struct {
	Command []string

	stop    context.CancelFunc
	running sync.WaitGroup
	mu      sync.Mutex
	logs    []string
	failure error
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// Start is as in WorkerGroup.
func (b *Bare) Start(ctx context.Context, count int) ([]string, error) {
	ctx, b.stop = context.WithCancel(ctx)
	b.logs, b.failure = make([]string, count), nil
	for i := range count {
		b.running.Go(func() {
			err := ffmpeg.Command{Program: b.Command[0], Args: b.Command[1:]}.Run(ctx, ffmpeg.Anywhere, writerFunc(func(p []byte) {
				b.mu.Lock()
				defer b.mu.Unlock()
				b.logs[i] += string(p)
			}))
			b.mu.Lock()
			defer b.mu.Unlock()
			b.failure = cmp.Or(b.failure, err, errors.New("a worker ended"))
		})
	}
	return nil, nil
}

// Logs is as in WorkerGroup.
func (b *Bare) Logs(context.Context) ([]string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.logs), b.failure
}

// Stop is as in WorkerGroup.
func (b *Bare) Stop(context.Context) error {
	b.stop()
	b.running.Wait()
	return nil
}

// Measurement is one worker group's turn on the machine.
type Measurement struct {
	// Jobs is scaled to 30 seconds.
	Jobs float64 `json:"jobs_per_30s"`
	Account
}

// jobTimeout is how long to wait for a job to end.
const jobTimeout = 5 * time.Minute

// Measure has a group work for a length of time, once each worker has a job behind it.
func Measure(ctx context.Context, workerGroup WorkerGroup, workers int, length time.Duration) (s Measurement, err error) {
	defer func() { err = cmp.Or(err, workerGroup.Stop(context.WithoutCancel(ctx))) }()
	uids, err := workerGroup.Start(ctx, workers)
	if err != nil {
		return s, err
	}
	if _, err := awaitJobs(ctx, workerGroup, time.Time{}); err != nil {
		return s, err
	}
	if s.Account, err = Observe(ctx, length); err != nil {
		return s, err
	}
	if s.Pods = slices.DeleteFunc(s.Pods, func(p Pod) bool { return !slices.Contains(uids, p.UID) }); len(s.Pods) < len(uids) {
		return s, errors.New("the pods' processes cannot be seen from here; run this on the node itself, outside any container or with hostPID")
	}
	all, err := awaitJobs(ctx, workerGroup, s.ended)
	for _, times := range all {
		s.Jobs += done(times, s.began, s.ended) * 30 / s.Seconds
	}
	return s, err
}

// awaitJobs gives each worker's marks, once each has ended a job after a time.
func awaitJobs(ctx context.Context, workerGroup WorkerGroup, after time.Time) ([][]time.Time, error) {
	for deadline := time.Now().Add(jobTimeout); time.Now().Before(deadline); {
		logs, err := workerGroup.Logs(ctx)
		if err != nil {
			return nil, err
		}
		var all [][]time.Time
		for _, log := range logs {
			if times := marks(log); len(times) > 1 && times[len(times)-1].After(after) {
				all = append(all, times)
			}
		}
		if len(all) == len(logs) {
			return all, nil
		}
		if err := pause(ctx, 500*time.Millisecond); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("no job ended in %s; give one that takes seconds", jobTimeout)
}
