package nodecmd

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/jedib0t/go-pretty/v6/text"

	"headroom/internal/cli/show"
	"headroom/internal/machine/topology"
)

// branch is one line of the drawing, with what hangs from it. Its cells wrap beside its label.
type branch struct {
	label    string
	cells    []string
	children []branch
}

func (b branch) draw(w io.Writer, first, rest string) {
	head := first + show.Printable(b.label)
	if len(b.cells) > 0 {
		head += "  "
		margin := text.StringWidth(head)
		head += strings.Join(show.Wrap(b.cells, " ", show.PageWidth-margin), "\n"+text.Pad(rest, margin, ' '))
	}
	fmt.Fprintln(w, head)
	for i, child := range b.children {
		if i < len(b.children)-1 {
			child.draw(w, rest+"├─ ", rest+"│  ")
		} else {
			child.draw(w, rest+"└─ ", rest+"   ")
		}
	}
}

func drawMachine(w io.Writer, inv topology.Inventory) {
	if inv.Model != "" {
		fmt.Fprintln(w, show.Printable(inv.Model))
	}
	count := countMachine(inv)
	parts := []string{
		english.Plural(count.Sockets, "socket", ""), english.Plural(count.Nodes, "NUMA node", ""), english.Plural(count.Caches, "L3 group", ""),
		english.Plural(count.Cores, "core", ""), english.Plural(count.CPUs, "CPU", ""),
	}
	if inv.Memory > 0 {
		parts = append(parts, show.Memory(inv.Memory))
	}
	fmt.Fprintf(w, "%s\n\n", strings.Join(parts, ", "))
	for _, top := range (drawing{inv, inv.By(topology.Socket)}).branches() {
		top.draw(w, "", "")
	}
	fmt.Fprintln(w, "\nEach [ ] is a core, with the numbers of its CPUs.")
	if count.Caches == 0 {
		fmt.Fprintln(w, "The kernel shows no L3 cache; a hypervisor may be hiding it.")
	}
	if !inv.Offline.IsEmpty() {
		fmt.Fprintf(w, "Offline: %s\n", topology.CPUsText(inv.Offline))
	}
	if !inv.Isolated.IsEmpty() {
		fmt.Fprintf(w, "Isolated from the scheduler: %s\n", topology.CPUsText(inv.Isolated))
	}
}

type drawing struct {
	topology.Inventory
	sockets []topology.Group
}

// branches puts nodes within sockets, unless some node spans sockets.
func (d drawing) branches() []branch {
	var tops []branch
	nodes := d.By(topology.Node)
	if slices.ContainsFunc(nodes, func(node topology.Group) bool { return len(node.By(topology.Socket)) > 1 }) {
		for _, node := range nodes {
			tops = append(tops, d.node(node.ID, show.Mapped(node.By(topology.Socket), func(socket topology.Group) branch {
				return d.socket(socket.ID, d.caches(socket.Machine))
			})))
		}
	} else {
		tops = show.Mapped(d.sockets, func(socket topology.Group) branch {
			return d.socket(socket.ID, show.Mapped(socket.By(topology.Node), func(node topology.Group) branch {
				return d.node(node.ID, d.caches(node.Machine))
			}))
		})
	}
	for _, node := range d.Nodes {
		if node.CPUs.IsEmpty() {
			tops = append(tops, d.node(node.ID, nil))
		}
	}
	if loose := d.devices(func(node int) bool { return d.numa(node) == nil }); loose != nil {
		tops = append(tops, branch{label: "Devices on no particular node", children: loose})
	}
	return tops
}

func (d drawing) socket(id int, children []branch) branch {
	b := branch{label: fmt.Sprint("Socket ", slices.IndexFunc(d.sockets, func(g topology.Group) bool { return g.ID == id })), children: children}
	if len(children) == 1 && children[0].label == plainCores {
		b.cells, b.children = children[0].cells, nil
	}
	return b
}

func (d drawing) numa(id int) *topology.NUMANode {
	if at := slices.IndexFunc(d.Nodes, func(n topology.NUMANode) bool { return n.ID == id }); at >= 0 {
		return &d.Nodes[at]
	}
	return nil
}

func (d drawing) node(id int, children []branch) branch {
	node := d.numa(id)
	if node == nil {
		return branch{label: "In no NUMA node", children: children}
	}
	label := fmt.Sprint("NUMA node ", id)
	if node.NoMemory {
		label += ", no memory"
	} else if node.Memory > 0 {
		label += ", " + show.Memory(node.Memory)
	}
	if node.CPUs.IsEmpty() {
		label += ", no CPUs"
	}
	return branch{label: label, children: append(children, d.devices(func(on int) bool { return on == id })...)}
}

const plainCores = "Cores"

func (d drawing) caches(part topology.Machine) []branch {
	hybrid := slices.ContainsFunc(d.CPUs, func(cpu topology.CPU) bool { return cpu.Slow })
	return show.Mapped(part.By(topology.L3), func(cache topology.Group) branch {
		b := branch{label: plainCores}
		if cache.ID != topology.None {
			b.label = "L3"
			if size := d.L3Bytes[cache.ID]; size > 0 {
				b.label += " " + show.Memory(size)
			}
			if slices.ContainsFunc(d.CPUs, func(cpu topology.CPU) bool { return cpu.L3 == cache.ID && cpu.Node != cache.CPUs[0].Node }) {
				b.label += ", shared between nodes"
			}
		}
		if !hybrid {
			b.cells = coreCells(cache.Machine)
			return b
		}
		b.children = show.Mapped(cache.By(topology.Speed), func(kind topology.Group) branch {
			return branch{label: []string{"fast", "slow"}[kind.ID], cells: coreCells(kind.Machine)}
		})
		return b
	})
}

func coreCells(m topology.Machine) []string {
	var cells []string
	for _, core := range m.By(topology.Core) {
		cells = append(cells, fmt.Sprint(core.Online().List()))
	}
	return cells
}

// devices draws those on some nodes, each virtual function below its NIC.
func (d drawing) devices(on func(node int) bool) []branch {
	var branches []branch
	for _, device := range d.Devices {
		below := slices.ContainsFunc(d.Devices, func(nic topology.Device) bool { return device.Parent != "" && nic.Address == device.Parent })
		if !on(device.Node) || below {
			continue
		}
		b := branch{label: deviceLabel(device)}
		for _, vf := range d.Devices {
			if vf.Parent != "" && vf.Parent == device.Address {
				b.children = append(b.children, branch{label: deviceLabel(vf)})
			}
		}
		if device.MostVFs > 0 {
			b.label += fmt.Sprintf(", %d of %d virtual functions", len(b.children), device.MostVFs)
		}
		branches = append(branches, b)
	}
	return branches
}

func deviceLabel(d topology.Device) string {
	parts := []string{strings.Join(d.Names, " "), d.Address, d.ID, d.Driver}
	return fmt.Sprintf("%-3s %s", strings.ToUpper(string(d.Kind)), strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), ", "))
}
