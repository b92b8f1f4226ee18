// Command bench-tune holds tune against a full sweep: it gives it a quarter of the sweep's time, and looks
// up its choice among the sweep's results. Its arguments go to both. "make bench-tune" runs it.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"headroom/internal/lab/stats"
)

type choice struct {
	Workers, Threads int
	Chunk            float64 `json:"chunk_seconds"`
}

type trial struct {
	choice
	FPS     float64
	Seconds []float64
	Flaw    string
}

type result struct {
	choice
	Trials []trial
	took   time.Duration
}

func tune(flags ...string) (r result, _ error) {
	cmd := exec.Command("bin/headroom", slices.Concat([]string{"tune", "--json", "--no-save"}, os.Args[1:], flags)...)
	cmd.Stderr = os.Stderr
	began := time.Now()
	out, err := cmd.Output()
	if r.took = time.Since(began); err == nil {
		err = json.Unmarshal(out, &r)
	}
	return r, err
}

func run() error {
	sweep, err := tune("--sweep")
	if err != nil {
		return err
	}
	best := sweep.Trials[0]
	fmt.Println("workers threads  chunk     fps  against the best")
	for _, t := range sweep.Trials {
		fmt.Printf("%7d %7d %5.1fs %7.1f  %s %s\n", t.Workers, t.Threads, t.Chunk, t.FPS, stats.PairedRatio(best.Seconds, t.Seconds).Change(), t.Flaw)
	}
	// The budget does not count the start and the end of the process.
	tuned, err := tune("--budget", (sweep.took/4 - 200*time.Millisecond).String())
	if err != nil {
		return err
	}
	fmt.Printf("The sweep took %.1f s. tune took %.1f s, %.1f%% of that, and chose %+v.\n",
		sweep.took.Seconds(), tuned.took.Seconds(), 100*tuned.took.Seconds()/sweep.took.Seconds(), tuned.choice)
	at := slices.IndexFunc(sweep.Trials, func(t trial) bool { return t.choice == tuned.choice })
	if at < 0 {
		return errors.New("the sweep's sample was too short for that choice; give it a larger --budget")
	}
	gap := stats.PairedRatio(best.Seconds, sweep.Trials[at].Seconds)
	fmt.Printf("That came in place %d of %d in the sweep, at %s against the best.\n", at+1, len(sweep.Trials), gap.Change())
	if !near(gap) || 4*tuned.took > sweep.took {
		return errors.New("want a choice within 3% and within noise of the best, in a quarter of the time")
	}
	return nil
}

// near asks for more than noise, which a few rounds would grant to almost any choice.
func near(speed stats.Interval) bool { return speed.Noise() && speed.Estimate >= 0.97 }

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench-tune:", err)
		os.Exit(1)
	}
}
