package colocate

import (
	"fmt"
	"math/bits"
	"strings"

	"headroom/api/v1alpha1"
)

// Partitionable is a resource that resctrl can share out.
type Partitionable struct {
	// Name is L3, L3CODE, L3DATA or MB, and Domains holds the ids of the caches.
	Name    string
	Domains []int
	// Mask has a bit for each way of a cache. A group needs at least Least of them, or that much bandwidth, in steps of Step.
	Mask        uint64
	Least, Step int
	// Absolute says that bandwidth is in eighths of a GB/s, as AMD has it, and not in percent.
	Absolute bool
}

// Schemata is best-effort work's part of each resource, as resctrl takes it. The services keep the whole of each.
func Schemata(p v1alpha1.CachePolicy, resources []Partitionable) string {
	// The hardware does not say what bandwidth there is. 160 is 20 GB/s, about what one L3 cache's cores can draw.
	const amdUnlimited, amdWhole = 2048, 160
	var text strings.Builder
	for _, r := range resources {
		var value string
		switch percent := int(p.MemoryBandwidthPercent); {
		case r.Name != "MB":
			// The lowest ways, since devices write into the highest.
			ways := max(1, r.Least, (bits.OnesCount64(r.Mask)*int(p.L3Percent)+99)/100)
			value = fmt.Sprintf("%x", (uint64(1)<<ways-1)<<bits.TrailingZeros64(r.Mask))
		case r.Absolute && percent == 100:
			value = fmt.Sprint(amdUnlimited)
		case r.Absolute:
			value = fmt.Sprint(max(1, amdWhole*percent/100))
		default:
			step := max(1, r.Step)
			value = fmt.Sprint(min(100, max(r.Least, (percent+step-1)/step*step)))
		}
		parts := make([]string, len(r.Domains))
		for i, domain := range r.Domains {
			parts[i] = fmt.Sprintf("%d=%s", domain, value)
		}
		fmt.Fprintf(&text, "%s:%s\n", r.Name, strings.Join(parts, ";"))
	}
	return text.String()
}
