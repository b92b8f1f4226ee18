package kubelet

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"headroom/internal/node/nodeconfig"
)

// InstalledVersion asks this machine's kubelet, or its k3s. It is 0 where the program is not on PATH.
// The running process is not asked, since any user can start one of that name.
func InstalledVersion(ctx context.Context, k3s bool) (nodeconfig.Version, error) {
	program := "kubelet"
	if k3s {
		program = "k3s"
	}
	if path, _ := exec.LookPath(program); path == "" {
		return 0, nil
	}
	out, err := exec.CommandContext(ctx, program, "--version").Output()
	if err != nil {
		return 0, fmt.Errorf("%s --version: %w", program, err)
	}
	// One says "Kubernetes v1.34.1", and the other "k3s version v1.34.1+k3s1 (commit)".
	line, _, _ := strings.Cut(string(out), "\n")
	version, err := nodeconfig.ParseVersion(strings.TrimPrefix(strings.TrimSpace(line), "k3s version "))
	if err != nil {
		return 0, fmt.Errorf("%s --version says %q: %w", program, line, err)
	}
	return version, nil
}
