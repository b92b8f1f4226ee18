package cluster

import (
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"headroom/api/v1alpha1"
	"headroom/internal/storage/bucket"
	"headroom/test/testenv"
)

func TestNames(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-c. -]{0,80}`))
	testenv.Check(t, func(t *rapid.T) {
		source, output, recipe := text.Draw(t, "source"), text.Draw(t, "output"), v1alpha1.Recipe{}
		name := Name(source, output, recipe)
		if faults := validation.IsDNS1123Label(name); len(faults) > 0 {
			t.Fatalf("%q: %v", name, faults)
		}
		if name == Name(source+"\xff", output, recipe) || name == Name(source, "a/"+output, recipe) || name == Name(source, output, v1alpha1.Recipe{Chunk: "1s"}) {
			t.Fatalf("other work has the name %s too", name)
		}
	})
}

func TestURLs(t *testing.T) {
	media := t.TempDir()
	s := newStorage(map[string]string{"media": media, "deep": filepath.Join(media, "deep")}, bucket.Config{})
	for name, want := range map[string]v1alpha1.URL{
		"S3://bucket/a b":                      "s3://bucket/a b",
		"pvc://media/x/a.mp4":                  "pvc://media/x/a.mp4",
		"pvc://media/":                         "pvc://media/",
		"pvc://media/dot./a.":                  "pvc://media/dot./a.",
		"pvc://elsewhere/x/a.mp4":              "pvc://elsewhere/x/a.mp4",
		filepath.Join(media, "a.mp4"):          "pvc://media/a.mp4",
		filepath.Join(media, "deep", "a.mp4"):  "pvc://deep/a.mp4",
		filepath.Join(media+"-other", "a.mp4"): "",
		"a.mp4":                                "",
	} {
		if got := s.url(s.path(name)); got != want {
			t.Errorf("%s is %q to the pods, want %q", name, got, want)
		}
	}
}
