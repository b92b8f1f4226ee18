package input

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"headroom/internal/node/fit"
	"headroom/internal/text/diag"
)

var (
	nodeTypes = table{
		required: []string{"name", "cpu", "memory", "price"},
		optional: []string{"reserved_cpu", "reserved_memory", "pods", "speed", "threads_per_core", "numa_nodes", "labels", "resources"},
		example:  "examples/fit/node-types.csv",
	}
	shapes = table{required: []string{"cpu", "memory"}, optional: []string{"name", "throughput"}, example: "examples/fit/shapes.csv"}
)

// size reads the CPU and the memory, which must be there.
func (r *row) size() fit.Amounts {
	size := fit.Amounts{fit.CPU: r.amount("cpu"), fit.Memory: r.amount("memory")}
	r.positive("cpu", float64(size[fit.CPU]))
	if size[fit.Memory] < 1<<20 {
		r.fail("memory", "give at least 1Mi")
	}
	return size
}

// NodeTypes reads a table of machines and their prices. The notes tell of prices that were converted.
func NodeTypes(data []byte) (types []fit.NodeType, notes []diag.Notice, _ error) {
	s, err := nodeTypes.read(data)
	if err != nil {
		return nil, nil, err
	}
	prices, notes := s.rates("price")
	for i, r := range s.rows {
		t := fit.NodeType{Node: r.node(), Price: prices[i], Speed: 1}
		if r.cells["speed"] != "" {
			t.Speed = r.positive("speed", r.scaled("speed"))
		}
		types = append(types, t)
	}
	return types, notes, s.fault()
}

func (r *row) node() (n fit.Node) {
	n.Name, n.ThreadsPerCore, n.NUMANodes = r.cells["name"], r.whole("threads_per_core", 8), r.whole("numa_nodes", 64)
	if n.Name == "" {
		r.fail("name", "give each type one")
	}
	pairs := strings.Fields(strings.ReplaceAll(r.cells["labels"], ",", " "))
	var err error
	if n.Labels, err = labels.ConvertSelectorToLabelsMap(strings.Join(pairs, ",")); err != nil || len(n.Labels) < len(pairs) {
		r.fail("labels", "give key=value, each key once, with spaces between several")
	}
	capacity := r.size()
	if r.cells["pods"] != "" {
		capacity[fit.Pods] = int64(r.positive("pods", float64(r.whole("pods", 100_000))))
	}
	if err := AddAmounts(capacity, r.cells["resources"]); err != nil {
		r.fail("resources", err.Error())
	}
	n.Status.Capacity = capacity.List()
	if r.cells["reserved_cpu"]+r.cells["reserved_memory"] != "" {
		capacity[fit.CPU] -= r.amount("reserved_cpu")
		capacity[fit.Memory] -= r.amount("reserved_memory")
		n.Status.Allocatable = capacity.List()
	}
	if capacity[fit.CPU] <= 0 {
		r.fail("reserved_cpu", "give less than the node has, such as 100m")
	} else if capacity[fit.Memory] <= 0 {
		r.fail("reserved_memory", "give less than the node has, such as 1536Mi")
	}
	return n
}

// Shapes reads a table of pod sizes. Without a throughput, each does as much as it has CPUs.
func Shapes(data []byte) (all []fit.Shape, notes []diag.Notice, _ error) {
	s, err := shapes.read(data)
	if err != nil {
		return nil, nil, err
	}
	for _, r := range s.rows {
		shape := fit.NewShape(r.size())
		shape.Name = cmp.Or(r.cells["name"], shape.Name)
		all = append(all, shape)
	}
	if s.titles["throughput"] != "" {
		var throughputs []float64
		throughputs, notes = s.rates("throughput")
		for i := range all {
			all[i].Throughput = throughputs[i]
		}
	}
	return all, notes, s.fault()
}
