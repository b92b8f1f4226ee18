package cgroup

import "testing"

func TestPodOf(t *testing.T) {
	const uid, escaped = "3ffa33b5-7ef8-4793-88f0-cba2354063b0", "3ffa33b5_7ef8_4793_88f0_cba2354063b0"
	const static = "0123456789abcdef0123456789abcdef"
	for path, want := range map[string]Pod{
		"/kubepods/pod" + uid + "/34c1":                                                                      {uid, Guaranteed},
		"/node1/kubepods/besteffort/pod" + static:                                                            {static, BestEffort},
		"/kubepods.slice/kubepods-pod" + escaped + ".slice/crio-1.scope":                                     {uid, Guaranteed},
		"/../../kubepods-burstable.slice/kubepods-burstable-pod" + escaped + ".slice/cri-containerd-1.scope": {uid, Burstable},
		"/kubepods/burstable":          {},
		"/system.slice/podman.service": {},
	} {
		if got := podOf(path); got != want {
			t.Errorf("%s: got %+v", path, got)
		}
	}
}
