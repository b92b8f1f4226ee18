package encodecmd

import (
	"path/filepath"

	"github.com/spf13/pflag"

	"headroom/internal/encode/job"
	"headroom/internal/storage/files"
	"headroom/internal/video/rule"
)

// ruleFlags are the short forms of rules that skip. They come before those of a recipe file.
func ruleFlags(flags *pflag.FlagSet, spec *job.Spec) {
	skip := func(flag string, match rule.Match) {
		spec.Rules = append(spec.Rules, job.Rule{Rule: rule.Rule{Name: flag, Match: match, Skip: true}})
	}
	flags.Func("exclude", "leave alone the files and directories that match this `pattern`, such as extras or '*.sample.*'; may be repeated",
		func(text string) error {
			glob, err := rule.ParseGlob(text)
			glob.Place = filepath.ToSlash(files.Absolute(text))
			skip("--exclude", rule.Match{Paths: []rule.Glob{glob}})
			return err
		})
	flags.Func("min-age", "leave alone the files that were written less than this `age` ago, such as 12h or 7d", func(text string) error {
		age, err := rule.ParseAge(text)
		skip("--min-age", rule.Match{Ranges: map[*rule.Quantity]rule.Range{rule.Age: {rule.Under: float64(age)}}})
		return err
	})
	flags.BoolVar(&spec.RetryRefused, "retry-refused", false, "try again the files of a library that an earlier run refused")
}
