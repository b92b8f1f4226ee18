// Package background has this process, and all that it starts, give way to everything else on the machine.
package background

// Level is how far the others are protected. Scripts rely on the values; see docs/reference/compatibility.md.
type Level string

// The levels.
const (
	// Full work gives way at once, to any program.
	Full Level = "full"
	// Partial work gives way at once only within its own cgroup or session. To the rest it leaves whole CPUs, down to its last.
	Partial Level = "partial"
	// Priority work has the system's lowest, and no more.
	Priority Level = "priority"
)

// Protection is what a run got.
type Protection struct {
	Level Level `json:"protection"`
	// Cgroup is the idle one that it runs in, if it could make one.
	Cgroup string `json:"cgroup,omitempty"`
	// Description says it in words.
	Description string `json:"description"`
}
