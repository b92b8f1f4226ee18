package fitcmd

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	corev1 "k8s.io/api/core/v1"

	"headroom/internal/cli/show"
	"headroom/internal/node/fit"
)

// These bound what is printed. The JSON has all.
const mostLedgers, mostPairings = 6, 15

// likeNodes is the nodes that come to the same count for the same reason. The first stands for all.
type likeNodes struct {
	fit.Count
	names []string
}

func groupNodes(nodes []fit.Count) (groups []*likeNodes) {
	byKey := map[string]*likeNodes{}
	for _, n := range nodes {
		key := fmt.Sprint(n.Fits, n.Scheduled, n.Running, n.Binds, n.Reason)
		for _, room := range n.Resources {
			if slices.Contains(n.Binds, string(room.Name)) {
				key += " " + fit.Text(room.Name, room.Free)
			}
		}
		if byKey[key] == nil {
			byKey[key] = &likeNodes{Count: n}
			groups = append(groups, byKey[key])
		}
		byKey[key].names = append(byKey[key].names, n.Name)
	}
	return groups
}

func (d *fitDocument) printPod(w io.Writer) {
	fmt.Fprintf(w, "%s requests %s.\n", show.Printable(d.Pod), show.Printable(d.Requests.String()))
	if len(d.Parts) > 1 {
		rows := show.NewTable()
		for _, part := range d.Parts {
			rows.Add(part.Role+" "+part.Name, part.Requests.String())
		}
		fmt.Fprintln(w, rows.Render())
	}
}

func (d *fitDocument) printCounts(w io.Writer) {
	fmt.Fprintf(w, "%d %s on %s. ", d.Fits, english.PluralWord(d.Fits, "fits", "fit"), english.Plural(len(d.Nodes), "node", ""))
	if d.Scheduled > d.Fits {
		fmt.Fprintf(w, "The scheduler would place %d, and the kubelets fail the rest.\n", d.Scheduled)
	}
	d.printPod(w)
	groups := groupNodes(d.Nodes)
	rows := show.Figures(2, 3, "Nodes", "Each fits", "Running", "Bound by")
	for _, g := range groups {
		rows.Add(fit.SomeOf(g.names), g.Fits, g.Running, strings.Join(g.Binds, " and "))
	}
	if len(groups) > 0 {
		fmt.Fprintf(w, "\n%s\n", rows.Render())
	}
	// The kinds of node that are most common are the ones to explain.
	slices.SortStableFunc(groups, func(a, b *likeNodes) int { return len(b.names) - len(a.names) })
	for _, g := range groups[:min(len(groups), mostLedgers)] {
		fmt.Fprintln(w)
		printLedger(w, g.Count)
	}
	if len(groups) > mostLedgers {
		fmt.Fprintln(w, "\n--json has the sums of every node.")
	}
}

func printLedger(w io.Writer, n fit.Count) {
	if n.Reason != "" {
		show.Paragraph(w, "", fmt.Sprintf("%s holds %d: %s.", n.Name, n.Fits, n.Reason))
		return
	}
	rows := show.Figures(2, 8, "", "Capacity", "Reserved", "DaemonSets", "Other pods", "Free", "Request", "Room for")
	for _, r := range n.Resources {
		row := []any{string(r.Name)}
		for _, amount := range []int64{r.Capacity, r.Reserved, r.DaemonSets, r.OtherPods, r.Free, r.Request} {
			row = append(row, fit.Text(r.Name, amount))
		}
		if row = append(row, r.Fits); r.Fits < 0 {
			row[len(row)-1] = "any"
		}
		rows.Add(row...)
	}
	show.Paragraph(w, "", fmt.Sprintf("%s holds %d. %s", n.Name, n.Fits, oneMore(n)))
	fmt.Fprintln(w, rows.Render())
}

// oneMore says what it would take to fit another pod, and whether the DaemonSets are in the way.
func oneMore(n fit.Count) string {
	next, short, smaller, daemonsBind := int64(n.Fits+1), fit.Amounts{}, fit.Amounts{}, true
	for _, name := range n.Binds {
		r := n.Room(corev1.ResourceName(name))
		switch {
		case r.Name == fit.Pods:
			return fmt.Sprintf("Its kubelet takes %d pods in all; maxPods sets that.", r.Capacity)
		case r.Capacity == 0:
			return "It has no " + name + "."
		}
		short[r.Name], smaller[r.Name] = next*r.Request-r.Free, max(0, r.Free)/next
		if r.Name == fit.Memory {
			smaller[r.Name] &^= 1<<20 - 1
		}
		daemonsBind = daemonsBind && short[r.Name] <= r.DaemonSets
	}
	said := fmt.Sprintf("For %d it lacks %s", next, short)
	if !slices.Contains(slices.Collect(maps.Values(smaller)), 0) {
		said += fmt.Sprintf("; they would fit at %s each", smaller)
	}
	if !daemonsBind {
		return said + "."
	}
	name := corev1.ResourceName(n.Binds[0])
	daemons := slices.DeleteFunc(slices.Clone(n.DaemonSets), func(t fit.DaemonPod) bool { return t.Requests[name] == 0 })
	slices.SortStableFunc(daemons, func(a, b fit.DaemonPod) int { return cmp.Compare(b.Requests[name], a.Requests[name]) })
	return fmt.Sprintf("%s. DaemonSets cost it that pod: %s.", said,
		fit.SomeOf(show.Mapped(daemons, func(t fit.DaemonPod) string { return t.Name + " " + fit.Text(name, t.Requests[name]) })))
}

func (d *fitDocument) printProposals(w io.Writer) {
	fmt.Fprintf(w, "%s uses %s, and requests %s.\n", show.Printable(d.Pod), d.Use, show.Printable(d.Requests.String()))
	for _, p := range d.Proposals {
		fmt.Fprintln(w)
		if p.Requests == nil || p.Problem != "" {
			show.Paragraph(w, "", fmt.Sprintf("%d do not fit on %s: %s.", d.PodsPerNode, fit.SomeOf(p.Nodes), p.Problem))
			continue
		}
		where, other := "the container "+p.Container, "memory is the peak and a tenth"
		if p.Container == "" {
			where = "the pod"
		}
		if p.SetBy == fit.Memory {
			other = "cpu is what it uses"
		}
		show.Paragraph(w, "", fmt.Sprintf("For %d on each of %s, give %s:", d.PodsPerNode, fit.SomeOf(p.Nodes), where))
		cpu, memory := fit.Quantity(fit.CPU, p.ContainerRequests[fit.CPU]), fit.Quantity(fit.Memory, p.ContainerRequests[fit.Memory])
		fmt.Fprintf(w, "\n  resources:\n    requests: {cpu: %s, memory: %s}\n\n", &cpu, &memory)
		said := fmt.Sprintf("The pod then requests %s: %s sets the count, and %s. Move a limit along if it equals its request now, or would be below it.", p.Requests, p.SetBy, other)
		if p.Most > d.PodsPerNode {
			said += fmt.Sprintf(" No request gives exactly %d on all these nodes: the roomiest takes %d.", d.PodsPerNode, p.Most)
		}
		show.Paragraph(w, "", said)
	}
}

func (d *fitDocument) printPairings(w io.Writer) {
	number := func(value float64) string { return strconv.FormatFloat(show.Significant(value), 'f', -1, 64) }
	switch best := d.Pairings[0]; {
	case best.Fits == 0:
		fmt.Fprintln(w, "The pod fits on none of these types of node.")
	case d.Demand > 0:
		show.Paragraph(w, "", fmt.Sprintf("Cheapest for %s: %d of %s, each with %s (%s), at %s in all.",
			number(d.Demand), best.Nodes, best.NodeType, english.Plural(best.Fits, "pod", ""), best.Shape, number(best.Total)))
	default:
		show.Paragraph(w, "", fmt.Sprintf("Cheapest: %s with %s (%s), at %s for each unit of throughput.",
			best.NodeType, english.Plural(best.Fits, "pod", ""), best.Shape, number(best.UnitPrice)))
	}
	header := []any{"Node type", "Shape", "Bound by", "Pods", "Throughput", "Price", "Price a unit", "Nodes", "In all"}
	columns := len(header)
	if d.Demand == 0 {
		columns -= 2
	}
	rows := show.Figures(4, columns, header[:columns]...)
	for _, p := range d.Pairings[:min(len(d.Pairings), mostPairings)] {
		row := []any{p.NodeType, p.Shape, strings.Join(p.Binds, " and "), p.Fits, "", number(p.Price), "", "", ""}
		if p.Fits > 0 {
			row[4], row[6], row[7], row[8] = number(p.Throughput), number(p.UnitPrice), p.Nodes, number(p.Total)
		}
		rows.Add(row[:columns]...)
	}
	fmt.Fprintf(w, "\n%s\n", rows.Render())
	if rest := len(d.Pairings) - mostPairings; rest > 0 {
		fmt.Fprintf(w, "--json has the other %d.\n", rest)
	}
}
