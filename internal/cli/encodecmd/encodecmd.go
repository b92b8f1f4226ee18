// Package encodecmd has the commands that make and check videos: encode, verify, jobs, and the worker of a pod.
package encodecmd

// Documents has, for each of these commands with --json, a value of each type that it may print.
var Documents = map[string][]any{
	"encode":  {summary{}, clusterSummary{}},
	"recipes": {readyRecipes{}}, "verify": {verdict{}},
	"jobs":        {jobList{}},
	"jobs list":   {jobList{}},
	"jobs watch":  {clusterSummary{}},
	"jobs cancel": {cancellation{}},
}
