package stage

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/api/v1alpha1"
	"headroom/test/testenv"
)

func TestAnOrderGivesTheKubeletNothingToExpand(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		source := v1alpha1.URL(rapid.StringOf(rapid.SampledFrom([]rune(`$()\"aé `))).Draw(t, "source"))
		text := Order{Source: source}.Text()
		var read Order
		if err := json.Unmarshal([]byte(text), &read); err != nil || read.Source != source || strings.Contains(text, "$") {
			t.Fatalf("%q became %s: %v", source, text, err)
		}
	})
}

func TestAReportFitsATerminationMessage(t *testing.T) {
	long := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.StringN(0, 8, -1).Draw(t, "text"), rapid.IntRange(0, 2000).Draw(t, "times"))
	})
	testenv.Check(t, func(t *rapid.T) {
		report := Report{Error: long.Draw(t, "error"), Notes: rapid.SliceOfN(long, 0, 4).Draw(t, "notes"), Frames: 7}
		report.Details = v1alpha1.OutputDetails{SlowPath: long.Draw(t, "slow path"), Stream: &v1alpha1.StreamStatus{
			Renditions: make([]v1alpha1.Rendition, rapid.IntRange(0, 500).Draw(t, "renditions")),
		}}
		text := report.Text()
		read := ParseReport(text)
		if len(text) > MaxReport || read.Frames != 7 || !strings.HasPrefix(report.Error, strings.TrimSuffix(read.Error, "…")) || (read.Error == "") != (report.Error == "") {
			t.Fatalf("%d bytes: %+v", len(text), read)
		}
	})
	if got := ParseReport("panic: boom\n\ngoroutine 1").Error; got != "panic: boom goroutine 1" {
		t.Errorf("the end of a log became %q", got)
	}
}
