package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/topology"
	"headroom/internal/node/nodeconfig"
	"headroom/internal/video/codec"
	"headroom/test/topologytest"
)

func set(list string) cpuset.CPUSet {
	cpus, err := cpuset.Parse(list)
	if err != nil {
		panic(err)
	}
	return cpus
}

// healthy is the study's machine with every fact known, and nothing wrong.
func healthy() Node {
	const own = "56-58,120-122"
	n := Node{
		Inventory: topologytest.Study.Inventory(),
		Encoders:  []Encoder{{PID: 7, Name: "ffmpeg", Threads: 24, CPUs: set(own), Pod: cgroup.Pod{UID: "uid", QoS: cgroup.Guaranteed}}},
		Kubelet: &Kubelet{
			Config: nodeconfig.Config{CPUManagerPolicy: "static", ReservedSystemCPUs: "63,127"}, Dir: "/var/lib/kubelet",
			CPUState: &nodeconfig.CPUState{Policy: "static", Shared: set("0-127").Difference(set(own)), Pods: map[string]cpuset.CPUSet{"uid": set(own)}},
		},
		FFmpeg: &FFmpeg{Path: "/bin/ffmpeg", Version: "5.1"},
	}
	n.Kubelet.Upgraded = &n.Kubelet.Config
	n.Caches = []Cache{{PID: 9, Name: "varnishd", CPUs: set("32-33,96-97"), NICs: []NIC{nic(1, "34", "35")}}}
	n.Tuning.TransparentHugePages = "madvise"
	governor("performance", "acpi-cpufreq", "")(&n)
	return n
}

// nic has an interrupt on each list of CPUs.
func nic(node int, lists ...string) NIC {
	n := NIC{Device: topology.Device{Address: "0000:81:00.0", Names: []string{"eth0"}, Node: node}}
	for i, list := range lists {
		n.Interrupts = append(n.Interrupts, topology.Interrupt{Number: 40 + i, CPUs: set(list)})
	}
	return n
}

func cache(list string, nics ...NIC) change {
	return func(n *Node) { n.Caches[0].CPUs, n.Caches[0].NICs = set(list), nics }
}

type change = func(*Node)

func all(changes ...change) change {
	return func(n *Node) {
		for _, c := range changes {
			c(n)
		}
	}
}

func governor(name, driver, preference string) change {
	return func(n *Node) {
		n.Tuning.Governors = map[topology.Governor]cpuset.CPUSet{{Name: name, Driver: driver, Preference: preference}: n.Online()}
	}
}

// on takes the encoder out of its pod.
func on(list string) change {
	return func(n *Node) { n.Encoders[0].CPUs, n.Encoders[0].Pod = set(list), cgroup.Pod{} }
}

func threads(count int, args ...string) change {
	return func(n *Node) { n.Encoders[0].Threads, n.Encoders[0].Args = count, args }
}

func quota(cpus float64, throttled, periods int64) change {
	return func(n *Node) {
		n.Encoders[0].Quotas = append(n.Encoders[0].Quotas, cgroup.Throttling{Group: "job", Quota: cpus, Periods: periods, Throttled: throttled})
	}
}

func pod(qos cgroup.QoS, list string) change {
	return func(n *Node) { n.Encoders[0].Pod, n.Encoders[0].CPUs = cgroup.Pod{UID: "other", QoS: qos}, set(list) }
}

func kubelet(c func(*Kubelet)) change { return func(n *Node) { c(n.Kubelet) } }

// upgraded has kubeadm's upgrade change the settings.
func upgraded(c func(*nodeconfig.Config)) change {
	return kubelet(func(k *Kubelet) {
		k.Upgraded = new(k.Config)
		c(k.Upgraded)
	})
}

func reserving(list, amount string) change {
	return kubelet(func(k *Kubelet) {
		k.Config.ReservedSystemCPUs, k.Config.KubeReserved = list, map[string]string{"cpu": amount}
	})
}

// memory turns on the memory manager, with 1Gi in kubeReserved, over a state that reserves as much on node 0.
func memory(policy string, total int64, reserved string) change {
	return kubelet(func(k *Kubelet) {
		k.Config.ReadFlags(nodeconfig.ParseFlags([]string{"--memory-manager-policy=Static", "--kube-reserved=memory=1Gi", "--reserved-memory=0:memory=" + reserved}))
		k.MemoryState, k.MemoryDamage = nodeconfig.ParseMemoryState(fmt.Appendf(nil,
			`{"policyName":%q,"machineState":{"0":{"memoryMap":{"memory":{"total":%d,"systemReserved":1073741824}}}}}`, policy, total))
	})
}

var (
	noState   = kubelet(func(k *Kubelet) { k.CPUState = nil })
	noManager = kubelet(func(k *Kubelet) { k.Config.CPUManagerPolicy, k.CPUState = "", &nodeconfig.CPUState{Policy: "none"} })
	strict    = kubelet(func(k *Kubelet) {
		k.Config.CPUManagerPolicyOptions = map[string]string{"strict-cpu-reservation": "true"}
	})
	unshared = kubelet(func(k *Kubelet) { k.CPUState.Shared = k.CPUState.Shared.Difference(set("63,127")) })
	hybrid   = func(n *Node) { n.CPUs[0].Slow, n.CPUs[64].Slow = true, true }
)

// cases has, for each check, changes that provoke it, by a part of what it must say, and near misses that must not.
var cases = map[string]struct {
	provoked map[string]change
	quiet    []change
}{
	"threads": {map[string]change{
		"has 128 threads and may run on 6 CPUs": threads(128),
		"sees 128 CPUs, but has a quota of 1.5": all(on("0-127"), quota(8, 0, 0), quota(1.5, 0, 0), threads(200)),
		"has 114 threads and may run on 1 CPU":  all(on("0"), threads(114, "-c:v", "libsvtav1")),
	}, []change{threads(36), all(on("0-127"), threads(400)), threads(114, "-c:v", "libsvtav1")}},
	"throttling": {map[string]change{
		"quota of 6, and used it up in 45%": quota(6, 90, 200),
		"quota of 7, and used it up in 50%": all(quota(6, 0, 200), quota(7, 100, 200)),
	}, []change{quota(6, 19, 200), quota(6, 5, 5)}},
	"pod-not-pinned": {map[string]change{
		"is Burstable":                 pod(cgroup.Burstable, "0-55"),
		"is BestEffort":                pod(cgroup.BestEffort, "0-55"),
		"CPU manager's policy is none": noManager,
		"runs in the shared pool":      pod(cgroup.Guaranteed, "0-1"),
		"a whole number of CPUs":       all(noState, pod(cgroup.Guaranteed, "0-127"), quota(2.5, 0, 0)),
	}, []change{all(noState, quota(6, 0, 0)), func(n *Node) { n.Encoders[0].CPUs = set("56,120") }}},
	"not-pinned": {map[string]change{"CPUs 0-127, in 2 NUMA nodes": on("0-127")},
		[]change{on("0-31,64-95"), on("0,32"), pod(cgroup.Burstable, "0-127")}},
	"numa-split": {map[string]change{
		"0-1,64-65 in node 0 and 62,126 in node 1": on("0,1,62,64,65,126"),
		"such as 32-34,96-98":                      func(n *Node) { n.Trials = append(n.Trials, set("0,32,33,64,96,97")) },
	}, []change{on("0-31,64-95"), on("0-32,64-96"), pod(cgroup.Burstable, "0,32,64,96")}},
	"half-cores": {map[string]change{"shares 6 cores with CPUs 64-69": on("0-5"), "such as 0-1,64-65": on("0,1,64")},
		[]change{on("0,1,62,64,65,126"), pod(cgroup.Burstable, "0-5")}},
	"mixed-cores": {map[string]change{"fast cores have CPUs 1,65 and the slow ones CPUs 0,64": all(hybrid, on("0,1,64,65"))},
		[]change{all(hybrid, on("0,64")), all(hybrid, on("0-127"))}},
	"l3-split": {map[string]change{"in 2 L3 groups, although one could hold all 6": on("6-8,70-72")},
		[]change{on("0-8,64-72"), on("0,32,64,96")}},
	"cache-numa": {map[string]change{
		"CPUs 0,64, in node 0, and eth0 (0000:81:00.0) is on node 1": cache("0,64", nic(1)),
		"is not kept to its NIC's":                                   cache("0-127", nic(1), nic(topology.None)),
		"taskset -c 0-31,64-95":                                      cache("32", nic(0)),
		"sriov.resource":                                             all(cache("0,64", nic(1)), func(n *Node) { n.Caches[0].Pod.UID = "uid" }),
	}, []change{cache("32-63,96-127", nic(1)), all(cache("0-127", nic(0), nic(1)), func(n *Node) { n.Caches[0].Named = true })}},
	"nic-interrupts": {map[string]change{
		"sends 2 of its 3 interrupts to CPUs 0-1, in node 0": cache("32", nic(1, "0", "33", "1,34")),
		"for i in 41; do echo 0-31,64-95 >/proc/irq/$i/":     cache("0", nic(0, "1", "32")),
	}, []change{cache("0", nic(1, "32-63")), cache("32", nic(1, "33,200"), nic(topology.None, "0"))}},
	"kubelet-config": {map[string]change{
		"a.conf: line 3": kubelet(func(k *Kubelet) { k.Unreadable = errors.New("a.conf: line 3") }),
		"once for each": kubelet(func(k *Kubelet) {
			k.Flags = nodeconfig.ParseFlags([]string{"--cpu-manager-policy-options=a=true,b=true"})
		}),
		"adds up to 2Gi, but": memory("Static", 0, "2Gi"),
		"mkdir -p /conf.d":    kubelet(func(k *Kubelet) { k.MissingDropIns = "/conf.d" }),
		"leads it to /a.conf": kubelet(func(k *Kubelet) { k.UnreadDropIn = "/a.conf" }),
	}, []change{memory("Static", 0, "1Gi")}},
	"cpu-manager": {map[string]change{"cpuManagerPolicy is none": noManager}, []change{noState}},
	"reserved-cpus": {map[string]change{
		"--reserved-cpus 0-1,64-65":        reserving("0,1", ""),
		"rounds up to 1, and a core has 2": reserving("", "500m"),
		"online CPUs are 0-127":            reserving("63,128", ""),
		`is "first"`:                       reserving("first", ""),
		"has no reserved CPU":              reserving("", "0"),
	}, []change{reserving("0,64", "1"), reserving("", "1500m"), all(noManager, reserving("0", ""))}},
	"stale-state": {map[string]change{
		"under the policy none, and the settings now say static": kubelet(func(k *Kubelet) { k.CPUState = &nodeconfig.CPUState{Policy: "none"} }),
		"lacks the reserved CPUs 56,120":                         reserving("56,120", ""),
		"lacks the reserved CPUs 63,127":                         unshared,
		"strict-cpu-reservation forbids":                         strict,
		"CPUs 0-127, and the kubelet now has 1-127":              func(n *Node) { n.CPUs = n.CPUs[1:] },
		"is damaged: cut short":                                  kubelet(func(k *Kubelet) { k.CPUState, k.CPUDamage = nil, errors.New("cut short") }),
		"rm /var/lib/kubelet/memory_manager_state":               memory("None", 128<<30, "1Gi"),
		"it now has 137438953472":                                memory("Static", 128<<30-4096, "1Gi"),
		"and the settings now 2147483648":                        memory("Static", 128<<30, "2Gi"),
	}, []change{noState, noManager, memory("Static", 128<<30, "1Gi"), reserving("0,64", ""), all(strict, unshared), all(strict, unshared, reserving("", "2"))}},
	"kubeadm-upgrade": {map[string]change{
		"holds cpuManagerPolicy, the reserved CPUs.": upgraded(func(c *nodeconfig.Config) { *c = nodeconfig.Defaults() }),
		"holds strict-cpu-reservation.":              all(strict, upgraded(func(c *nodeconfig.Config) { c.CPUManagerPolicyOptions = nil })),
		"holds memoryManagerPolicy.":                 all(memory("Static", 0, "1Gi"), upgraded(func(c *nodeconfig.Config) { c.MemoryManagerPolicy = "" })),
		"reservedMemory's sum":                       all(memory("Static", 0, "1Gi"), upgraded(func(c *nodeconfig.Config) { c.KubeReserved = nil })),
	}, []change{
		all(noManager, upgraded(func(c *nodeconfig.Config) { *c = nodeconfig.Defaults() })),
		upgraded(func(c *nodeconfig.Config) { c.TopologyManagerPolicy = "none" }),
	}},
	"governor": {map[string]change{
		"lowest frequency":        governor("powersave", "acpi-cpufreq", ""),
		"energy preference power": governor("powersave", "intel_pstate", "power"),
		"small steps":             governor("conservative", "cppc_cpufreq", ""),
		"last set":                governor("userspace", "", ""),
	}, []change{governor("powersave", "amd-pstate-epp", "balance_performance"), governor("schedutil", "intel_cpufreq", "")}},
	"huge-pages": {map[string]change{
		"says never":                func(n *Node) { n.Tuning.TransparentHugePages = "never" },
		"64 GiB of free huge pages": func(n *Node) { n.Tuning.IdleHugePages = 64 << 30 },
	}, []change{func(n *Node) { n.Tuning.TransparentHugePages, n.Tuning.IdleHugePages = "always", 1<<30 }}},
	"old-encoder": {map[string]change{
		"has SVT-AV1 1.4.1": func(n *Node) { n.FFmpeg.Libraries = map[string]string{"av1": "1.4.1"} },
	}, []change{func(n *Node) { n.FFmpeg.Libraries = map[string]string{"av1": "4.2.0", "vp9": "1.12.0"} }}},
	"missing-encoder": {map[string]change{
		"built without libsvtav1": func(n *Node) { n.FFmpeg.Lacks = []*codec.Codec{codec.AV1} },
		"Pods bring their own":    func(n *Node) { n.FFmpeg.Unusable = errors.New("absent") },
		"cannot run here":         func(n *Node) { n.FFmpeg.Unusable, n.Kubelet = errors.New("absent"), nil },
	}, []change{func(n *Node) { n.Kubelet = nil }}},
}

func examine(c change) Report {
	n := healthy()
	c(&n)
	return Examine(n)
}

func TestEachCheckSpeaksAndStaysQuiet(t *testing.T) {
	if r := Examine(healthy()); len(r.Passed) != len(checks) || !r.OK() {
		t.Fatalf("a healthy node gives %+v", r)
	}
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			if len(cases[c.name].provoked) == 0 || len(cases[c.name].quiet) == 0 {
				t.Fatal("it needs a case of each kind")
			}
			for want, provoke := range cases[c.name].provoked {
				r := examine(provoke)
				if !slices.ContainsFunc(r.Findings, func(f Finding) bool {
					parts := []string{f.Summary, f.Evidence, f.Cost, f.Fix}
					return f.Check == c.name && strings.Contains(strings.Join(parts, "\n"), want) && !slices.Contains(parts, "")
				}) {
					t.Errorf("no whole finding says %q in %+v", want, r.Findings)
				}
			}
			for i, miss := range cases[c.name].quiet {
				if r := examine(miss); !slices.Contains(r.Passed, c.name) {
					t.Errorf("near miss %d gives %+v", i, r)
				}
			}
		})
	}
}

func TestWhatIsUnknownIsSkipped(t *testing.T) {
	if r := Examine(Node{}); len(r.Skipped) != len(checks) {
		t.Errorf("with no facts: %+v", r)
	}
	r := examine(kubelet(func(k *Kubelet) { k.CPUState, k.StateUnreadable = nil, errors.New("permission denied") }))
	if !slices.Equal(r.Skipped, []Skip{{"stale-state", "the kubelet's state cannot be read: permission denied"}}) {
		t.Errorf("got %+v", r.Skipped)
	}
}

func TestACacheIsNotPassedOnAGuess(t *testing.T) {
	if r := examine(cache("0", nic(0, "1"), nic(1, "33"))); len(r.Skipped) != 1 || r.Skipped[0].Check != "cache-numa" || !strings.Contains(r.Skipped[0].Reason, "--nic") {
		t.Errorf("with a NIC on each node: %+v", r)
	}
	hidden := func(n *Node) { n.Caches = append(n.Caches, Cache{PID: 10, CPUs: set("0"), Hidden: true}) }
	for _, c := range []change{hidden, all(func(n *Node) { n.Caches = nil }, hidden)} {
		if r := examine(c); len(r.Skipped) != 2 || !strings.Contains(r.Skipped[0].Reason, "sudo") || !strings.Contains(r.Skipped[1].Reason, "sudo") {
			t.Errorf("with a hidden cache: %+v", r)
		}
	}
	if r := examine(all(cache("0", nic(1, "0")), hidden)); len(r.Findings) != 2 || len(r.Skipped) != 0 {
		t.Errorf("with a hidden cache and one astray: %+v", r)
	}
}

func TestFindingsAreMergedAndRanked(t *testing.T) {
	note := func(n *Node) { n.Tuning.TransparentHugePages = "never" }
	r := examine(all(note, threads(128), strict, func(n *Node) { n.Encoders = append(n.Encoders, n.Encoders[0]); n.Encoders[1].PID = 8 }))
	if f := r.Findings; r.OK() || len(f) != 3 || f[0].Severity != Error || !slices.Equal(f[1].PIDs, []int{7, 8}) || f[2].Severity != Note {
		t.Errorf("got %+v", f)
	}
	if !examine(note).OK() {
		t.Error("a note alone is not OK")
	}
}

func TestEncodes(t *testing.T) {
	for line, want := range map[string]bool{
		"ffmpeg -i a b": true, "ffmpeg-7.1 -i a -c:a copy b": true, "x265 a": true, "gst-launch-1.0 x": true, "sample_enc_hevc -v a": true,
		"ffmpeg -i a -c copy -c:v libx264 b": true, "ffmpeg -i a -c:v libx264 b -c:v copy c": true, "ffmpeg -i a -vn b -c:v libx264 c": true,
		"ffmpeg -c:v h264 -i a -c:v copy b": false,
		"ffmpeg -i a -c copy b":             false, "ffmpeg -i a -vcodec copy b": false, "ffmpeg -i a -vn -c:a aac b": false,
		"ffmpeg -i a.flac b.mp3": false, "ffmpeg -i a -f null -": false, "ffmpeg -i a -map 0:0 -f rawvideo pipe:1": false,
		"ffmpeg -i a -c:v wrapped_avframe -f framecrc pipe:1": false, "ffmpeg -i a -map 0:1 -c:a pcm_f32le -f nut pipe:1": false,
		"ffmpeg -i a -c:v libx264 -f null -": true, "ffmpeg -f rawvideo -i a.yuv b.mp4": true, "x264 -o b.264 a.y4m": true,
		"ffprobe a": false, "ffmpegthumbnailer": false, "vim ffmpeg": false,
	} {
		if words := strings.Fields(line); Encodes(words[0], words[1:]) != want {
			t.Errorf("%s: want %t", line, want)
		}
	}
}
