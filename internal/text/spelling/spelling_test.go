package spelling

import "testing"

func TestSlipsAndHints(t *testing.T) {
	known := []string{"cpu", "spec", "maxPods", "threads"}
	for word, want := range map[string]string{
		"cpus": "cpu", "sepc": "spec", "MAX_PODS": "maxPods", "treds": "threads",
		"gpus": "", "tree": "", "": "", "-": "",
	} {
		if got := Slip(word, known); got != want {
			t.Errorf("%q is taken for %q, want %q", word, got, want)
		}
	}
	for word, want := range map[string]string{"thraeds": `did you mean "threads"?`, "gpus": `the nearest is "cpu", of cpu, spec, maxPods, threads`} {
		if got := Hint(word, known); got != want {
			t.Errorf("%q has the hint %s", word, got)
		}
	}
}
