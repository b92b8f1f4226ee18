// Package labcmd has the commands that measure encodes: tune and experiment.
package labcmd

// Documents has, for each of these commands with --json, a value of each type that it may print.
var Documents = map[string][]any{
	"experiment run":     {resultsDocument{}},
	"experiment report":  {resultsDocument{}},
	"experiment compare": {comparisonDocument{}},
	"tune":               {tuneDocument{}, profileList{}},
}
