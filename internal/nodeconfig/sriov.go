package nodeconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"headroom/internal/topology"
)

// vfPool is one resource of the SR-IOV network device plugin.
type vfPool struct {
	Name      string                `json:"resourceName"`
	Selectors []map[string][]string `json:"selectors"`
}

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_]`)

// DevicePlugin is the ConfigMap of the SR-IOV network device plugin: a pool for each NIC that can have
// virtual functions. Those whose NIC is unknown, as in a guest, get a pool for each NUMA node.
func DevicePlugin(inv topology.Inventory) (text []byte, notes []string, err error) {
	var pools []vfPool
	add := func(name, selector, address string) {
		name = notInName.ReplaceAllString(name, "_")
		at := slices.IndexFunc(pools, func(p vfPool) bool { return p.Name == name })
		if at < 0 {
			at, pools = len(pools), append(pools, vfPool{name, []map[string][]string{{}}})
		}
		pools[at].Selectors[0][selector] = append(pools[at].Selectors[0][selector], address)
	}
	for _, d := range inv.Devices {
		switch {
		case d.Kind == topology.NIC && d.MostVFs > 0:
			add("vf_"+d.Name(), "rootDevices", d.Address)
			if !slices.ContainsFunc(inv.Devices, func(vf topology.Device) bool { return vf.Parent == d.Address }) {
				notes = append(notes, fmt.Sprintf("%s has no virtual functions yet: write a number up to %d to /sys/bus/pci/devices/%s/sriov_numvfs.",
					d.Name(), d.MostVFs, d.Address))
			}
		case d.Kind == topology.VF && d.Parent == "" && d.Node == topology.None:
			add("vf", "pciAddresses", d.Address)
		case d.Kind == topology.VF && d.Parent == "":
			add(fmt.Sprint("vf_node", d.Node), "pciAddresses", d.Address)
		}
	}
	if pools == nil {
		return nil, nil, errors.New("no NIC here has virtual functions or offers any; turn on SR-IOV in the firmware, and check with 'headroom node show'")
	}
	list, err := json.MarshalIndent(map[string][]vfPool{"resourceList": pools}, "    ", "  ")
	return []byte(strings.Join([]string{
		"apiVersion: v1", "kind: ConfigMap", "metadata:", "  name: sriovdp-config", "  namespace: kube-system",
		"data:", "  config.json: |", "    " + string(list), "",
	}, "\n")), notes, err
}
