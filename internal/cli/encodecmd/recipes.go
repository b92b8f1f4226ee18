package encodecmd

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"headroom/internal/cli/opt"
	"headroom/internal/cli/setting"
	"headroom/internal/cli/show"
	"headroom/internal/encode/recipefile"
)

// Recipes is "headroom recipes".
func Recipes() *cobra.Command {
	return &cobra.Command{
		Use:   "recipes [NAME]",
		Short: "List the ready recipes, or print one",
		Long:  "List the recipes that 'headroom encode --recipe NAME' knows, or print one as a file to start your own from.",
		Example: "  # Print one, to save and change\n  headroom recipes web\n\n" +
			"  # List them\n  headroom recipes",
		Args:      opt.Takes(0, 1, "the name of one recipe, or none"),
		ValidArgs: setting.ReadyRecipes(),
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				listRecipes(cmd.OutOrStdout())
				return nil
			}
			ready, err := recipefile.FindReady(names[0])
			fmt.Fprint(cmd.OutOrStdout(), ready.Text)
			return err
		},
	}
}

func listRecipes(w io.Writer) {
	for _, ready := range recipefile.AllReady() {
		fmt.Fprintln(w, ready.Name)
		show.Paragraph(w, "  ", ready.Purpose)
	}
}
