package encodecmd

import (
	"strconv"

	"github.com/spf13/cobra"

	"headroom/internal/video/loss"
)

// acceptLossesFlag is a switch that can also take a list, after an equals sign.
func acceptLossesFlag(cmd *cobra.Command, accepted *loss.Accepted) {
	flags := cmd.Flags()
	flags.Func("accept-losses", "with --replace, give up what the output cannot carry: all of it, or these `kinds`, as in --accept-losses=data,captions",
		func(text string) error {
			if all, err := strconv.ParseBool(text); err == nil {
				if *accepted = nil; !all {
					return nil
				}
				text = "all"
			}
			kinds, err := loss.ParseAccepted(text)
			*accepted = append(*accepted, kinds...)
			return err
		})
	flags.Lookup("accept-losses").NoOptDefVal = "all"
}

// isListOfLosses reports whether an argument reads as the flag's value. After a space it would be a source, and the flag would accept all.
func isListOfLosses(argument string) bool {
	_, err := loss.ParseAccepted(argument)
	return err == nil
}
