package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestPodsAreFoundUnderEachVersionAndDriver(t *testing.T) {
	pod := Pod{"0a1b2c3d-0000-4000-8000-000000000001", BestEffort}
	const slice = "kubepods-besteffort-pod0a1b2c3d_0000_4000_8000_000000000001.slice"
	for path, kind := range map[string]string{
		"cpu/kubepods/besteffort/pod" + pod.UID:                                                   "v1 cgroupfs",
		"cpu/kubepods.slice/kubepods-besteffort.slice/" + slice:                                   "v1 systemd",
		"kubepods/besteffort/pod" + pod.UID:                                                       "v2 cgroupfs",
		"kubepods.slice/kubepods-besteffort.slice/" + slice:                                       "v2 systemd",
		"kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/kubelet-" + slice: "v2 systemd",
	} {
		mount := t.TempDir()
		if _, err := FindKubepods(mount); err == nil {
			t.Error("found pods where there are none")
		}
		err := os.MkdirAll(filepath.Join(mount, path), 0o755)
		if err == nil && kind[1] == '2' {
			err = os.WriteFile(filepath.Join(mount, "cgroup.controllers"), nil, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		if k, err := FindKubepods(mount); err != nil || k.Kind() != kind || !k.Of(pod).Exists() || !slices.Equal(k.All(), []Pod{pod}) {
			t.Errorf("%s: got %+v with %v, %v", path, k, k.All(), err)
		}
	}
}
