package podcmd

import (
	"github.com/spf13/cobra"

	"headroom/internal/cli/exit"
	"headroom/internal/lab/experiment/colocation"
)

func neighbourCommand() *cobra.Command {
	return &cobra.Command{
		Use: "neighbour ROLE [ARGUMENT]", Short: "Play a part in the colocation benchmark; its pods do this", Hidden: true, Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return exit.Failure(colocation.Neighbour(cmd.Context(), args[0], append(args, "")[1]))
		},
	}
}
