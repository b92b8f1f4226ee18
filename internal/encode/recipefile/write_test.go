package recipefile

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"headroom/internal/encode/job"
	"headroom/internal/video/recipe"
	"headroom/internal/video/rule"
	"headroom/test/testenv"
)

const everyCondition = `
video: {codec: hevc, logo: logo.png}
rules:
  - {match: {path: ["/a b/*", 'x\[1\]'], codec: [h.264, hevc], languages: [fra, en], hdr: false, interlaced: true}, skip: true}
  - {match: {fileSize: {over: 1.5GB}, age: {under: 4w}, duration: {min: 0, max: 90m}}, copy: true}
  - {match: {width: 1920, height: {max: 1080}, fps: 30000/1001, bitrate: {over: 2.5M}, bitsPerPixel: {under: 0.00005}}}
  - {outputs: [{name: "{name}.v2.mkv.mp4"}, {name: "b/{name}", container: webm, video: {codec: vp9}}]}
`

func TestJSONAsksForTheSame(t *testing.T) {
	texts := map[string]string{"conditions": everyCondition, "mixed": "{video: {height: 360}, outputs: [{name: a.m3u8}, {name: a.mp4}]}"}
	for _, ready := range AllReady() {
		texts[ready.Name] = ready.Text
	}
	examples, _ := filepath.Glob(filepath.Join(testenv.Root(), "examples", "recipes", "*.yaml"))
	for _, name := range examples {
		text, _ := os.ReadFile(name)
		texts[name] = string(text)
	}
	flags := func(r recipe.Recipe) (recipe.Recipe, error) {
		r.Video.Keyint, r.Video.ToneMap = 48, false
		return r, nil
	}
	for name, text := range texts {
		want, err := Parse([]byte(text), "/recipes", flags)
		if err != nil {
			t.Fatal(name, err)
		}
		written, _ := want.JSON()
		got, err := Parse(written, ".", func(r recipe.Recipe) (recipe.Recipe, error) { return r, nil })
		if name == "mixed" { // intake would do the same
			want.Products[0].Recipe.Video.Height = 0
		}
		alike := func(a, b job.Rule) bool {
			return reflect.DeepEqual([]any{a.Match, a.Skip, a.Products}, []any{b.Match, b.Skip, b.Products})
		}
		if err != nil || !reflect.DeepEqual(got.Products, want.Products) || !slices.EqualFunc(got.Rules, want.Rules, alike) {
			t.Errorf("%s is written as %s, which reads as\n%+v, not\n%+v: %v", name, written, got, want, err)
		}
	}
}

func TestJSONLeavesOutARuleThatAFlagShadows(t *testing.T) {
	extras, _ := rule.ParseGlob("extras")
	skip := func(name string) job.Rule {
		return job.Rule{Rule: rule.Rule{Name: name, Match: rule.Match{Paths: []rule.Glob{extras}}, Skip: true}}
	}
	const want = `{"rules":[{"name":"--exclude","match":{"path":["extras"]},"skip":true}]}`
	if got, err := (Recipe{make([]job.Product, 1), []job.Rule{skip("--exclude"), skip("the file's")}}).JSON(); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
