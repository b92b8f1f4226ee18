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
	var printer show.Printer
	cmd := &cobra.Command{
		Use:   "recipes [NAME]",
		Short: "List the ready recipes, or print one",
		Long:  "List the recipes that 'headroom encode --recipe NAME' knows, or print one as a file to start your own from.",
		Example: "  # Print one, to save and change\n  headroom recipes web\n\n" +
			"  # List them\n  headroom recipes",
		Args:      opt.Takes(0, 1, "the name of one recipe, or none"),
		ValidArgs: setting.ReadyRecipes(),
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				all := recipefile.AllReady()
				return printer.Show(cmd, readyRecipes{all}, func(w io.Writer) { listRecipes(w, all) })
			}
			ready, err := recipefile.FindReady(names[0])
			if err != nil {
				return err
			}
			return printer.Show(cmd, readyRecipes{[]recipefile.Ready{ready}}, func(w io.Writer) { fmt.Fprint(w, ready.Text) })
		},
	}
	printer.JSONFlag(cmd.Flags())
	return cmd
}

// readyRecipes is the JSON document of recipes.
type readyRecipes struct {
	Recipes []recipefile.Ready `json:"recipes"`
}

func listRecipes(w io.Writer, all []recipefile.Ready) {
	for _, ready := range all {
		fmt.Fprintln(w, ready.Name)
		show.Paragraph(w, "  ", ready.Purpose)
	}
}
