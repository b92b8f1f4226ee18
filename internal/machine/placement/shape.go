package placement

import (
	"cmp"
	"slices"

	"headroom/internal/machine/topology"
)

// Shape is how many workers run at once, and how many CPUs each has.
type Shape struct {
	Workers, Threads int
	// Forced says that the user named the number of workers, so it holds even where they must share CPUs.
	Forced bool
	// MemoryBound says that more workers would have fitted the CPUs, but not the memory.
	MemoryBound bool
}

// Demand is what the work asks of a shape.
type Demand struct {
	// Workers and Threads are the user's choice, or 0.
	Workers, Threads int
	// Pieces is how many chunks the work falls into at no cost in size.
	Pieces int
	// Indivisible work cannot be cut into more pieces at any cost.
	Indivisible bool
	// WorkerMemory estimates the bytes that a worker of so many threads needs.
	WorkerMemory func(threads int) int64
}

// widest is the number of CPUs beyond which a worker is not widened to save keyframes:
// the encoders make poor use of more.
const widest = 8

// Choose picks the narrowest workers that suit, because a narrow encoder spends least on waiting
// for its own threads. It widens them where memory is short, or where there is too little video to
// give each a chunk of its own without many more keyframes.
func Choose(s Supply, d Demand) Shape {
	cpus := s.usable()
	count := func(width int) int { return max(1, min(len(pack(cpus, width)), s.CPUs()/width)) }
	shareOut := func(workers int) int {
		width := max(1, s.CPUs()/workers)
		for width > 1 && count(width) < workers {
			width--
		}
		return width
	}
	var shape Shape
	switch {
	case d.Workers > 0:
		shape = Shape{Workers: d.Workers, Threads: cmp.Or(d.Threads, shareOut(d.Workers)), Forced: true}
	case d.Threads > 0:
		shape = Shape{Workers: count(d.Threads), Threads: d.Threads}
	case d.Indivisible:
		workers := min(d.Pieces, s.CPUs())
		shape = Shape{Workers: workers, Threads: shareOut(workers)}
	default:
		for i, width := range s.widths(cpus) {
			tooMany := shape.Workers > d.Pieces && width <= widest && count(width) >= 2
			tooLarge := i > 0 && s.affords(d, shape.Threads) < shape.Workers
			if i > 0 && !tooMany && !tooLarge {
				break
			}
			if tooLarge && min(count(width), s.affords(d, width))*width <= s.affords(d, shape.Threads)*shape.Threads {
				continue // no more CPUs would be busy
			}
			shape = Shape{Workers: count(width), Threads: width, MemoryBound: tooLarge}
		}
		// Where memory would still leave CPUs idle, a width that fits the caches badly may leave fewer.
		// It must keep over a quarter more busy, as wider workers use each CPU less well.
		busy := func(width int) int { return min(count(width), s.affords(d, width)) * width }
		core, most := s.core(cpus), min(widest, s.CPUs(), largest(sizes(cpus, cacheDomain)))
		for width := core; width <= most && s.affords(d, shape.Threads) < shape.Workers; width += core {
			if busy(width)*4 > busy(shape.Threads)*5 {
				shape = Shape{Workers: count(width), Threads: width, MemoryBound: true}
			}
		}
	}
	if most := max(1, s.affords(d, shape.Threads)); most < shape.Workers {
		shape.Workers, shape.MemoryBound = most, true
	}
	return shape
}

// affords is how many workers of a width fit in memory.
func (s Supply) affords(d Demand, width int) int {
	if s.Memory == 0 {
		return 1 << 20
	}
	return int(s.Memory / d.WorkerMemory(width))
}

// core is the step between widths. Under a quota no worker has cores of its own.
func (s Supply) core(cpus []topology.CPU) int {
	if len(cpus) == 0 || s.rationed() {
		return 1
	}
	return largest(sizes(cpus, topology.Core))
}

// widths lists, narrowest first, the widths of whole cores that fit the caches and leave at most one CPU
// in sixteen idle. Where a single core does not, as in a cpuset of split cores, it starts from one CPU.
func (s Supply) widths(cpus []topology.CPU) []int {
	core, caches := s.core(cpus), sizes(cpus, cacheDomain)
	var widths []int
	for width := core; width <= s.CPUs(); width += core {
		local := 0
		for _, size := range caches {
			local += size / width
		}
		if min(local, s.CPUs()/width)*width*16 >= s.CPUs()*15 {
			widths = append(widths, width)
		}
	}
	if len(widths) == 0 || widths[0] != core {
		widths = slices.Insert(widths, 0, 1)
	}
	return widths
}
