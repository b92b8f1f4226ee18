//go:build !linux

package cli

import "github.com/spf13/cobra"

// podCommands are what the chart runs, and its pods are Linux.
func podCommands() []*cobra.Command { return nil }
