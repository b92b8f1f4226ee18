// Package agent runs on each node. It reads the node, asks colocate what to do, and does it.
//
// It writes only to the cgroups and threads of best-effort pods, and to one resctrl group. So the kubelet has nothing
// to fight over, what it has set holds without it, and all but that group is undone when those pods end.
package agent
