package v1alpha1

import (
	"encoding/json"
	"testing"

	"headroom/internal/video/recipe"
)

// Stamps hold a hash of the first text, and the names of Transcodes one of the second. Each has every field of version 1.
const (
	storedRecipe = `{"version":1,"video":{"stream":2,"codec":"av1","encoder":"own","effort":4,"preset":"8","tune":"grain",` +
		`"profile":"main","crf":22.5,"bitrate":4000000,"max_bitrate":6000000,"target_quality":{"metric":"vmaf","score":93},` +
		`"target_size":25000000,"width":640,"height":360,"upscale":true,"pixel_format":"yuv420p","filter":"hflip",` +
		`"deinterlace":true,"tone_map":true,"params":"a=1","keyint":50,"fixed_keyint":true,"film_grain":8,"hardware":"auto"},` +
		`"audio":{"tracks":"eng","codec":"opus","bitrate":128000,"channels":2,"map":"1+2"},"subtitles":"none","chunk_ns":90000000000,` +
		`"streaming":{"ladder":[{"height":720,"max_bitrate":3000000,"crf":24}],"segment_ns":6000000000,"manifests":["dash","hls"]}}`
	resourceRecipe = `{"video":{"track":2,"codec":"av1","encoder":"own","effort":4,"preset":"8","tune":"grain",` +
		`"profile":"main","crf":22.5,"bitrate":4000000,"targetSize":"25000000","maxBitrate":6000000,` +
		`"targetQuality":{"metric":"vmaf","score":93},"width":640,"height":360,"upscale":true,"pixelFormat":"yuv420p","filter":"hflip",` +
		`"deinterlace":true,"toneMap":true,"params":"a=1","keyint":50,"fixedKeyint":true,"filmGrain":8,"hardware":"auto"},` +
		`"audio":{"tracks":"eng","codec":"opus","bitrate":128000,"channels":2,"map":"1+2"},"subtitles":"none","chunk":"1m30s",` +
		`"streaming":{"ladder":[{"height":720,"maxBitrate":3000000,"crf":24}],"segment":"6s","manifests":["dash","hls"]}}`
)

func TestTheHashedTextsOfARecipeStayTheSame(t *testing.T) {
	for stored, resource := range map[string]string{storedRecipe: resourceRecipe, `{"version":1,"video":{},"audio":{}}`: `{}`} {
		var r recipe.Recipe
		if err := json.Unmarshal([]byte(stored), &r); err != nil {
			t.Fatal(err)
		}
		for want, value := range map[string]any{stored: r, resource: NewRecipe(r)} {
			if got, err := json.Marshal(value); err != nil || string(got) != want {
				t.Errorf("got  %s, %v\nwant %s", got, err, want)
			}
		}
	}
}
