package observe

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"headroom/internal/machine/topology"
)

// forbidden is another user's /proc/PID/root. Modes would not stop a test that runs as root.
type forbidden struct{}

func (forbidden) Open(string) (fs.File, error) { return nil, fs.ErrPermission }

func TestACacheThatCannotBeSeenIsNotGivenTheNodesNICs(t *testing.T) {
	inv := topology.Inventory{Devices: []topology.Device{{Address: "0000:81:00.0"}}}
	node := fstest.MapFS{
		"sys/class/net/eth0": {Mode: fs.ModeSymlink, Data: []byte("../../devices/pci0000:80/0000:81:00.0/net/eth0")},
		"sys/devices/pci0000:80/0000:81:00.0/net/eth0/operstate": {Data: []byte("up\n")},
	}
	if nics, hidden := servingNICs(inv, fstest.MapFS{}, node); len(nics) != 1 || hidden {
		t.Errorf("a pod without a NIC gets %v, hidden: %t", nics, hidden)
	}
	if nics, hidden := servingNICs(inv, forbidden{}, node); nics != nil || !hidden {
		t.Errorf("a pod that cannot be seen gets %v, hidden: %t", nics, hidden)
	}
}
