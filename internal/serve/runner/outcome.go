package runner

import (
	"cmp"
	"slices"
	"strings"

	"headroom/internal/encode"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

func outcomeOf(results []encode.Result, err error) (o resource.Outcome) {
	if err != nil {
		o.Error = Failure(err)
	}
	counted := map[string]bool{} // a source with several outputs has one size
	var failed, made, skipped []*encode.Result
	for i := range results {
		switch r := &results[i]; {
		case r.Err != nil:
			failed = append(failed, r)
		case !r.Made():
			skipped = append(skipped, r)
		default:
			if made, o.Bytes = append(made, r), o.Bytes+r.Bytes; !counted[r.Source] {
				o.SourceBytes, counted[r.Source] = o.SourceBytes+r.SourceBytes, true
			}
		}
	}
	o.Failures, o.Made, o.Skipped = len(failed), len(made), len(skipped)
	for _, r := range slices.Concat(failed, made, skipped)[:min(len(results), resource.MostResults)] {
		o.Results = append(o.Results, resultOf(*r))
	}
	if o.Error == nil && o.Failures > 0 {
		o.Error = o.Results[0].Error
	}
	return o
}

func resultOf(r encode.Result) resource.Result {
	result := resource.Result{
		Source: resource.EscapePath(r.Source), Output: resource.EscapePath(r.Output), Refused: r.Refused(),
		Notes: r.Notes, Replaced: r.Replaced, Codec: r.Codec, Frames: r.Frames, Chunks: r.Chunks,
		Reused: r.Reused, Seconds: r.Duration.Seconds(), SourceBytes: r.SourceBytes, Bytes: r.Bytes, Details: r.Details, Rule: RuleOf(r),
	}
	if r.Err != nil {
		result.Error = Failure(r.Err)
	} else if !r.Made() {
		result.Skipped = &r.Skipped
	}
	return result
}

// inServer rewords the ways out that only a command has.
var inServer = strings.NewReplacer(
	", or put the chunks on another disk with `workDir`", ", and retry it",
	"; run again once", "; retry it once",
	", and run again", ", and retry it",
	"check the file and its disk, or raise `timeout`", "check the file and its disk, and retry it",
	"(`timeout` is ", "(after ",
	"a number that `dryRun` shows", "a number that a probe shows",
)

// Failure describes an error of the engine to a server's user.
func Failure(err error) *diag.Notice {
	notice := diag.Of(err)
	if notice.Code == diag.Cancelled {
		notice.Message = "it was stopped"
	}
	return new(diag.Text(notice.Code, inServer.Replace(notice.Message)))
}

// RuleOf names the rule that took a source, if one did.
func RuleOf(r encode.Result) string {
	if r.Rule == nil || r.Rule.Index < 0 {
		return ""
	}
	return cmp.Or(r.Rule.Rule.Name, r.Rule.Rule.Title())
}
