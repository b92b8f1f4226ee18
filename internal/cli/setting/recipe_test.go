package setting

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"headroom/api/v1alpha1"
	"headroom/internal/video/recipe"
)

// samples has a value for each field of a recipe, as YAML and as its flag takes it. A second text is given only where they differ.
var samples = map[string][]string{
	"video.track": {"2"}, "video.codec": {"hevc"}, "video.encoder": {"own"}, "video.preset": {"8"}, "video.tune": {"grain"}, "video.profile": {"main"},
	"video.crf": {"22.5"}, "video.bitrate": {"4M"}, "video.maxBitrate": {"6000000"}, "video.targetQuality": {"{metric: vmaf, score: 93}", "vmaf:93"},
	"video.width": {"640"}, "video.height": {"360"}, "video.pixelFormat": {"yuv420p10le"}, "video.filter": {"hflip,eq=gamma=2"},
	"video.deinterlace": {"true"}, "video.toneMap": {"true"}, "video.params": {"a=1:b=2"}, "video.keyint": {"50"}, "video.fixedKeyint": {"true"},
	"video.effort": {"4"}, "video.targetSize": {"25MB"}, "video.filmGrain": {"8"}, "video.upscale": {"true"}, "video.hardware": {"auto"},
	"audio.tracks": {"eng,3"}, "audio.codec": {"opus"}, "audio.bitrate": {"128k"}, "audio.channels": {"2"}, "audio.map": {"1+2:eng"},
	"subtitles": {"none"}, "chunk": {`"90"`, "90"},
	"streaming.segment": {"6s"}, "streaming.manifests": {"[hls, dash]", "hls,dash"},
	"streaming.ladder": {"[{height: 720, maxBitrate: 3M, crf: 24}]", "720:3M:crf=24"},
}

// fieldsOf lists a recipe's fields as SECTION.NAME, or NAME where they are in none.
func fieldsOf(t reflect.Type, section string) (paths []string) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if section == "" && inner.Kind() == reflect.Struct {
			paths = append(paths, fieldsOf(inner, name+".")...)
		} else {
			paths = append(paths, section+name)
		}
	}
	return paths
}

func newRecipeFlags() (*pflag.FlagSet, *Recipe) {
	cmd := new(cobra.Command)
	cmd.Flags().SetNormalizeFunc(Normalize)
	return cmd.Flags(), RecipeFlags(cmd, new(recipe.Recipe))
}

// fromFlags reads a recipe as encode does, with a file beneath the flags if text is not empty.
func fromFlags(t *testing.T, text string, args ...string) recipe.Recipe {
	t.Helper()
	if text != "" {
		path := filepath.Join(t.TempDir(), "recipe.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, "--recipe", path)
	}
	flags, o := newRecipeFlags()
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	} else if err := o.Load(); err != nil {
		t.Fatal(err)
	}
	r, _ := o.recipe.Normalized() // one field alone may make no sense
	return r
}

// With v1alpha1's own test, which maps a Recipe onto what the stages take, this fails for a field that one spelling lacks.
func TestARecipeIsTheSameAsFlagsAsAFileAndInATranscode(t *testing.T) {
	flags, o := newRecipeFlags()
	covered := map[string]bool{}
	for _, path := range fieldsOf(reflect.TypeFor[v1alpha1.Recipe](), "") {
		// video.maxBitrate is --video-max-bitrate or, as a rule, --max-bitrate.
		name := strings.ToLower(regexp.MustCompile(`[A-Z]`).ReplaceAllString(strings.ReplaceAll(path, ".", "-"), "-$0"))
		if section, _, _ := strings.Cut(path, "."); flags.Lookup(name) == nil {
			name = strings.TrimPrefix(name, section+"-")
		}
		flag, sample := flags.Lookup(name), samples[path]
		if flag == nil || sample == nil {
			t.Errorf("%s needs the flag --%s, and a value in this test's samples", path, name)
			continue
		}
		covered[flag.Name] = true
		text := strings.Replace(path, ".", ":\n  ", 1) + ": " + sample[0] + "\n"
		var resource v1alpha1.Recipe
		if err := yaml.UnmarshalStrict([]byte(text), &resource); err != nil {
			t.Fatal(path, err)
		}
		inCluster, err := resource.Plain()
		inCluster, _ = inCluster.Normalized()
		asFlag, asFile := fromFlags(t, "", fmt.Sprintf("--%s=%s", name, sample[len(sample)-1])), fromFlags(t, text)
		if err != nil || !reflect.DeepEqual(asFlag, asFile) || !reflect.DeepEqual(asFlag, inCluster) || reflect.DeepEqual(asFlag, fromFlags(t, "")) {
			t.Errorf("%s: %v\n  flag      %+v\n  file      %+v\n  Transcode %+v", path, err, asFlag, asFile, inCluster)
		}
	}
	o.flags.VisitAll(func(flag *pflag.Flag) {
		if !covered[flag.Name] {
			t.Errorf("--%s has no field in a recipe file", flag.Name)
		}
	})
	// These lie below a field, so the samples above must spell each of theirs.
	for path, part := range map[string]reflect.Type{"streaming.ladder": reflect.TypeFor[v1alpha1.Rung](), "video.targetQuality": reflect.TypeFor[v1alpha1.Quality]()} {
		for _, field := range fieldsOf(part, ".") {
			if !strings.Contains(samples[path][0], field[1:]+":") {
				t.Errorf("the sample of %s lacks %s", path, field[1:])
			}
		}
	}
}

func TestFlagsGoOverAFile(t *testing.T) {
	const file = "video: {crf: 20, height: 720, deinterlace: true, filter: hflip, preset: slow}\nstreaming: {segment: 6s, ladder: [{height: 480}]}"
	got := fromFlags(t, file, "--deinterlace=false", "--height=0", "--vf=", "--target-quality=0.98", "--ladder=auto")
	if want := fromFlags(t, "", "--preset=slow", "--target-quality=0.98", "--segment=6s"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
