package cluster

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"headroom/api/v1alpha1"
	"headroom/internal/encode/asset"
	"headroom/internal/encode/library"
	"headroom/internal/text/diag"
	"headroom/internal/text/redact"
	"headroom/internal/video/recipe"
)

// findAssets gives an item's recipe the subtitle files beside its source, where this machine sees those, and refuses a file that is missing.
func (b *Batch) findAssets(ctx context.Context, finder *asset.Finder, it *item) (err error) {
	if !unseen(it.source) {
		if it.recipe, err = finder.Expand(ctx, it.recipe, it.source); err != nil {
			return err
		}
	}
	for _, name := range it.recipe.Files() {
		revision, err := b.storage.sourceRevision(ctx, name)
		if err != nil {
			return fmt.Errorf("%s: %w", redact.Name(name), err)
		} else if revision == "" && !unseen(name) {
			return diag.Errorf(diag.InvalidRecipe, "the recipe names %s: no such file; check the path", redact.Name(name))
		}
		it.assetRevisions += " " + revision
	}
	return nil
}

// stagedAssets is an item's recipe with the pods' name for each file. Those that they cannot reach go into the staging directory,
// under names that still tell a subtitle file's language: beside source.mkv, film.en.srt becomes source.en.srt.
func (b *Batch) stagedAssets(it *item, dir, source, output v1alpha1.URL) recipe.Recipe {
	taken := []v1alpha1.URL{source, output}
	return it.recipe.WithFiles(func(name string) string {
		if url := b.storage.url(name); url != "" {
			return string(url)
		}
		base := asset.Base(name)
		if rest, beside := strings.CutPrefix(base, library.Stem(asset.Base(it.source))+"."); beside {
			base = library.Stem(path.Base(string(source))) + "." + rest
		}
		base = strings.Map(func(r rune) rune { return map[bool]rune{false: r, true: '_'}[unicode.IsControl(r)] }, base)
		url := dir.Join(base)
		for n := 2; slices.Contains(taken, url); n++ {
			url = dir.Join(fmt.Sprint(n, "-", base))
		}
		taken = append(taken, url)
		return string(url)
	})
}
