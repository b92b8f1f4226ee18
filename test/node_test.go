package test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/utils/cpuset"

	"headroom/test/topologytest"
)

// TestNodeScripts gives each script the machine of the pinning study, in study/, beside any files that it puts there.
func TestNodeScripts(t *testing.T) {
	onlyOnce(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/node",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			return os.CopyFS(env.WorkDir+"/study", topologytest.Files(topologytest.Study.Inventory()))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func ask[T any](t *testing.T, args ...string) (document T) {
	t.Helper()
	if err := json.Unmarshal([]byte(run(t, "headroom", append(args, "--json")...)), &document); err != nil {
		t.Fatal(err)
	}
	return document
}

type plannedSlots struct {
	Slots []struct {
		CPUs string
		Node int `json:"numa_node"`
	}
}

func TestEveryDumpMatchesItsTable(t *testing.T) {
	onlyOnce(t)
	for _, want := range topologytest.Dumps(t) {
		t.Run(want.Name, func(t *testing.T) {
			root := topologytest.Unpack(t, want.Name)
			s := ask[struct{ Summary map[string]int }](t, "node", "show", "--sysroot", root).Summary
			if got := (topologytest.Dump{
				Name: want.Name, Sockets: s["sockets"], Nodes: s["numa_nodes"], Caches: s["l3_groups"], Cores: s["cores"], CPUs: s["cpus"],
			}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
			if want.Cores > 0 && ask[struct{ Reserved string }](t, "node", "config", "--sysroot", root).Reserved == "" {
				t.Error("no CPU is reserved")
			}
		})
	}
}

func TestScriptsOnRealMachines(t *testing.T) {
	onlyOnce(t)
	roots := map[string]string{}
	for _, name := range []string{"hybrid-raptorlake", "power9-gpu-nodes", "vm-s390-no-cache", "xeon-2s-nic-per-node", "xeon-2s-smt", "xeon-2s-sriov"} {
		roots[name] = topologytest.Unpack(t, name)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/dumps",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			for name, root := range roots {
				if err := os.Symlink(root, env.WorkDir+"/"+name); err != nil {
					return err
				}
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func TestStudysSlotsKeepToANode(t *testing.T) {
	root, study := t.TempDir(), topologytest.Study.Inventory()
	if err := os.CopyFS(root, topologytest.Files(study)); err != nil {
		t.Fatal(err)
	}
	slots := ask[plannedSlots](t, "node", "plan", "--sysroot", root, "--cpus-per-worker", "6").Slots
	for _, slot := range slots {
		if cpus, _ := cpuset.Parse(slot.CPUs); cpus.Size() != 6 || !cpus.IsSubsetOf(study.Nodes[slot.Node].CPUs) {
			t.Errorf("got %+v", slot)
		}
	}
	if len(slots) != 20 {
		t.Errorf("got %d slots", len(slots))
	}
}
