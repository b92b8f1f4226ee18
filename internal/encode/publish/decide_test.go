package publish

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/encode/job"
	"headroom/internal/text/diag"
	"headroom/test/testenv"
)

func TestTheFateOfAFileWithTheOutputsName(t *testing.T) {
	ours := existing{stamped: true, sameSource: true, sameRecipe: true}
	otherRecipe, otherSource, cut := ours, ours, ours
	otherRecipe.sameRecipe, otherSource.sameSource, cut.cutShort = false, false, true
	for name, c := range map[string]struct {
		site  string
		out   situation
		doubt string
		want  verdict
		code  diag.Code
	}{
		"a stranger's":               {"", situation{}, "", keep, diag.OutputExists},
		"a stranger's, overwritten":  {"overwrite", situation{}, "unknown", overwrite, ""},
		"ours, named again":          {"", situation{existing: ours}, "", keep, diag.OutputExists},
		"ours, from a killed run":    {"", situation{existing: ours, workLeft: true}, "", finished, ""},
		"ours, in a library":         {"library overwrite", situation{existing: ours}, "", finished, ""},
		"ours, in a cluster":         {"cluster", situation{existing: ours}, "", finished, ""},
		"cut short":                  {"library", situation{existing: cut}, "", keep, diag.OutputExists},
		"cut short, overwritten":     {"library overwrite", situation{existing: cut}, edited, overwrite, ""},
		"of other settings":          {"library", situation{existing: otherRecipe}, "", keep, diag.OutputExists},
		"edited since":               {"library overwrite", situation{existing: otherRecipe}, edited, keep, diag.OutputConflict},
		"among the sources":          {"overwrite", situation{amongSources: true}, "unknown", keep, diag.OutputConflict},
		"the source":                 {"overwrite", situation{existing: existing{itself: true}}, "", keep, diag.OutputConflict},
		"another source":             {"overwrite", situation{existing: existing{isSource: true}}, "", keep, diag.OutputConflict},
		"of a swap that was cut off": {"replace", situation{existing: ours}, "", resumeSwap, ""},
		"all that is left of one":    {"replace overwrite", situation{existing: otherSource}, "the only copy", keep, diag.OutputConflict},
		"in a job that samples":      {"sample", situation{}, "", keep, ""},
	} {
		has := func(word string) bool { return strings.Contains(c.site, word) }
		site := Site{Library: has("library"), Cluster: has("cluster")}
		if site.Overwrite, site.Replace = has("overwrite"), has("replace"); has("sample") {
			site.Mode = job.Sample
		}
		c.out.doubt = func() string { return c.doubt }
		got, err := site.decide(c.out)
		if got != c.want || (err == nil) != (c.code == "") || err != nil && diag.Of(err).Code != c.code {
			t.Errorf("%s: verdict %d and %v, want %d and %q", name, got, err, c.want, c.code)
		}
	}
}

func TestNothingIsOverwrittenUnaskedOrInDoubt(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		is := func(label string) bool { return rapid.Bool().Draw(t, label) }
		site := Site{Library: is("library"), Cluster: is("cluster")}
		site.Overwrite, site.Replace = is("overwrite"), is("replace")
		doubt := rapid.SampledFrom([]string{"", edited, "other"}).Draw(t, "doubt")
		out := situation{amongSources: is("among"), workLeft: is("work"), doubt: func() string { return doubt }}
		if out.isSource, out.stamped = is("source"), is("stamped"); out.stamped {
			out.sameSource, out.sameRecipe, out.cutShort = is("same source"), is("same recipe"), is("cut")
		}
		switch got, _ := site.decide(out); {
		case got == overwrite && (!site.Overwrite || out.isSource || out.amongSources && doubt != ""),
			got == resumeSwap && (!site.Replace || doubt != "" || !out.sameSource || !out.sameRecipe),
			got == finished && (!out.sameSource || !out.sameRecipe || out.cutShort):
			t.Fatalf("the verdict is %d", got)
		}
	})
}
