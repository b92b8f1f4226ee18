package opt

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
)

// Group is a command that only holds others.
func Group(cmd *cobra.Command, members ...*cobra.Command) *cobra.Command {
	cmd.Args, cmd.RunE = OnlyFlags, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(members...)
	return cmd
}

// OnlyFlags is for a command that takes no argument, unless it is the name of one below it.
func OnlyFlags(cmd *cobra.Command, args []string) error {
	var below []string
	for _, member := range cmd.Commands() {
		if !member.Hidden {
			below = append(below, member.Name())
		}
	}
	switch {
	case len(args) == 0:
		return nil
	case below != nil:
		return fmt.Errorf("unknown command %q for '%s'; choose %s", args[0], cmd.CommandPath(), english.WordSeries(below, "or"))
	}
	return fmt.Errorf("unexpected argument %q; see '%s --help'", args[0], cmd.CommandPath())
}

// Takes is for a command with from least to most arguments. A wrong number is answered with what they are, and the first example.
func Takes(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if least <= len(args) && len(args) <= most {
			return nil
		}
		for line := range strings.Lines(cmd.Example) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, cmd.CommandPath()) {
				return fmt.Errorf("give %s, as in: %s", what, line)
			}
		}
		return errors.New("give " + what)
	}
}
