package nodeconfig

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
	"headroom/test/testenv"
	"headroom/test/topologytest"
)

func decide(inv topology.Inventory, presentFlags string, opts Options) (Decision, error) {
	present := Defaults()
	present.ReadFlags(ParseFlags(strings.Fields(presentFlags)))
	reserved, err := placement.Reserve(inv, placement.Wish{})
	if err != nil {
		return Decision{}, err
	}
	return Decide(inv, reserved, present, opts)
}

func TestDecide(t *testing.T) {
	study, now := topologytest.Study.Inventory(), Options{Version: 34}
	shape := func(nodes, cores int) topology.Inventory {
		return topologytest.Shape{Sockets: 1, Nodes: nodes, Caches: 1, Cores: cores, Threads: 2, NodeGiB: 16}.Inventory()
	}
	bare := topologytest.Study.Inventory()
	bare.Nodes[1].NoMemory = true
	for name, c := range map[string]struct {
		inv     topology.Inventory
		present string
		opts    Options
		// has and lacks are parts of the flags, the notes and the error.
		has, lacks string
	}{
		"L3 alignment":             {study, "", now, "prefer-align-cpus-by-uncorecache=true", "max-allowable"},
		"but not before 1.34":      {study, "", Options{Version: 33}, "memory-manager-policy=Static", "uncorecache"},
		"nor beside its opposite":  {study, "--cpu-manager-policy-options=distribute-cpus-across-numa=true", now, "across-numa=true --cpu-manager-policy-options=full-pcpus", "uncorecache"},
		"no memory manager early":  {study, "", Options{Version: 31}, "stable from Kubernetes 1.32", "Static"},
		"nor on one node":          {shape(1, 4), "", now, "multiple of 2 CPUs", "Static"},
		"nor without local memory": {bare, "", now, "node that has no memory", "Static"},
		"nor with a percentage":    {study, "--eviction-hard memory.available<5%", now, "needs an exact", "Static"},
		"unless it is asked for":   {study, "--eviction-hard memory.available<5%", Options{Version: 34, MemoryManager: new(true)}, "or pass --memory-manager off", "Static"},
		"it can be turned off":     {study, "--memory-manager-policy=Static", Options{Version: 34, MemoryManager: new(false)}, "memory-manager-policy=None", "reserved-memory"},
		"reserved memory adds up":  {study, "--system-reserved memory=924Mi", now, "0:memory=4608Mi --reserved-memory=1:memory=4608Mi", "system-reserved"},
		"a drop-in holds the sum":  {study, "--eviction-hard nodefs.available<5%", Options{Version: 34, OverMainFile: true}, "--system-reserved=memory=0 --eviction-hard=memory.available=0%", "nodefs"},
		"huge pages stay reserved": {study, "--reserved-memory=1:memory=1Gi,hugepages-1Gi=2Gi", now, "1:hugepages-1Gi=2Gi,memory=4146Mi", "memory=1Gi"},
		"other reserves stay":      {study, "--kube-reserved=pid=100,memory=1Gi", now, "cpu=2,memory=8Gi,pid=100", "memory=1Gi"},
		"a stricter policy stays":  {study, "--topology-manager-policy=single-numa-node", now, "policy=single-numa-node", "changes from"},
		"unless another is named":  {study, "--topology-manager-policy=single-numa-node", Options{Version: 34, TopologyPolicy: "restricted"}, "from single-numa-node to restricted", "policy=single"},
		"a spelling is no change":  {study, "--reserved-cpus=127,63 --kube-reserved=memory=8192Mi", now, "cpu=2,memory=8Gi", "changes from"},
		"many nodes":               {shape(16, 2), "", now, "max-allowable-numa-nodes=16", "policy=none"},
		"many nodes before 1.31":   {shape(16, 2), "", Options{Version: 30}, "topology-manager-policy=none", "max-allowable"},
		"one core":                 {shape(1, 1), "", now, "two cores or more", "--cpu-manager"},
		"a reserved cgroup":        {study, "--kube-reserved-cgroup=/kube", now, "remove those first", "--cpu-manager"},
	} {
		d, err := decide(c.inv, c.present, c.opts)
		if got := fmt.Sprint(string(d.Config.commandLine()), d.Notes, err); !strings.Contains(got, c.has) || strings.Contains(got, c.lacks) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestEverySpellingReadsBack(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		inv := topologytest.Any(t)
		system := rapid.Int64Range(0, 1<<31).Draw(t, "system bytes")
		d, err := decide(inv, fmt.Sprint("--system-reserved=memory=", system), Options{Version: Version(rapid.IntRange(23, 36).Draw(t, "minor"))})
		if err != nil {
			if inv.Count(topology.Core) > 1 {
				t.Fatal(err)
			}
			return
		}
		var file, k3s, flags Config
		text, _ := d.Config.Render(Target{Format: Kubelet}, nil)
		fileErr := file.ReadDropIn(text)
		text, _ = d.Config.Render(Target{Format: K3s}, nil)
		args, k3sErr := ReadK3s(nil, text)
		k3s.ReadFlags(args)
		text, _ = d.Config.Render(Target{Format: Flags}, nil)
		flags.ReadFlags(ParseFlags(strings.Fields(string(text))))
		for _, got := range []Config{file, k3s, flags} {
			if !reflect.DeepEqual(got, d.Config) {
				t.Fatalf("got %+v (%v, %v), want %+v", got, fileErr, k3sErr, d.Config)
			}
		}
		// The kubelet refuses any other sum.
		rest, _ := ParseBytes(d.Config.KubeReserved["memory"])
		rest += system + 100<<20
		for _, node := range d.Config.ReservedMemory {
			size, _ := ParseBytes(node.Limits["memory"])
			rest -= size
		}
		if d.Config.MemoryManagerPolicy == "Static" && rest != 0 {
			t.Fatalf("%+v is off by %d bytes", d.Config, rest)
		}
	})
}

func TestMergeKeepsEachNodesHugePages(t *testing.T) {
	const head = "kind: KubeletConfiguration\nreservedMemory:\n"
	old := []byte(head + `# the NIC's node
- numaNode: 1
  limits:
    hugepages-1Gi: 2Gi # DPDK
    memory: 1Gi
- numaNode: 2
  limits:
    hugepages-1Gi: 1Gi
    memory: 1Gi # no CPUs
- numaNode: 3 # gone
  limits:
    memory: 1Gi
`)
	const want = head + `- numaNode: 0
  limits:
    memory: 4146Mi
# the NIC's node
- numaNode: 1
  limits:
    hugepages-1Gi: 2Gi # DPDK
    memory: 4146Mi
# gone
- numaNode: 2
  limits:
    # no CPUs
    hugepages-1Gi: 1Gi
`
	present, _ := ReadMain(old)
	d, _ := decide(topologytest.Study.Inventory(), string(Config{ReservedMemory: present.ReservedMemory}.commandLine()), Options{Version: 34})
	if merged, err := d.Config.Render(Target{Format: Kubelet}, old); !strings.HasPrefix(string(merged), want+"apiVersion") {
		t.Errorf("got %s, %v", merged, err)
	}
}

func TestParseVersion(t *testing.T) {
	for text, want := range map[string]Version{"1.34": 34, "v1.31.4+k3s1": 31, "Kubernetes v1.23.0": 23, "1.22": 0, "34": 0, "2.0": 0, "": 0} {
		if got, err := ParseVersion(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

// FuzzMerge holds that a merge either fails, or gives a file that has the settings and that a second merge leaves alone.
func FuzzMerge(f *testing.F) {
	for _, seed := range []string{
		"", "# only a comment", "kind: KubeletConfiguration\nkubeReserved: # ours\n  pid: \"9\"\n\nmaxPods: 9",
		`{"kind": "KubeletConfiguration", "cpuManagerPolicy": "none"}`, "token: x\r\nkubelet-arg: max-pods=9\r\n",
		"kubelet-arg+:\n- reserved-cpus=0 # old\n- reserved-cpus=1\n", "a: &x [b]\nkubelet-arg: *x\n", "---\n---\nkubelet-arg: []\n...\n",
	} {
		f.Add([]byte(seed))
	}
	d, _ := decide(topologytest.Study.Inventory(), "", Options{Version: 34})
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, format := range []Format{Kubelet, K3s} {
			merged, err := d.Config.Render(Target{Format: format}, data)
			if err != nil {
				continue
			}
			var got Config
			if format == Kubelet {
				err = got.ReadDropIn(merged)
			} else {
				var flags []Flag
				flags, err = ReadK3s(nil, merged)
				got.ReadFlags(flags)
			}
			again, _ := d.Config.Render(Target{Format: format}, merged)
			if got.ReservedSystemCPUs != "63,127" || !got.Has(wholeCores) || string(again) != string(merged) {
				// A kubelet file with a value of the wrong kind is refused before it is merged.
				if new(Config).ReadDropIn(data) == nil || format == K3s {
					t.Errorf("%s: %q gives %q (%v), then %q", format, data, merged, err, again)
				}
			}
		}
	})
}

func FuzzState(f *testing.F) {
	f.Add([]byte(`{"policyName":"static","defaultCpuSet":"0,2-7","entries":{"uid":{"main":"1"}},"checksum":1}`))
	f.Add([]byte(`{"policyName":"static","defaultCpuSet":"0-99999999999"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if state, err := ParseCPUState(data); (err == nil) != (state != nil) || err == nil && state.Policy == "" {
			t.Errorf("got %+v, %v", state, err)
		}
		if state, err := ParseMemoryState(data); (err == nil) != (state != nil) || err == nil && state.Policy == "" {
			t.Errorf("got %+v, %v", state, err)
		}
	})
}
