// Package nodecmd has the commands that look at machines and set them up: node, doctor and top.
package nodecmd

// Documents has, for each of these commands with --json, a value of each type that it may print.
var Documents = map[string][]any{
	"top":         {nodeList{}},
	"node show":   {machineDocument{}},
	"node plan":   {planDocument{}},
	"node config": {configDocument{}},
	"doctor":      {diagnosis{}},
}
