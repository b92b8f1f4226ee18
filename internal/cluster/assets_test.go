package cluster

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/workload"
	"headroom/internal/encode"
	"headroom/internal/encode/asset"
	"headroom/internal/encode/outcome"
	"headroom/internal/storage/bucket"
	"headroom/internal/video/recipe"
)

func TestLocalAssetsAreStaged(t *testing.T) {
	volume, home := t.TempDir(), t.TempDir()
	put := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(home, name)
	}
	put("film.de.srt", "Hallo")
	put("film.2.srt", "another film's")
	put("film.2.mkv", "another film")
	b := &Batch{submission: &Submission{Staging: volume}, storage: newStorage(map[string]string{"media": volume}, bucket.Config{}), listen: func(encode.Event) {}}
	prepare := func(logo string) (*item, *v1alpha1.Transcode) {
		it := &item{source: filepath.Join(home, "film.mkv"), output: filepath.Join(volume, "a.mp4")}
		it.recipe = recipe.Recipe{SubtitleFiles: []string{recipe.Auto}, Video: recipe.Video{Logo: put("logo.png", logo), BurnSubtitles: b.storage.path("pvc://other/a.srt")}}
		err := b.findAssets(t.Context(), asset.NewFinder(b.storage.files), it)
		if err == nil {
			it.wanted, err = b.transcode(it)
		}
		if err == nil {
			err = b.stage(t.Context(), it, it.wanted, true)
		}
		if err == nil {
			_, err = workload.Check(it.wanted.Spec.Recipe, ".mp4", nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		return it, it.wanted
	}
	put("film.mkv", "a film")
	before, first := prepare("a logo")
	after, second := prepare("another logo")
	if first.Name != second.Name || before.assetRevisions == after.assetRevisions {
		t.Errorf("an edited logo turns %s into %s, and its revision from %s into %s", first.Name, second.Name, before.assetRevisions, after.assetRevisions)
	}
	var staged []string
	for _, url := range second.Staged() {
		text, _ := os.ReadFile(b.storage.path(string(url)))
		staged = append(staged, path.Base(string(url))+": "+string(text))
	}
	if !slices.Equal(staged, []string{"source.mkv: a film", "logo.png: another logo", "source.de.srt: Hallo"}) || second.Spec.Recipe.Video.BurnSubtitles != "pvc://other/a.srt" {
		t.Errorf("staged %q for %+v", staged, second.Spec.Recipe)
	}
}

func TestWhatAClusterTakes(t *testing.T) {
	for _, c := range []struct {
		recipe.Video
		refusal string
	}{
		{recipe.Video{Codec: "copy"}, ""},
		{recipe.Video{Filter: "hflip,fps=30000/1001", Crop: "auto", BurnSubtitles: "eng", Logo: "s3://bucket/logo.png", LogoPosition: "center"}, ""},
		{recipe.Video{Logo: "logo.png"}, "not allowed"},
		{recipe.Video{BurnSubtitles: "/tmp/a.srt"}, "not allowed"},
		{recipe.Video{Logo: "pvc://media/../logo.png"}, "not allowed"},
		{recipe.Video{Logo: "https://example.com/logo.png"}, "not allowed"},
	} {
		_, err := workload.Check(v1alpha1.NewRecipe(recipe.Recipe{Video: c.Video}), ".mp4", nil)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v gives %v", c.Video, err)
		}
	}
}

func TestPreviewsAreFetchedAndSpareTheUsersFiles(t *testing.T) {
	volume, home := t.TempDir(), t.TempDir()
	for name, text := range map[string]string{
		volume + "/a-poster.jpg": "a poster", volume + "/a-sprites.vtt": "sprites", home + "/a.mp4": "the output", home + "/a-poster.jpg": "the user's",
	} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	b := &Batch{storage: newStorage(map[string]string{"media": volume}, bucket.Config{}), listen: func(encode.Event) {}}
	it := &item{output: filepath.Join(home, "a.mp4")}
	it.Details.Previews = &outcome.Previews{Poster: "a-poster.jpg", Sprites: "a-sprites.vtt"}
	if err := errors.Join(b.fetchPreviews(t.Context(), "pvc://media/a.mp4", it), b.storage.remove(t.Context(), "pvc://media/a.mp4")); err != nil {
		t.Fatal(err)
	}
	poster, _ := os.ReadFile(home + "/a-poster.jpg")
	sprites, _ := os.ReadFile(home + "/a-sprites.vtt")
	if left, _ := os.ReadDir(volume); string(poster) != "the user's" || string(sprites) != "sprites" || len(it.Notes) != 1 || len(left) > 0 {
		t.Errorf("it has %q and %q, noted %v, and left %v", poster, sprites, it.Notes, left)
	}
}
