package nodeconfig

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
)

// ExtraArgsVariable holds the flags that a node's owner adds to those of kubeadm, which never writes it.
const ExtraArgsVariable = "KUBELET_EXTRA_ARGS"

// ExtraArgs is where the kubelet's service takes ExtraArgsVariable from. File is "" if that is unknown.
type ExtraArgs struct {
	File, Value string
	// Assigned says that File sets it. If not, Value is the unit's, which a line in File replaces.
	Assigned bool
}

// Step is one thing for the node's owner to do.
type Step struct {
	Do      string `json:"do"`
	Command string `json:"command,omitempty"`
}

// Steps lists how to apply settings without leaving a kubelet that cannot start, now or after a reboot or an upgrade.
func (t Target) Steps(c Config) []Step {
	service, version, aside := "kubelet", "kubelet --version", ""
	if t.OnK3s {
		service, version, aside = "k3s", "k3s --version", " (k3s-agent on an agent node)"
	}
	cpuState, memoryState := path.Join(cmp.Or(t.StateDir, KubeletDir), CPUStateFile), path.Join(cmp.Or(t.StateDir, KubeletDir), MemoryStateFile)
	steps := []Step{
		{fmt.Sprintf("Check that the node has Kubernetes %s or newer; if not, pass --kubernetes", t.Version), version},
		{"Move the pods away", "kubectl drain NODE --ignore-daemonsets"},
		t.install(),
	}
	if t.LacksDropIns && (t.InPlace || t.Merged == "") {
		steps = append(steps, t.Extra.add("--config-dir="+t.DropIns))
	}
	if c.MemoryManagerPolicy == "Static" {
		steps = append(steps, Step{
			"Have the memory manager's state removed at each boot. A reboot can shift memory between NUMA nodes, " +
				"and the kubelet then refuses that state",
			shellquote.Join("echo", "r! "+strconv.Quote(memoryState)) + " >/etc/tmpfiles.d/headroom.conf",
		})
	}
	return append(steps,
		Step{"Stop the service" + aside, "systemctl stop " + service},
		Step{"Remove the managers' old state, with which the kubelet would not start", shellquote.Join("rm", "-f", cpuState, memoryState)},
		Step{"Start it again, and check", "systemctl start " + service + " && headroom doctor"},
		Step{"Let pods back", "kubectl uncordon NODE"},
	)
}

func (t Target) install() Step {
	switch {
	case t.InPlace:
		return Step{Do: "Keep the settings in " + t.File + ", where the kubelet will read them"}
	case t.Format == Flags:
		return Step{Do: "Add the flags to the kubelet's command line" + t.Extra.where()}
	case t.Merged != "":
		return Step{Do: "Have the merged file in place of the old one; -o writes it there and keeps a copy"}
	case t.Format == K3s:
		return Step{Do: "Put the settings in " + K3sFile + "; if that exists, use --merge"}
	case t.OnK3s && t.Version < withK3sDropIns:
		return Step{Do: fmt.Sprintf("Use --format k3s instead: k3s reads drop-ins only from %s", withK3sDropIns)}
	case t.Version < withDropIns:
		return Step{Do: fmt.Sprintf("Use --format flags instead: the kubelet reads drop-ins only from %s", withDropIns)}
	}
	dir := cmp.Or(t.DropIns, KubeletDropIns)
	if t.OnK3s {
		dir = K3sDropIns
	}
	file := path.Join(dir, DropInName)
	if t.File == "" {
		return Step{"Put the settings in " + file + ", after making its directory", shellquote.Join("mkdir", "-p", dir)}
	}
	return Step{"Put the settings in " + file, shellquote.Join("install", "-D", "-m", "644", "--", t.File, file)}
}

func (e ExtraArgs) where() string {
	return ": with kubeadm, to " + ExtraArgsVariable + " in " + cmp.Or(e.File, "/etc/default/kubelet or /etc/sysconfig/kubelet") +
		", which an upgrade leaves alone"
}

// add is the step that gives the kubelet one more flag, which must need no quotes, and keeps its others.
func (e ExtraArgs) add(flag string) Step {
	step := Step{Do: "Add " + flag + " to the kubelet's command line" + e.where()}
	switch {
	case e.Assigned:
		step.Command = shellquote.Join("sed", "-i", "-E", fmt.Sprintf(`s|^\s*%s\s*=\s*["']?|&%s |`, ExtraArgsVariable, flag), e.File)
	case e.File != "":
		line := ExtraArgsVariable + "=" + shellquote.Join(strings.TrimSpace(e.Value+" "+flag))
		step.Command = shellquote.Join("printf", `\n%s\n`, line) + " >>" + shellquote.Join(e.File)
	}
	return step
}
