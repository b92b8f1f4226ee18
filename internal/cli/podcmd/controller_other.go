//go:build !linux

package podcmd

import "github.com/spf13/cobra"

// Commands are what the chart runs, and its pods are Linux.
func Commands() []*cobra.Command { return nil }
