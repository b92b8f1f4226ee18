//go:build !linux

package ffmpeg

import "os/exec"

// dieWithParent needs Linux. Elsewhere an encoder orphaned by kill -9 finishes its chunk, then ends.
func dieWithParent(*exec.Cmd) {}

func effort(int) (spent, bool) { return spent{}, false }
