package nodecmd

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"headroom/internal/cli/opt"
	"headroom/internal/cli/show"
	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

const nodePlanExamples = `  # A worker for each core, as encode would choose
  headroom node plan

  # Six CPUs a worker, beside a NIC
  headroom node plan --cpus-per-worker 6 --near eth0

  # Does the memory hold that many 4K workers?
  headroom node plan --codec av1 --height 2160`

type planFlags struct {
	MachineFlags
	wish            placement.Wish
	threads, height int
	codec, near     string
	memory          int64
}

func nodePlanCommand() *cobra.Command {
	f := planFlags{height: 1080}
	cmd := &cobra.Command{
		Use:     "plan",
		Short:   "Choose the reserved cores and each worker's CPUs",
		Long:    "Fill the whole machine with workers as encode would, after reserving cores and memory for the system.",
		Example: nodePlanExamples,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := f.plan()
			if err != nil {
				return err
			}
			return f.Show(cmd, p.document(), p.print)
		},
	}
	flags := cmd.Flags()
	flags.Func("cpus-per-worker", "`number` of CPUs in a slot (default: one core's, or more where memory is short)", opt.Parsed(&f.threads, opt.Between(1, 8192)))
	flags.StringVar(&f.near, "near", "", "keep to the NUMA node of a `device`: eth0, gpu0, renderD128 or a PCI address")
	flags.StringVar(&f.codec, "codec", codec.H264.Name, "estimate a worker's memory for the codec of this `name`")
	flags.Func("height", "and for 16:9 video of this height in `pixels` (default 1080)", opt.Parsed(&f.height, opt.Between(16, 16384)))
	flags.Func("memory-per-worker", "`size` of a worker's memory, such as 2Gi, in place of the estimate", opt.Parsed(&f.memory, opt.ParseMemory))
	reserveFlags(cmd, &f.wish)
	f.Add(cmd)
	return cmd
}

type nodePlan struct {
	inv topology.Inventory
	placement.Request
	placement.Layout
	// work is what the memory was estimated for, or "".
	work string
}

func (f planFlags) plan() (p nodePlan, err error) {
	c, err := codec.Find(f.codec)
	if err != nil {
		return p, err
	}
	p.Threads, p.Request.WorkerMemory = f.threads, func(int) int64 { return f.memory }
	if f.memory == 0 {
		source := media.Video{Width: f.height * 16 / 9, Height: f.height, PixelFormat: "yuv420p"}
		p.work = fmt.Sprintf(" (%s at %dp)", c.Name, f.height)
		p.Request.WorkerMemory = func(threads int) int64 { return plan.WorkerMemory(c, recipe.Video{}, source, threads) }
	}
	if p.inv, err = f.Survey(); err != nil {
		return p, err
	}
	if f.near != "" {
		device, err := p.inv.Device(f.near)
		if err != nil {
			return p, fmt.Errorf("--near: %w", err)
		}
		p.Near = &device
	}
	if p.Reserved, err = reserve(p.inv, f.wish); err != nil {
		return p, err
	}
	p.Layout, err = placement.Lay(p.inv, p.Request)
	return p, err
}

// planDocument is the JSON of node plan. Scripts rely on its fields; see docs/reference/compatibility.md.
type planDocument struct {
	Reserved       string         `json:"reserved"`
	ReservedMemory int64          `json:"reserved_memory_bytes"`
	Threads        int            `json:"cpus_per_worker"`
	WorkerMemory   int64          `json:"worker_memory_bytes"`
	Memory         int64          `json:"memory_bytes"`
	LimitedBy      string         `json:"limited_by"`
	Slots          []plannedSlot  `json:"slots"`
	Left           []leftoverCPUs `json:"left_over"`
}

type plannedSlot struct {
	CPUs   string `json:"cpus"`
	Node   int    `json:"numa_node"`
	Caches int    `json:"l3_groups"`
	Slow   bool   `json:"slow"`
}

type leftoverCPUs struct {
	CPUs    string           `json:"cpus"`
	Reason  placement.Reason `json:"reason"`
	Message string           `json:"message"`
}

func (p nodePlan) document() planDocument {
	d := planDocument{
		Reserved: p.Reserved.CPUs.String(), ReservedMemory: p.Reserved.Memory, Threads: p.Shape.Threads,
		WorkerMemory: p.Layout.WorkerMemory, Memory: p.Memory, LimitedBy: "cpu", Slots: []plannedSlot{}, Left: []leftoverCPUs{},
	}
	if p.memoryBound() {
		d.LimitedBy = "memory"
	}
	for _, s := range p.Slots {
		own := p.inv.Only(s.CPUs)
		d.Slots = append(d.Slots, plannedSlot{s.CPUs.String(), s.Node, own.Count(topology.L3), own.CPUs[0].Slow})
	}
	for _, left := range p.Left {
		d.Left = append(d.Left, leftoverCPUs{left.CPUs.String(), left.Why, p.explain(left)})
	}
	return d
}

func (p nodePlan) memoryBound() bool {
	return p.Shape.MemoryBound || p.Memory > 0 && p.Layout.WorkerMemory > p.Memory
}

func (p nodePlan) explain(left placement.Leftover) string {
	switch left.Why {
	case placement.Isolated:
		return "isolated by isolcpus, so the kernel would not spread a worker's threads over them"
	case placement.Far:
		return fmt.Sprintf("not on NUMA node %d, where %s is", p.Near.Node, p.Near.Name())
	case placement.NoMemory:
		return fmt.Sprintf("enough for %s, but the memory is not", english.Plural(left.CPUs.Size()/p.Shape.Threads, "more worker", ""))
	}
	first, kind, place := p.inv.Only(left.CPUs).CPUs[0], "", ""
	if len(p.inv.By(topology.Speed)) > 1 {
		kind = []string{" fast CPUs", " slow CPUs"}[topology.Speed(first)]
	}
	if first.Node != topology.None && len(p.inv.By(topology.Node)) > 1 && p.Shape.Threads <= p.inv.Largest(topology.Node) {
		place = fmt.Sprint(" in NUMA node ", first.Node)
	}
	return fmt.Sprintf("too few%s%s for a slot of %d", kind, place, p.Shape.Threads)
}

func (p nodePlan) print(w io.Writer) {
	reserved := "no CPU"
	if !p.Reserved.CPUs.IsEmpty() {
		reserved = fmt.Sprintf("%s (%s)", topology.CPUsText(p.Reserved.CPUs), english.Plural(p.inv.Only(p.Reserved.CPUs).Count(topology.Core), "core", ""))
	}
	show.Paragraph(w, "Reserved   ", reserved+" and "+show.Memory(p.Reserved.Memory)+", for the system")
	show.Paragraph(w, "Workers    ", fmt.Sprintf("%d of %s, on %d of the %d CPUs",
		len(p.Slots), english.Plural(p.Shape.Threads, "CPU", ""), len(p.Slots)*p.Shape.Threads, len(p.inv.CPUs)))
	show.Paragraph(w, "Memory     ", p.describeMemory())
	label := "Left over  "
	for _, left := range p.Left {
		show.Paragraph(w, label, topology.CPUsText(left.CPUs)+": "+p.explain(left))
		label = strings.Repeat(" ", len(label))
	}
	slots := show.NewTable("Slot", "CPUs", "NUMA node", "")
	for i, s := range p.Slots {
		var nodes []string
		for _, node := range p.inv.Only(s.CPUs).By(topology.Node) {
			nodes = append(nodes, strings.Replace(strconv.Itoa(node.ID), "-1", "none", 1))
		}
		slots.Add(i+1, s.CPUs.String(), strings.Join(nodes, ","), p.remarks(s))
	}
	fmt.Fprintf(w, "\n%s\n", slots.Render())
}

func (p nodePlan) remarks(s placement.Slot) string {
	var remarks []string
	own := p.inv.Only(s.CPUs)
	if own.CPUs[0].Slow {
		remarks = append(remarks, "slow cores")
	}
	if caches := own.Count(topology.L3); caches > 1 {
		remarks = append(remarks, fmt.Sprintf("across %d L3 groups", caches))
	}
	if !p.inv.WholeCores(s.CPUs).Equals(s.CPUs) {
		remarks = append(remarks, "splits a core")
	}
	return strings.Join(remarks, ", ")
}

func (p nodePlan) describeMemory() string {
	each := p.Layout.WorkerMemory
	need := fmt.Sprintf("%s a worker%s", show.Memory(each), p.work)
	if p.Memory == 0 {
		return need + "; how much the machine has is unknown"
	}
	need += fmt.Sprintf(", %s of %s in all. ", show.Memory(each*int64(len(p.Slots))), show.Memory(p.Memory))
	switch {
	case each > p.Memory:
		return need + "Memory is the cap: it may not hold even one worker."
	case p.Shape.MemoryBound && p.Threads == 0 && p.Shape.Threads > p.inv.Largest(topology.Core):
		return need + "Memory is the cap, so the workers are fewer and wider."
	case p.Shape.MemoryBound:
		return need + "Memory is the cap; wider workers would use more of the CPUs."
	default:
		return need + "CPU is the cap."
	}
}
