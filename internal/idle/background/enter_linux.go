package background

import (
	"fmt"
	"os"
	"time"

	"k8s.io/utils/cpuset"

	"headroom/api/v1alpha1"
	"headroom/internal/idle/colocate"
	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/cputime"
	"headroom/internal/machine/pool"
	"headroom/internal/machine/process"
	"headroom/internal/machine/topology"
	"headroom/internal/machine/yield"
)

// Enter takes the best protection that is to be had, and keeps to some of a set of CPUs until leave is called.
func Enter(cpus cpuset.CPUSet) (p Protection, leave func(), err error) {
	stat, err := cputime.OpenCPUs()
	if err == nil {
		if err = yield.Self(); err != nil {
			stat.Close()
		}
	}
	if err != nil {
		return p, nil, fmt.Errorf("--background: %w; this sandbox does not allow it, so try nice", err)
	}
	aside := cgroup.StepAside()
	pool.Narrow(cpus)
	policy := v1alpha1.CPUPolicy{Mode: v1alpha1.Threshold, ThresholdPercent: 100, BusyCorePercent: 30}
	rules := colocate.Rules{CPUPolicy: policy, Apart: !aside.Outermost}
	rules.Machine, _ = topology.Read(os.DirFS("/")) // without it, no CPU has a sibling
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		defer stat.Close()
		adjustAffinity(stat, rules, cpus, stop)
	}()
	return describe(aside), func() {
		close(stop)
		<-stopped
		_ = aside.Leave() // the next run removes it
	}, nil
}

func describe(aside cgroup.Aside) Protection {
	const apart = "; it leaves whole CPUs to the others, but shares its last one with them as an equal"
	switch {
	case aside.Outermost && aside.Dir != "":
		return Protection{Full, aside.Dir, "it runs in an idle cgroup, and gives way at once to every program"}
	case aside.Outermost:
		return Protection{Full, "", "it runs in the idle class, and gives way at once to every program"}
	case aside.Dir != "":
		return Protection{Partial, aside.Dir, "it runs in an idle cgroup, and gives way at once to this user's or container's programs" + apart}
	}
	return Protection{Partial, "", "it runs in the idle class, and gives way at once only to programs in its own cgroup or session" + apart +
		". Full protection needs root, outside a container"}
}

// adjustAffinity keeps the process's family off the CPUs that the others need.
func adjustAffinity(stat *cputime.CPUs, rules colocate.Rules, cpus cpuset.CPUSet, stop <-chan struct{}) {
	// Where it gives way at once, a CPU that others use is no loss to them. So only whole cores are ever left, and with no SMT, none.
	if !rules.Apart && len(rules.Machine.By(topology.Core)) == len(rules.Machine.CPUs) && cpus.Equals(rules.Machine.Online()) {
		return
	}
	var throttle colocate.Throttle
	_, spent := process.FamilyTime(os.Getpid())
	for tick := 0; ; tick++ {
		select {
		case <-stop:
			return
		case <-time.After(colocate.Tick):
		}
		pids, total := process.FamilyTime(os.Getpid())
		r, before := colocate.Reading{Shared: cpus}, throttle.Grant.CPUs
		var err error
		if r.Elapsed, r.Busy, r.Niced, err = stat.Next(); err != nil {
			continue
		}
		r.BestEffort, spent = min(max(0, (total-spent).Seconds()/r.Elapsed.Seconds()), float64(cpus.Size())), total
		throttle = throttle.Next(rules, r)
		// x265 moves its threads to all CPUs as they start, so it is done again now and then.
		if now := throttle.Grant.CPUs; !now.Equals(before) || tick%4 == 0 && !now.Equals(rules.Machine.Online()) {
			for _, pid := range pids {
				pool.Pin(pid, now)
			}
		}
	}
}
