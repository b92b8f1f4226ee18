package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"headroom/internal/machine/topology"
)

func needsGovernors(n Node) string {
	return unless(len(n.Tuning.Governors) > 0, "the kernel shows no frequency governor, as in most virtual machines")
}

func slowGovernors(n Node) (found []Finding) {
	governors := slices.SortedFunc(maps.Keys(n.Tuning.Governors), func(a, b topology.Governor) int {
		return n.Tuning.Governors[a].List()[0] - n.Tuning.Governors[b].List()[0]
	})
	for _, g := range governors {
		f := Finding{
			Severity: Warning, Summary: "The frequency governor holds CPUs back",
			Evidence: fmt.Sprintf("The governor of %s is %s, with the driver %s", topology.CPUsText(n.Tuning.Governors[g]), g.Name, cmp.Or(g.Driver, "unknown")),
			Fix:      "Run cpupower frequency-set -g performance, and have that done at each boot.",
		}
		// With these drivers the processor picks its own frequency, and powersave is merely the name for that.
		autonomous := g.Driver == "intel_pstate" || g.Driver == "amd-pstate-epp" || g.Driver == "amd_pstate_epp"
		switch {
		case g.Name == "powersave" && autonomous && (g.Preference == "power" || g.Preference == "balance_power"):
			f.Evidence += " and the energy preference " + g.Preference
			f.Cost = "The processor favours a low frequency even under load, and an encoder's speed follows the frequency."
		case g.Name == "powersave" && !autonomous:
			f.Cost = "They stay at their lowest frequency, often under half the highest, and an encoder's speed follows the frequency."
		case g.Name == "userspace":
			f.Severity, f.Cost = Note, "They stay at whatever frequency was last set, however busy they are."
		case g.Name == "conservative":
			f.Severity, f.Cost = Note, "They speed up only in small steps, so short encodes run slowly."
		default:
			// ondemand and schedutil reach the top frequency at once under an encoder's load.
			continue
		}
		f.Evidence += "."
		found = append(found, f)
	}
	return found
}

func needsHugePages(n Node) string {
	return unless(n.Tuning.TransparentHugePages != "" || n.Tuning.IdleHugePages > 0, "the kernel shows no setting for huge pages")
}

func hugePages(n Node) (found []Finding) {
	const setting = "/sys/kernel/mm/transparent_hugepage/enabled"
	if n.Tuning.TransparentHugePages == "never" {
		found = append(found, Finding{
			Severity: Note, Summary: "Transparent huge pages are off",
			Evidence: setting + " says never.",
			Cost:     "Frames lie in small pages, with more page faults and TLB misses. Headroom's use of huge pages gains about 1%, and 4-5% with SVT-AV1.",
			Fix:      "Write madvise to that file, and boot with transparent_hugepage=madvise. Only programs that ask then get them.",
		})
	}
	if idle := n.Tuning.IdleHugePages; idle > 0 && idle*10 >= n.Memory {
		found = append(found, Finding{
			Severity: Warning, Summary: "Memory is set aside as huge pages that nothing uses",
			Evidence: fmt.Sprintf("/proc/meminfo shows %s of free huge pages that no program has claimed.", humanize.IBytes(uint64(idle))),
			Cost:     "Encoders cannot have that memory, and memory can cap the number of workers.",
			Fix:      "Unless a program such as DPDK or a virtual machine will need them, lower vm.nr_hugepages, and hugepages= on the kernel's command line.",
		})
	}
	return found
}
