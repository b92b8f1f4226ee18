package setting

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"headroom/internal/cli/opt"
	"headroom/internal/cli/show"
	"headroom/internal/encode/recipefile"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
	"headroom/internal/video/recipe/schema"
)

var settings = schema.Settings()

// Recipe holds a recipe's flags: one for each field of a recipe file, under that field's name.
type Recipe struct {
	recipe *recipe.Recipe
	flags  *pflag.FlagSet
	// file is what --recipe names, and given are the flags that go over it.
	file  *string
	given []string
}

// RecipeFlags adds --recipe, and a flag for each field of r.
func RecipeFlags(cmd *cobra.Command, r *recipe.Recipe) *Recipe {
	o := &Recipe{recipe: r, flags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	o.flags.SortFlags = false
	for _, field := range settings {
		flag := o.flags.VarPF(value{o, field}, field.Flag, field.Shorthand, field.Help)
		if kindOf(field) == "bool" {
			flag.NoOptDefVal = "true"
		}
		opt.KeepGiven(flag, &o.given)
	}

	cmd.Flags().Func("recipe", "web, message, editor or archive, or a YAML `file` with the settings from --codec to --chunk, rules and outputs; "+
		"flags take precedence", func(path string) error {
		o.file = &path
		return nil
	})
	cmd.Flags().AddFlagSet(o.flags)
	cobra.CheckErr(completeRecipe(cmd, &r.Video))
	return o
}

// Load reads the file, if there is one, and then the flags again over each of its recipes, so that even --deinterlace=false
// goes over it. The flags' own recipe becomes the first of those.
func (o *Recipe) Load() (recipefile.Recipe, error) {
	if o.file == nil {
		return recipefile.Recipe{}, nil
	}
	flags, given := *o.recipe, slices.Clone(o.given)
	stored, err := recipefile.Read(*o.file, func(below recipe.Recipe) (recipe.Recipe, error) {
		*o.recipe = below.Under(flags)
		err := o.flags.Parse(given)
		return *o.recipe, err
	})
	if err == nil {
		*o.recipe = stored.Products[0].Recipe
	}
	return stored, err
}

// ReadyRecipes offers the ready recipes to the shell.
func ReadyRecipes() []cobra.Completion {
	return show.Mapped(recipefile.AllReady(), func(r recipefile.Ready) cobra.Completion {
		purpose, _, _ := strings.Cut(r.Purpose, ":")
		return cobra.CompletionWithDesc(r.Name, purpose)
	})
}

// completeName offers the ready recipes, and files once what is typed is none of those.
func completeName(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := slices.DeleteFunc(ReadyRecipes(), func(name string) bool { return !strings.HasPrefix(name, typed) })
	return names, cobra.ShellCompDirectiveDefault
}

// completeRecipe offers each flag's values to the shell, for the codec named so far.
func completeRecipe(cmd *cobra.Command, video *recipe.Video) error {
	errs := []error{cmd.RegisterFlagCompletionFunc("recipe", completeName)}
	for name, values := range map[string]func(*codec.Codec) []string{
		"codec":       func(*codec.Codec) []string { return append(codec.Names(), recipe.CopyVideo) },
		"audio-codec": func(*codec.Codec) []string { return recipe.AudioCodecs() },
		"hardware":    func(*codec.Codec) []string { return recipe.HardwareChoices() },
		"effort":      func(*codec.Codec) []string { return []string{"1", "2", "3", "4", "5"} },
		"preset":      func(c *codec.Codec) []string { return c.Presets },
		"tune":        func(c *codec.Codec) []string { return c.Tunes },
		"profile": func(c *codec.Codec) []string {
			return show.Mapped(c.Profiles, func(p codec.Profile) string { return p.Name })
		},
		"pix-fmt": func(c *codec.Codec) []string {
			return show.Mapped(c.PixelFormats, func(f media.PixelFormat) string { return string(f) })
		},
	} {
		errs = append(errs, cmd.RegisterFlagCompletionFunc(name, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			c, err := codec.Find(video.Codec)
			if err != nil {
				c = codec.H264
			}
			return values(c), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		}))
	}
	return errors.Join(errs...)
}
