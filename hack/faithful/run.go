package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// run gives a program's standard output. Its error holds the start of what the program said.
func run(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, *limit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 5*time.Second
	if err := cmd.Run(); err != nil {
		if said := cmp.Or(stderr.String(), stdout.String()); said != "" && ctx.Err() == nil {
			return stdout.String(), fmt.Errorf("%s: %.400s", filepath.Base(program), strings.ReplaceAll(strings.TrimSpace(said), "\n", "; "))
		}
		return "", fmt.Errorf("%s: %w", filepath.Base(program), cmp.Or(ctx.Err(), err))
	}
	return stdout.String(), nil
}

func ffmpeg(ctx context.Context, args ...string) (string, error) {
	return run(ctx, "ffmpeg", append([]string{"-nostdin", "-v", "error"}, args...)...)
}
