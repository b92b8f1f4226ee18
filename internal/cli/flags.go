package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/utils/cpuset"

	"headroom/internal/cluster/kube"
	"headroom/internal/machine/topology"
	"headroom/internal/node/nodeconfig"
	"headroom/internal/video/recipe"
)

// group is a command that only holds others.
func group(cmd *cobra.Command, members ...*cobra.Command) *cobra.Command {
	cmd.Args, cmd.RunE = onlyFlags, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(members...)
	return cmd
}

// onlyFlags is for a command that takes no argument, unless it is the name of one below it.
func onlyFlags(cmd *cobra.Command, args []string) error {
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

// takes is for a command with from least to most arguments. A wrong number is answered with what they are, and the first example.
func takes(least, most int, what string) cobra.PositionalArgs {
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

func quietFlag(flags *pflag.FlagSet, quiet *bool) {
	flags.BoolVarP(quiet, "quiet", "q", false, "show no progress; notes and errors are still printed")
}

func scorerFlag(flags *pflag.FlagSet, program *string) {
	flags.StringVar(program, "score-ffmpeg", "", "the ffmpeg `program` that measures VMAF or XPSNR (default: that of --ffmpeg)")
}

func ffmpegFlag(flags *pflag.FlagSet, program *string) {
	flags.StringVar(program, "ffmpeg", "", "the ffmpeg `program` (default: the one on PATH)")
}

func contextFlag(flags *pflag.FlagSet, place *kube.Place) {
	flags.StringVar(&place.Context, "context", "", "the kubeconfig context's `name` (default: the current one)")
}

func placeFlags(flags *pflag.FlagSet, place *kube.Place, shorthand string) {
	contextFlag(flags, place)
	flags.StringVarP(&place.Namespace, "namespace", shorthand, "", "the namespace's `name` (default: the context's)")
}

func logLevelFlag(flags *pflag.FlagSet, level *slog.Level) {
	flags.Func("log-level", "the least `level` to log: debug, info, warn or error (default info)", func(text string) error {
		if level.UnmarshalText([]byte(text)) != nil {
			return errors.New("choose debug, info, warn or error")
		}
		return nil
	})
}

func durationFlag(flags *pflag.FlagSet, target *time.Duration, name, usage string) {
	flags.Func(name, usage, parsed(target, recipe.ParseLength))
}

// choiceFlag adds a flag that takes one of a few words. The first is its default.
func choiceFlag(cmd *cobra.Command, target *string, name, usage string, choices ...string) {
	*target = choices[0]
	list := english.WordSeries(choices, "or")
	cmd.Flags().Func(name, fmt.Sprintf("%s: %s (default %s)", usage, list, choices[0]), func(text string) error {
		for _, choice := range choices {
			if strings.EqualFold(text, choice) {
				*target = choice
				return nil
			}
		}
		return errors.New("choose " + list)
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// keepGiven has a flag also append what it is given to a list of arguments.
func keepGiven(flag *pflag.Flag, args *[]string) { flag.Value = recorded{flag.Value, flag.Name, args} }

type recorded struct {
	pflag.Value
	name string
	args *[]string
}

func (r recorded) Set(text string) error {
	*r.args = append(*r.args, "--"+r.name+"="+text)
	return r.Value.Set(text)
}

// givenOnce are the flags whose second value could be meant to add to the first, and would instead replace it.
var givenOnce = []string{"recipe", "ladder", "manifests", "vf", "params", "audio-tracks", "audio-map", "subtitles",
	"cpus", "reserved-cpus", "pod", "node-types", "shapes"}

// refuseRepeats holds a command, and those below it, to givenOnce.
func refuseRepeats(cmd *cobra.Command) {
	for _, name := range givenOnce {
		if flag := cmd.Flags().Lookup(name); flag != nil && !strings.Contains(flag.Usage, "may be repeated") {
			flag.Value = &single{Value: flag.Value}
		}
	}
	for _, below := range cmd.Commands() {
		refuseRepeats(below)
	}
}

type single struct {
	pflag.Value
	given *string
}

func (s *single) Set(text string) error {
	if s.given != nil && *s.given != text {
		return fmt.Errorf("it is already %q, which would be ignored; give the flag once", *s.given)
	}
	s.given = &text
	return s.Value.Set(text)
}

func parsed[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*target, err = parse(text)
		return err
	}
}

func optional[T any](target **T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		value, err := parse(text)
		*target = &value
		return err
	}
}

// listed reads a list with commas. The flag's first use replaces the default, and later ones add to it.
func listed(target *[]string, parse func(string) (string, error)) func(string) error {
	var given []string
	return func(text string) error {
		for _, word := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
			item, err := parse(word)
			if err != nil {
				return err
			}
			given = append(given, item)
		}
		*target = given
		return nil
	}
}

func between[T int | int32](least, most T) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || T(n) < least || T(n) > most {
			return 0, fmt.Errorf("give a whole number from %d to %d", least, most)
		}
		return T(n), nil
	}
}

// parseWhole is for a number whose range is judged elsewhere, as a recipe's are.
func parseWhole(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("give a whole number")
	}
	return n, nil
}

func parseMemory(text string) (int64, error) {
	size, err := nodeconfig.ParseBytes(strings.TrimSuffix(text, "B"))
	if err != nil || size < 1<<20 {
		return 0, errors.New("give a size of at least 1Mi, with its unit, such as 512Mi, 8Gi or 8G")
	}
	return size, nil
}

// parsePercent takes no bare fraction, since 0.2 could mean 20% or 0.2%.
func parsePercent(text string) (float64, error) {
	number, signed := strings.CutSuffix(text, "%")
	percent, ok := recipe.ParseDecimal(strings.TrimSpace(number))
	if !ok || percent >= 100 || !signed && percent != 0 && math.Abs(percent) < 1 {
		return 0, errors.New("give a percentage below 100, with its sign, such as 20%")
	}
	return percent, nil
}

func parseCPUs(text string) (cpuset.CPUSet, error) {
	if cpus, err := topology.ParseCPUs(text); err == nil && !cpus.IsEmpty() {
		return cpus, nil
	}
	return cpuset.CPUSet{}, errors.New("give a list of CPU numbers, such as 0-7,16-23")
}
