package kubelet

import (
	"slices"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
	"headroom/internal/node/nodeconfig"
	"headroom/internal/text/diag"
)

// Composed is a node's new settings, as the text of a file.
type Composed struct {
	Config nodeconfig.Config
	Text   []byte
	Steps  []nodeconfig.Step
	Notes  []diag.Notice
}

// Unmergeable is a fault in the text that the settings were to go into.
type Unmergeable struct{ error }

// Compose decides on the settings for this kubelet, given its present ones, and merges them into an existing text, if any.
func (k *Installation) Compose(inv topology.Inventory, reserved placement.Reservation, options nodeconfig.Options, target nodeconfig.Target, existing []byte) (Composed, error) {
	target.OnK3s, target.StateDir, target.DropIns = k.K3s || target.Format == nodeconfig.K3s, k.Dir, k.DropIns
	target.InPlace = target.File != "" && k.WouldRead(target.Format, target.File)
	target.LacksDropIns, options.OverMainFile = k.lacksDropIns, k.mainFile() != "" && target.IsDropIn()
	if k.kubeadm() {
		s, _ := k.readService() // without it, the step says what to do and has no command
		target.Extra = s.extra
	}
	present, err := k.Present(target, existing)
	if err != nil {
		return Composed{}, Unmergeable{err}
	}
	decision, err := nodeconfig.Decide(inv, reserved, present, options)
	if err != nil {
		return Composed{}, err
	}
	text, err := decision.Config.Render(target, existing)
	if err != nil {
		return Composed{}, Unmergeable{err}
	}
	return Composed{decision.Config, text, target.Steps(decision.Config), slices.Concat(k.Notes(target, decision.Config, text), decision.Notes)}, nil
}
