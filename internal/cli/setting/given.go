package setting

import "github.com/spf13/pflag"

// Given reports whether a recipe or any of its flags was.
func (o *Recipe) Given() bool { return o.file != nil || len(o.given) > 0 }

// Hide leaves the flags out of the help, for a command that refers to encode's.
func (o *Recipe) Hide() { o.flags.VisitAll(func(f *pflag.Flag) { f.Hidden = true }) }
