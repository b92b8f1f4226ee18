package nodeconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/topology"
)

// The files, in the kubelet's own directory, in which its managers record what they have handed out.
const (
	CPUStateFile    = "cpu_manager_state"
	MemoryStateFile = "memory_manager_state"
)

// CPUState is the content of CPUStateFile.
type CPUState struct {
	Policy string
	// Pods are the CPUs that each pod's containers have to themselves, by UID. Shared is the pool of all others.
	Pods   map[string]cpuset.CPUSet
	Shared cpuset.CPUSet
}

// Assigned is the CPUs of all the pods.
func (s CPUState) Assigned() cpuset.CPUSet {
	return cpuset.New().Union(slices.Collect(maps.Values(s.Pods))...)
}

// ParseCPUState reads that file. It does not check the checksum, which is over a Go value of the kubelet's own.
func ParseCPUState(data []byte) (*CPUState, error) {
	var file struct {
		PolicyName, DefaultCPUSet string
		// Entries are by pod, then by container.
		Entries map[string]map[string]string
	}
	if err := decodeState(data, &file, &file.PolicyName); err != nil {
		return nil, err
	}
	shared, err := topology.ParseCPUs(file.DefaultCPUSet)
	if err != nil {
		return nil, err
	}
	state := &CPUState{Policy: file.PolicyName, Pods: map[string]cpuset.CPUSet{}, Shared: shared}
	for pod, containers := range file.Entries {
		for _, list := range containers {
			own, err := topology.ParseCPUs(list)
			if err != nil {
				return nil, err
			}
			state.Pods[pod] = state.Pods[pod].Union(own)
		}
	}
	return state, nil
}

// MemoryState is the content of MemoryStateFile.
type MemoryState struct {
	Policy string `json:"policyName"`
	// Nodes are by NUMA node. Each has the sizes of "memory", and of each kind of huge page.
	Nodes map[int]struct {
		MemoryMap map[string]struct{ Total, SystemReserved int64 }
	} `json:"machineState"`
}

// ParseMemoryState reads that file, again without its checksum.
func ParseMemoryState(data []byte) (*MemoryState, error) {
	var state MemoryState
	if err := decodeState(data, &state, &state.Policy); err != nil {
		return nil, err
	}
	return &state, nil
}

// NeededBeyond names the settings that a kubelet would not start without, if it went from c to other ones and kept its state.
func (c Config) NeededBeyond(other Config) (names []string) {
	cpu, memory := c.CPUManagerPolicy == "static", c.MemoryManagerPolicy == "Static"
	for _, setting := range []struct {
		name string
		lost bool
	}{
		{"cpuManagerPolicy", cpu && other.CPUManagerPolicy != c.CPUManagerPolicy},
		{StrictReservation, cpu && c.Has(StrictReservation) != other.Has(StrictReservation)},
		{"the reserved CPUs", cpu && other.ReservedSystemCPUs == "" && other.ReservedCPUCount() == 0},
		{"memoryManagerPolicy", memory && other.MemoryManagerPolicy != c.MemoryManagerPolicy},
		{"a part of reservedMemory's sum", memory && other.CheckReservedMemory() != nil},
	} {
		if setting.lost {
			names = append(names, setting.name)
		}
	}
	return names
}

func decodeState(data []byte, into any, policy *string) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("it is not the JSON that the kubelet writes (%w)", err)
	}
	if *policy == "" {
		return errors.New("it names no policy")
	}
	return nil
}
