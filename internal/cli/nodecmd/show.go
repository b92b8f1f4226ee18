package nodecmd

import (
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"headroom/internal/cli/show"
	"headroom/internal/machine/topology"
)

func nodeShowCommand() *cobra.Command {
	var machine MachineFlags
	cmd := &cobra.Command{
		Use:     "show",
		Short:   "Draw the sockets, NUMA nodes, caches, cores, NICs and GPUs",
		Example: "  headroom node show\n  headroom node show --sysroot dump/ --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			inv, err := machine.Survey()
			if err != nil {
				return machine.showResctrl(cmd, err)
			}
			return machine.Show(cmd, describeMachine(inv), func(w io.Writer) { drawMachine(w, inv) })
		},
	}
	machine.Add(cmd)
	return cmd
}

// showResctrl gives the two counts that a copy of sys/fs/resctrl alone can tell, or else the survey's error.
func (m *MachineFlags) showResctrl(cmd *cobra.Command, unsurveyed error) error {
	r := topology.ReadResctrl(os.DirFS(m.root()))
	if r.CPUs.IsEmpty() {
		return unsurveyed
	}
	d := describeMachine(topology.Inventory{})
	d.Summary = machineSummary{Caches: r.Caches, CPUs: r.CPUs.Size()}
	return m.Show(cmd, d, func(w io.Writer) {
		fmt.Fprintf(w, "%s, %s\n\nThere is only resctrl's list to go by, so sockets, NUMA nodes and cores are unknown.\n",
			english.Plural(r.Caches, "L3 group", ""), english.Plural(r.CPUs.Size(), "CPU", ""))
	})
}

// machineDocument is the JSON of node show. Scripts rely on its fields; see docs/reference/compatibility.md.
type machineDocument struct {
	Summary  machineSummary `json:"summary"`
	Model    string         `json:"model"`
	Memory   int64          `json:"memory_bytes"`
	Offline  string         `json:"offline"`
	Isolated string         `json:"isolated"`
	Sockets  []cpuGroup     `json:"sockets"`
	Nodes    []cpuGroup     `json:"numa_nodes"`
	Caches   []cpuGroup     `json:"l3_groups"`
	Cores    []coreEntry    `json:"cores"`
	Devices  []deviceEntry  `json:"devices"`
}

type machineSummary struct {
	Sockets int `json:"sockets"`
	Nodes   int `json:"numa_nodes"`
	Caches  int `json:"l3_groups"`
	Cores   int `json:"cores"`
	CPUs    int `json:"cpus"`
}

type cpuGroup struct {
	ID    int    `json:"id"`
	CPUs  string `json:"cpus"`
	Bytes int64  `json:"bytes,omitempty"`
}

type coreEntry struct {
	CPUs string `json:"cpus"`
	Node int    `json:"numa_node"`
	Slow bool   `json:"slow"`
}

type deviceEntry struct {
	Kind    topology.Kind `json:"kind"`
	Names   []string      `json:"names"`
	Address string        `json:"pci_address"`
	ID      string        `json:"pci_id"`
	Driver  string        `json:"driver"`
	Node    int           `json:"numa_node"`
	Parent  string        `json:"parent,omitempty"`
	MostVFs int           `json:"most_vfs,omitempty"`
}

func countMachine(inv topology.Inventory) machineSummary {
	return machineSummary{len(inv.By(topology.Socket)), len(inv.Nodes), inv.Count(topology.L3), inv.Count(topology.Core), len(inv.CPUs)}
}

func describeMachine(inv topology.Inventory) machineDocument {
	d := machineDocument{
		Summary: countMachine(inv), Model: inv.Model, Memory: inv.Memory, Offline: inv.Offline.String(), Isolated: inv.Isolated.String(),
		Sockets: []cpuGroup{}, Nodes: []cpuGroup{}, Caches: []cpuGroup{}, Cores: []coreEntry{}, Devices: []deviceEntry{},
	}
	for i, socket := range inv.By(topology.Socket) {
		d.Sockets = append(d.Sockets, cpuGroup{ID: i, CPUs: socket.Online().String()})
	}
	for _, node := range inv.Nodes {
		d.Nodes = append(d.Nodes, cpuGroup{node.ID, node.CPUs.String(), node.Memory})
	}
	for _, cache := range inv.By(topology.L3) {
		if cache.ID != topology.None {
			d.Caches = append(d.Caches, cpuGroup{len(d.Caches), cache.Online().String(), inv.L3Bytes[cache.ID]})
		}
	}
	for _, core := range inv.By(topology.Core) {
		d.Cores = append(d.Cores, coreEntry{core.Online().String(), core.CPUs[0].Node, core.CPUs[0].Slow})
	}
	for _, v := range inv.Devices {
		d.Devices = append(d.Devices, deviceEntry{v.Kind, show.List(v.Names), v.Address, v.ID, v.Driver, v.Node, v.Parent, v.MostVFs})
	}
	return d
}
