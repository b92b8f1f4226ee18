package fit

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"headroom/internal/text/diag"
)

// NodeType is a machine that can be had for a price.
type NodeType struct {
	Node
	Price float64
	// Speed is how fast a pod works on it, against the other types.
	Speed float64
}

// Shape is a size that the pod could have.
type Shape struct {
	Name string
	// Requests are those of its main container, and Throughput is the work that one pod does, in any unit.
	Requests   Amounts
	Throughput float64
}

// NewShape names a shape after its requests, and takes it to do as much as it has CPUs.
func NewShape(requests Amounts) Shape {
	return Shape{requests.String(), requests, float64(requests[CPU]) / 1000}
}

// Pairing is one shape of pod on one type of node.
type Pairing struct {
	NodeType string   `json:"node_type"`
	Shape    string   `json:"shape"`
	Price    float64  `json:"price"`
	Fits     int      `json:"fits"`
	Binds    []string `json:"binds"`
	Reason   string   `json:"reason,omitempty"`
	// Throughput is a node's, and UnitPrice the price of one unit of that. Both are 0 where no pod fits.
	Throughput float64 `json:"throughput"`
	UnitPrice  float64 `json:"unit_price"`
	// Nodes is how many a demand takes, and Total their price.
	Nodes int     `json:"nodes,omitempty"`
	Total float64 `json:"total_price,omitempty"`
}

// Cheapest tries each shape on a new node of each type, beside the DaemonSets, and lists the cheapest first:
// for a demand if that is not 0, and else for a unit of throughput.
func (c Cluster) Cheapest(w Workload, types []NodeType, shapes []Shape, demand float64) (pairings []Pairing, notes []diag.Notice, _ error) {
	c.Pods = nil
	// The question is what a node holds, not how the pods lie across several.
	w.Pod = *w.Pod.DeepCopy()
	w.Pod.Spec.TopologySpreadConstraints = nil
	for _, t := range types {
		// A pool of new nodes would get the labels that the pod selects.
		t.Labels = withDefaults(t.Labels, w.Pod.Spec.NodeSelector, map[string]string{
			corev1.LabelHostname: t.Name, corev1.LabelInstanceTypeStable: t.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		})
		c.Nodes = []Node{t.Node}
		for _, shape := range shapes {
			r, err := c.Count(w.Requesting(shape.Requests))
			if err != nil {
				return nil, nil, err
			}
			count := r.Nodes[0]
			p := Pairing{NodeType: t.Name, Shape: shape.Name, Price: t.Price, Fits: count.Fits, Binds: count.Binds, Reason: count.Reason}
			if p.Throughput = float64(p.Fits) * shape.Throughput * t.Speed; p.Fits > 0 {
				const slack = 1e-9 // so that 0.3 over 0.1 is three nodes
				p.UnitPrice, p.Nodes = t.Price/p.Throughput, int(math.Ceil(demand/p.Throughput*(1-slack)))
				p.Total = float64(p.Nodes) * t.Price
			}
			pairings, notes = append(pairings, p), append(notes, r.Notes...)
		}
	}
	slices.SortStableFunc(pairings, func(a, b Pairing) int {
		return cmp.Or(min(1, b.Fits)-min(1, a.Fits), cmp.Compare(a.Total, b.Total), cmp.Compare(a.UnitPrice, b.UnitPrice))
	})
	slices.SortFunc(notes, func(a, b diag.Notice) int { return cmp.Compare(a.Message, b.Message) })
	return pairings, slices.Compact(notes), nil
}
