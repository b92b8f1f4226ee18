package media

import (
	"os"
	"regexp"
	"testing"
)

// nginx cannot read Go's table, so the chart has a copy.
func TestTheChartsOriginHasTheSameContentTypes(t *testing.T) {
	config, err := os.ReadFile("../../../charts/edge/files/origin.conf")
	if err != nil {
		t.Fatal(err)
	}
	for extension, kind := range ContentTypes {
		if !regexp.MustCompile(`(?m)^ *` + regexp.QuoteMeta(kind) + `( \w+)* ` + extension[1:] + `[ ;]`).Match(config) {
			t.Errorf("it does not serve %s as %s", extension, kind)
		}
	}
}
