package v1alpha1

import "headroom/internal/video/recipe"

// Assets lists the files that the recipe names: the logo, the subtitles to burn in, and those to add.
func (t *Transcode) Assets() []URL {
	r := t.Spec.Recipe
	plain := recipe.Recipe{Video: recipe.Video{Logo: r.Video.Logo, BurnSubtitles: r.Video.BurnSubtitles}, SubtitleFiles: r.SubtitleFiles}
	return each(plain.Files(), func(name string) URL { return URL(name) })
}
