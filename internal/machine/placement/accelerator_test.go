package placement

import (
	"fmt"
	"os"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/machine/topology"
	"headroom/internal/video/codec"
	"headroom/test/testenv"
	"headroom/test/topologytest"
)

func TestAcceleratorsOfARealMachine(t *testing.T) {
	inv, err := topology.Survey(os.DirFS(topologytest.Unpack(t, "vm-nvidia-gpu")))
	if got := fmt.Sprint(Accelerators(inv.Devices, codec.NVENC), Accelerators(inv.Devices, codec.VAAPI)); err != nil || got != "[{0 0}] []" {
		t.Errorf("%s, %v", got, err)
	}
}

func TestAcceleratorsByVendor(t *testing.T) {
	gpu := func(id, driver string, node int, names ...string) topology.Device {
		return topology.Device{Kind: topology.GPU, ID: id, Driver: driver, Node: node, Names: names}
	}
	devices := []topology.Device{
		{Kind: topology.NIC, ID: "8086:1521"}, gpu("10de:1eb8", "vfio-pci", 0), gpu("10de:1eb8", "nvidia", 0, "renderD130"), gpu("8086:56c0", "i915", 1, "card1", "renderD129"),
		gpu("1002:73bf", "amdgpu", 0, "renderD128"), gpu("8086:56c0", "", 1), gpu("10de:1eb8", "nvidia", 1),
	}
	for kind, want := range map[string]string{
		codec.NVENC: "[{0 0} {1 1}]", codec.QSV: "[{/dev/dri/renderD129 1}]", codec.VAAPI: "[{/dev/dri/renderD129 1} {/dev/dri/renderD128 0}]",
	} {
		if got := fmt.Sprint(Accelerators(devices, kind)); got != want {
			t.Errorf("%s: %s, want %s", kind, got, want)
		}
	}
	first := func(i int) bool { return i == 0 }
	if got := fmt.Sprint(Proven(Accelerators(devices, codec.NVENC), codec.NVENC, first), Proven(Accelerators(devices, codec.VAAPI), codec.VAAPI, first)); got != "[{0 -1}] [{/dev/dri/renderD129 1}]" {
		t.Errorf("a container with one of each has %s", got)
	}
}

func TestWorkersSitBesideTheirDevicesAndWithinTheirSessions(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		inv := topologytest.Any(t)
		s := Supply{Machine: inv.Machine, Allowed: inv.Online()}
		var devices []Accelerator
		for _, cpu := range rapid.SliceOfN(rapid.SampledFrom(inv.CPUs), 1, 4).Draw(t, "beside") {
			devices = append(devices, Accelerator{Node: cpu.Node})
		}
		sessions, rungs := rapid.IntRange(1, 16).Draw(t, "sessions"), rapid.IntRange(1, 7).Draw(t, "rungs")
		shape := DeviceShape(s, Demand{Workers: rapid.IntRange(0, 99).Draw(t, "workers")}, len(devices), sessions, rungs)
		open := make([]int, len(devices))
		for i, slot := range DeviceSlots(s, shape.Workers, devices) {
			device := i % len(devices)
			if open[device] += rungs; open[device] > max(sessions, rungs) || slot.Node != devices[device].Node || slot.CPUs.IsEmpty() {
				t.Fatalf("slot %d is %+v, for %+v with %d encodes", i, slot, devices[device], open[device])
			}
			for _, cpu := range inv.Only(slot.CPUs).CPUs {
				if cpu.Node != devices[device].Node {
					t.Fatalf("slot %d has CPU %+v", i, cpu)
				}
			}
		}
	})
}
