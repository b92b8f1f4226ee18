package cli

import (
	"maps"

	"headroom/internal/cli/edgecmd"
	"headroom/internal/cli/encodecmd"
	"headroom/internal/cli/exit"
	"headroom/internal/cli/fitcmd"
	"headroom/internal/cli/labcmd"
	"headroom/internal/cli/nodecmd"
	"headroom/internal/cli/setting"
)

// This file shows hack/reference what scripts rely on, apart from the tree of commands.

// Documents has, for each command with --json, a value of each type that it may print.
func Documents() map[string][]any {
	all := map[string][]any{"version": {versionDocument{}}}
	for _, family := range []map[string][]any{
		encodecmd.Documents, nodecmd.Documents, edgecmd.Documents, labcmd.Documents, fitcmd.Documents,
	} {
		maps.Copy(all, family)
	}
	return all
}

// ErrorDocument is of the type that any of them prints when it has no result.
func ErrorDocument() any { return errorDocument{} }

// EventDocument is of the type of the lines that --progress json prints before that, or before the result.
func EventDocument() any { return encodecmd.Event() }

// Status is an exit status.
type Status struct {
	Code          int
	Name, Meaning string
}

// Statuses are those of every command that a user runs.
func Statuses() []Status {
	return []Status{
		{0, "done", "The work is done."},
		{exit.Failed, "failed", "The work failed, wholly or in part, or a check found a fault."},
		{exit.Usage, "usage", "The usage or the input is bad, and has to change first."},
		{exit.Interrupted, "interrupted", "It was interrupted."},
	}
}

// OtherSpellings gives the flag of encode that each name from ffmpeg or from a recipe file stands for.
func OtherSpellings() map[string]string { return setting.OtherSpellings() }
