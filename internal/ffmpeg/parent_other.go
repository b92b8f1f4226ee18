//go:build !linux

package ffmpeg

import "os/exec"

// dieWithParent needs Linux. Elsewhere an orphaned encoder ends at its next write to the closed pipe.
func dieWithParent(*exec.Cmd) {}
