package v1alpha1

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/video/codec"
	"headroom/internal/video/recipe"
	"headroom/test/testenv"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Chdir(testenv.Root())
	sums, err := os.ReadFile("api/generated.sum")
	if err != nil {
		t.Fatal(err)
	}
	types, _ := filepath.Glob("api/*/*.go")
	embedded, _ := filepath.Glob("internal/encode/outcome/*.go")
	types = append(append(types, embedded...), "internal/text/diag/diag.go")
	definitions, _ := filepath.Glob("charts/headroom/crds/*")
	files := slices.DeleteFunc(append(types, definitions...), func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	for _, name := range files {
		data, err := os.ReadFile(name)
		if err != nil || !strings.Contains(string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(data), filepath.ToSlash(name))) {
			t.Errorf("%s has changed; run make generate", name)
		}
	}
	if listed := strings.Count(string(sums), "\n"); listed != len(files) {
		t.Errorf("%d files were generated from or to, and %d are there; run make generate", listed, len(files))
	}
}

// fill draws every field, so that one which is added to a recipe and not to the resource fails the round trip.
func fill(t *rapid.T, v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(t, v.Field(i))
		}
	case reflect.Pointer:
		if rapid.Bool().Draw(t, "set") {
			v.Set(reflect.New(v.Type().Elem()))
			fill(t, v.Elem())
		}
	case reflect.Slice:
		for range rapid.IntRange(0, 2).Draw(t, "length") {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			fill(t, v.Index(v.Len()-1))
		}
	case reflect.Int, reflect.Int64:
		v.SetInt(rapid.Int64Range(0, 2e9).Draw(t, "number"))
	case reflect.Float64:
		v.SetFloat(rapid.Float64Range(0, 255).Draw(t, "fraction"))
	case reflect.Bool:
		v.SetBool(rapid.Bool().Draw(t, "switch"))
	case reflect.String:
		v.SetString(rapid.String().Draw(t, "text"))
	default:
		t.Fatalf("cannot draw a %s; add it here", v.Type())
	}
}

func TestRecipeMapsOneToOne(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		var want recipe.Recipe
		fill(t, reflect.ValueOf(&want).Elem())
		want.Version, want.Contents = recipe.Version, "" // which each machine works out
		want.Video.TargetSize *= 10_000                  // a smaller one is refused
		data, err := json.Marshal(NewRecipe(want))
		var stored Recipe
		if err != nil || json.Unmarshal(data, &stored) != nil {
			t.Fatalf("%s: %v", data, err)
		}
		if got, err := stored.Plain(); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v came back as %+v, %v", want, got, err)
		}
	})
}

func TestALengthOfZeroIsTheDefault(t *testing.T) {
	if got, err := (Recipe{Chunk: "0s"}).Plain(); err != nil || got.Chunk != 0 {
		t.Errorf("got %v, %v", got.Chunk, err)
	}
	if _, err := (Recipe{Chunk: "soon"}).Plain(); err == nil {
		t.Error("a word passed for a length")
	}
}

func TestEncoderMapsOneToOne(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		want, _ := json.Marshal(rapid.Make[codec.Named]().Draw(t, "encoder"))
		var spec EncoderSpec
		if err := json.Unmarshal(want, &spec); err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(spec.Plain()); string(got) != string(want) {
			t.Fatalf("%s came back as %s", want, got)
		}
	})
}

func TestOnlyItsOwnStagedFilesGoWithATranscode(t *testing.T) {
	for url, staged := range map[URL]bool{
		"s3://b/x/headroom-staged-a/source.mp4":  true,
		"pvc://c/headroom-staged-a/source.mp4":   true,
		"s3://b/x/headroom-staged-ab/source.mp4": false,
		"s3://b/my-headroom-staged-a/source.mp4": false,
		"s3://b/headroom-staged-a/sub/film.mp4":  false,
		"s3://b/film.mp4":                        false,
	} {
		transcode := Transcode{Spec: TranscodeSpec{Source: url}}
		if transcode.Name = "a"; len(transcode.Staged()) > 0 != staged {
			t.Errorf("%s: staged %v, want %v", url, transcode.Staged(), staged)
		}
	}
}
