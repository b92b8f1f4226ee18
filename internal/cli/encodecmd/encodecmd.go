// Package encodecmd has the commands that make and check videos: encode, verify, jobs, and the worker of a pod.
package encodecmd

// Documents has, for each of these commands with --json, a value of each type that it may print.
var Documents = map[string][]any{
	"encode":  {summary{}, clusterSummary{}, serverSummary{}},
	"recipes": {readyRecipes{}}, "verify": {verdict{}},
	"jobs":        {jobList{}, serverJobList{}},
	"jobs list":   {jobList{}, serverJobList{}},
	"jobs watch":  {clusterSummary{}, serverSummary{}},
	"jobs cancel": {cancellation{}},
	"jobs pause":  {change{}},
	"jobs resume": {change{}},
	"jobs retry":  {change{}},
}
