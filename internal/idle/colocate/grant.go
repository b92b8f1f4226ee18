package colocate

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/utils/cpuset"

	"headroom/api/v1alpha1"
	"headroom/internal/machine/topology"
)

// Grant is where best-effort work may run.
//
// Work under a quota runs in bursts, and is stopped between them with whatever it holds, which lengthens the services' tail.
// So CPUs are taken away instead. The last one is left whole, at idle priority, unless the policy allows a quota on it.
type Grant struct {
	CPUs cpuset.CPUSet
	// Quota is the part of that one CPU, or 0 for none.
	Quota float64
}

// Size is the most CPUs that the grant lets it use.
func (g Grant) Size() float64 { return cmp.Or(g.Quota, float64(g.CPUs.Size())) }

// Least is the smallest grant within this one that a policy allows.
func (g Grant) Least(policy v1alpha1.CPUPolicy) Grant {
	cpus := g.CPUs.List()
	return newGrant(policy, cpus[max(0, len(cpus)-1):], Floor)
}

// newGrant makes every grant, so that none has a quota unasked.
func newGrant(policy v1alpha1.CPUPolicy, cpus []int, quota float64) Grant {
	if !policy.AllowQuota {
		quota = 0
	}
	return Grant{cpuset.New(cpus...), quota}
}

// place turns the limit into a grant. It changes the last one as little as it can.
func (t *Throttle) place(rules Rules, shared cpuset.CPUSet) {
	n := newNode(rules, shared, t.trend.slow)
	t.avoided = n.busyCores(t.avoided)
	usable := shared.Difference(t.avoided)
	t.Limit = max(Floor, min(t.Limit, float64(usable.Size())))
	held, spare := n.ranked(t.Grant.CPUs.Intersection(usable), t.Grant.CPUs), n.ranked(usable.Difference(t.Grant.CPUs), t.Grant.CPUs)
	// Between taking a CPU and giving it back lies this much, so that noise does neither.
	slack, expected := max(0.1, 0.025*float64(shared.Size())), 0.0
	for _, cpu := range held {
		expected += n.idle(cpu)
	}
	for len(held) > 1 && expected > t.Limit+slack {
		last := held[len(held)-1]
		held, spare, expected, t.cooldownEnd = held[:len(held)-1], append(spare, last), expected-n.idle(last), t.clock+cooldown
	}
	for len(spare) > 0 && (len(held) == 0 || t.clock >= t.cooldownEnd && expected+n.idle(spare[0]) <= t.Limit+1e-9) {
		held, expected, spare = append(held, spare[0]), expected+n.idle(spare[0]), spare[1:]
	}
	if len(held) == 1 && len(spare) > 0 && n.idle(spare[0]) > expected+0.3 && (expected < t.Limit || !rules.AllowQuota) {
		held, expected = spare[:1], n.idle(spare[0]) // a service has settled on the one CPU
	}
	if len(held) == 0 {
		last := n.ranked(shared, cpuset.New())[0]
		if old := t.Grant.CPUs.Intersection(shared).List(); len(old) == 1 && n.load[n.core[old[0]]] < n.load[n.core[last]]+0.3 {
			last = old[0]
		}
		t.Grant, t.Limit, t.Reason = newGrant(rules.CPUPolicy, []int{last}, Floor), Floor, BusyCores
		return
	}
	quota := t.quota(len(held), expected)
	t.Grant = newGrant(rules.CPUPolicy, held, quota)
	if len(spare) == 0 && quota == 0 {
		if t.Reason = Nothing; usable.Size() < shared.Size() {
			t.Reason = BusyCores
		}
	}
}

// quota is what would hold the work to the limit, or 0 where its CPUs do. It moves in steps, since each write of one also refills it.
func (t *Throttle) quota(cpus int, idle float64) float64 {
	const step = 0.02
	switch old := t.Grant.Quota; {
	case cpus > 1 || t.Limit >= 1-step:
		return 0
	case t.Limit > 0.5 && (t.Limit >= idle || old == 0 && t.Limit > idle-2*step):
		return 0 // the services leave it no more than that
	case old > 0 && math.Abs(old-t.Limit) < step && t.Limit > Floor:
		return old
	}
	return t.Limit
}

// node is the CPUs as the services use them.
type node struct {
	Rules
	shared  cpuset.CPUSet
	service []float64
	// core, siblings and load give each CPU's core, the CPUs of that, and the services' use of them all.
	core     map[int]int
	siblings map[int][]int
	load     map[int]float64
}

func newNode(rules Rules, shared cpuset.CPUSet, service []float64) node {
	n := node{rules, shared, service, map[int]int{}, map[int][]int{}, map[int]float64{}}
	for _, cpu := range slices.Concat(rules.Machine.CPUs, topology.Flat(shared.Difference(rules.Machine.Online())).CPUs) {
		n.core[cpu.ID], n.siblings[cpu.Core] = cpu.Core, append(n.siblings[cpu.Core], cpu.ID)
		n.load[cpu.Core] += n.use(cpu.ID)
	}
	return n
}

func (n node) use(cpu int) float64 {
	if cpu >= len(n.service) {
		return 0
	}
	return min(max(n.service[cpu], 0), 1)
}

// idle is what best-effort work would get out of a CPU.
func (n node) idle(cpu int) float64 {
	if n.Apart {
		return 1
	}
	return 1 - n.use(cpu)
}

// busyCores are the CPUs of the cores that best-effort work must stay off. No priority holds between two threads of
// one core, and a service moves between them freely, so the busy CPU is left too. A core is free again at half the use.
//
// A service that is spread thinly over every core is left only as many as it would fill. The kernel wakes it on idle cores
// first, so it gathers there.
func (n node) busyCores(before cpuset.CPUSet) cpuset.CPUSet {
	const saturated, stickiness = 0.7, 0.25
	var (
		busy, avoided []int
		needed        float64
		rank, kept    = map[int]float64{}, map[int]float64{}
	)
	for core, cpus := range n.siblings {
		least := share(n.BusyCorePercent)
		if slices.ContainsFunc(cpus, before.Contains) {
			least, kept[core] = least/2, stickiness
		}
		if needed += n.load[core]; least > 0 && (len(cpus) > 1 || n.Apart) && n.load[core] > least {
			busy, rank[core] = append(busy, core), n.load[core]+kept[core]
		}
	}
	slices.SortFunc(busy, func(a, b int) int { return cmp.Or(cmp.Compare(rank[b], rank[a]), a-b) })
	for i, core := range busy {
		if float64(i) < needed+2*kept[core] || slices.ContainsFunc(n.siblings[core], func(cpu int) bool { return n.use(cpu)+kept[core] > saturated }) {
			avoided = append(avoided, n.siblings[core]...)
		}
	}
	return cpuset.New(avoided...)
}

// ranked lists CPUs from the best to the worst for best-effort work: those whose sibling it has, so that
// the services keep whole cores, then the quietest, then the highest, since interrupts favour the lowest.
func (n node) ranked(cpus, held cpuset.CPUSet) []int {
	paired := func(cpu int) (count int) {
		for _, sibling := range n.siblings[n.core[cpu]] {
			if sibling != cpu && held.Contains(sibling) {
				count++
			}
		}
		return count
	}
	list := cpus.UnsortedList()
	slices.SortFunc(list, func(a, b int) int {
		coreA, coreB := n.core[a], n.core[b]
		return cmp.Or(paired(b)-paired(a), cmp.Compare(math.Round(10*n.load[coreA]), math.Round(10*n.load[coreB])), coreB-coreA, b-a)
	})
	return list
}

// SplitQuota shares a quota among pods, given what each has lately used and the share that it had.
// One that left part of its share unused gets a little over its use, and the others get the rest in equal parts.
func SplitQuota(quota float64, used, had []float64) []float64 {
	const least = 0.01 // the kernel's: 1 ms in 100
	shares, even, hungry := make([]float64, len(used)), quota/float64(len(used)), 0
	for i := range used {
		if wants := max(least, 1.5*used[i]); used[i] < had[i]/2 && wants < even {
			shares[i], quota = wants, quota-wants
		} else {
			hungry++
		}
	}
	for i := range shares {
		if hungry == 0 {
			shares[i] = max(least, even)
		} else if shares[i] == 0 {
			shares[i] = max(least, quota/float64(hungry))
		}
	}
	return shares
}
