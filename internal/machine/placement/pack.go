package placement

import (
	"cmp"
	"maps"
	"slices"

	"headroom/internal/machine/topology"
)

// usable lists the allowed CPUs so that neighbours share the most, with whole cores before split ones.
func (s Supply) usable() []topology.CPU {
	cpus := s.Machine.Only(s.Allowed).CPUs
	if len(cpus) < s.Allowed.Size() {
		cpus = append(cpus, topology.Flat(s.Allowed.Difference(s.Machine.Online())).CPUs...)
	}
	siblings := sizes(cpus, topology.Core)
	slices.SortFunc(cpus, func(a, b topology.CPU) int {
		if order := cacheDomain(a).compare(cacheDomain(b)); order != 0 {
			return order
		}
		return cmp.Or(siblings[b.Core]-siblings[a.Core], a.Socket-b.Socket, a.Core-b.Core, a.ID-b.ID)
	})
	return cpus
}

func sizes[K comparable](cpus []topology.CPU, groupOf func(topology.CPU) K) map[K]int {
	sizes := map[K]int{}
	for _, cpu := range cpus {
		sizes[groupOf(cpu)]++
	}
	return sizes
}

func largest[K comparable](sizes map[K]int) int {
	return slices.Max(append(slices.Collect(maps.Values(sizes)), 0))
}

// domain is what the CPUs of a slot have in common. That always includes their speed, since the
// threads of one encoder wait for the slowest of them.
type domain struct{ class, outer, inner int }

func (d domain) compare(other domain) int {
	return cmp.Or(d.class-other.class, d.outer-other.outer, d.inner-other.inner)
}

func cacheDomain(cpu topology.CPU) domain { return domain{topology.Speed(cpu), cpu.Node, cpu.L3} }
func nodeSocketDomain(cpu topology.CPU) domain {
	return domain{topology.Speed(cpu), cpu.Node, cpu.Socket}
}
func nodeDomain(cpu topology.CPU) domain   { return domain{topology.Speed(cpu), cpu.Node, 0} }
func socketDomain(cpu topology.CPU) domain { return domain{topology.Speed(cpu), cpu.Socket, 0} }
func classDomain(cpu topology.CPU) domain  { return domain{topology.Speed(cpu), 0, 0} }

// pack cuts usable CPUs into groups of a width: within each cache first, then from what is left of each
// node. Groups cross nodes only where they are wider than any node.
func pack(cpus []topology.CPU, width int) [][]topology.CPU {
	groups, left := cut(cpus, width, cacheDomain)
	if len(left) < width {
		return groups
	}
	wider := []func(topology.CPU) domain{nodeSocketDomain, nodeDomain}
	if width > largest(sizes(cpus, topology.Node)) {
		wider = []func(topology.CPU) domain{socketDomain, classDomain}
	}
	for _, domainOf := range wider {
		// A stray sibling among whole cores would split every core after it, so those go last.
		siblings := sizes(left, topology.Core)
		slices.SortStableFunc(left, func(a, b topology.CPU) int {
			return cmp.Or(domainOf(a).compare(domainOf(b)), siblings[b.Core]-siblings[a.Core])
		})
		var more [][]topology.CPU
		more, left = cut(left, width, domainOf)
		groups = append(groups, more...)
	}
	return groups
}

func cut(cpus []topology.CPU, width int, domainOf func(topology.CPU) domain) (groups [][]topology.CPU, left []topology.CPU) {
	for len(cpus) > 0 {
		if len(cpus) >= width && domainOf(cpus[0]) == domainOf(cpus[width-1]) {
			groups, cpus = append(groups, cpus[:width]), cpus[width:]
		} else {
			left, cpus = append(left, cpus[0]), cpus[1:]
		}
	}
	return groups, left
}

// spread orders groups so that any first few are the best and as far apart as can be: those within a cache
// before those across, a core each before any is shared, fast cores before slow ones, and each cache in turn.
func spread(groups [][]topology.CPU, seed uint64) [][]topology.CPU {
	type ranked struct {
		group                 []topology.CPU
		crosses, shared, turn int
	}
	type round struct {
		cache  domain
		shared int
	}
	order := make([]ranked, 0, len(groups))
	onCore, inCache := map[int]int{}, map[round]int{}
	start := int(seed % uint64(len(groups)))
	for _, group := range slices.Concat(groups[start:], groups[:start]) {
		this := round{cacheDomain(group[0]), onCore[group[0].Core]}
		r := ranked{group: group, shared: this.shared, turn: inCache[this]}
		if slices.ContainsFunc(group, func(cpu topology.CPU) bool { return cacheDomain(cpu) != this.cache }) {
			r.crosses = 1
		}
		order = append(order, r)
		onCore[group[0].Core]++
		inCache[this]++
	}
	slices.SortStableFunc(order, func(a, b ranked) int {
		return cmp.Or(a.crosses-b.crosses, a.shared-b.shared, topology.Speed(a.group[0])-topology.Speed(b.group[0]), a.turn-b.turn)
	})
	ordered := make([][]topology.CPU, len(order))
	for i, r := range order {
		ordered[i] = r.group
	}
	return ordered
}
