// Package cli is the command line: flags in; tables, progress and JSON out.
//
// This package holds the tree of commands, and each family of them has a package below it, named ...cmd.
// What they share has one home each, which keeps them alike: opt for flags and arguments, setting for the flags
// of a recipe, show for documents, tables and figures, and exit for errors.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"headroom/internal/cli/edgecmd"
	"headroom/internal/cli/encodecmd"
	"headroom/internal/cli/fitcmd"
	"headroom/internal/cli/labcmd"
	"headroom/internal/cli/nodecmd"
	"headroom/internal/cli/opt"
	"headroom/internal/cli/podcmd"
	"headroom/internal/cli/servecmd"
	"headroom/internal/cli/setting"
)

// The help lists commands in the order that a user meets them.
func init() { cobra.EnableCommandSorting = false }

// Root returns the whole tree of commands, made anew.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:   "headroom",
		Short: "Transcode video faster, on the CPUs you have",
		Long: "Headroom cuts a video into chunks, encodes them with ffmpeg on pinned cores,\n" +
			"joins them frame for frame, and checks the result.",
		Example:       "  headroom encode in.mp4 -o out.mp4\n  headroom encode --help",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, part := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Encode", []*cobra.Command{encodecmd.Encode(), encodecmd.Recipes(), encodecmd.Verify(), servecmd.Serve(version), encodecmd.Jobs(), nodecmd.Top()}},
		{"Set up a machine", []*cobra.Command{nodecmd.Node(), nodecmd.Doctor(), edgecmd.Edge()}},
		{"Measure", []*cobra.Command{labcmd.Tune(), labcmd.Experiment(version), fitcmd.Fit()}},
		{"In a cluster's pods", podcmd.Commands()},
	} {
		for i, cmd := range part.commands {
			if cmd.GroupID = part.title; i == 0 {
				root.AddGroup(&cobra.Group{ID: part.title, Title: part.title + ":"})
			}
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(versionCommand())
	opt.RefuseRepeats(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	return root
}

// Given returns the tree of commands, set to run these arguments.
func Given(args []string) *cobra.Command {
	root := Root()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = helpTopic
		case "completion":
			opt.Group(cmd)
		}
		if name := cmd.Name(); len(args) > 0 && args[0] == name && (name == "encode" || name == "tune") {
			args = setting.Respell(args, cmd.Flags())
			run := cmd.RunE
			cmd.RunE = func(cmd *cobra.Command, sources []string) error {
				if err := setting.CheckParams(args, cmd.Flags()); err != nil {
					return err
				}
				return run(cmd, sources)
			}
		}
	}
	if len(args) > 0 && args[0] == "--version" {
		args = append([]string{"version"}, args[1:]...)
	}
	root.SetArgs(args)
	return root
}

// helpTopic refuses a name that is no command's. Cobra would print some help for it, and succeed.
func helpTopic(help *cobra.Command, args []string) error {
	cmd, rest, err := help.Root().Find(args)
	if err != nil {
		return err
	}
	return opt.OnlyFlags(cmd, rest)
}

// Main runs the program and returns its exit status.
func Main(args []string) int {
	// The heap is mostly frame indexes, which hold no pointers and so cost little to collect around.
	debug.SetGCPercent(30)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return execute(ctx, hideSecrets(args), os.Stdout, os.Stderr)
}
