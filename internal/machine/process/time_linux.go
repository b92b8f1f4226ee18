package process

import (
	"time"

	"github.com/prometheus/procfs"
)

// Times is the CPU time of a process, and that of the children it has waited for.
func Times(stat procfs.ProcStat) (own, reaped time.Duration) {
	const tick = 10 * time.Millisecond // on every architecture that Go has
	return time.Duration(stat.UTime+stat.STime) * tick, time.Duration(stat.CUTime+stat.CSTime) * tick
}

// FamilyTime gives a process and its descendants, and the CPU time of those and of all that have ended.
func FamilyTime(pid int) (pids []int, total time.Duration) {
	spent := func(pid int) (own, reaped time.Duration) {
		p, err := procfs.NewProc(pid)
		if err != nil {
			return 0, 0
		}
		stat, _ := p.Stat() // of one that has just ended, it is empty
		return Times(stat)
	}
	// A child that ends meanwhile would be counted twice, or not at all.
	for range 3 {
		_, before := spent(pid)
		pids, total = Family(pid), 0
		for _, member := range pids {
			own, reaped := spent(member)
			total += own + reaped
		}
		if _, after := spent(pid); after == before {
			break
		}
	}
	return pids, total
}
