package allow

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/video/recipe"
	"headroom/test/testenv"
)

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		video   recipe.Video
		refusal string
	}{
		{recipe.Video{Filter: `crop=iw/2:ih:0:0, scale=w=min(1280\,iw):h=-2,drawbox=c=#ff0000@0.5,hflip`}, ""},
		{recipe.Video{Codec: "hevc", Params: "aq-mode=3:deblock=-1,-1:master-display=G(1,2)B(3,4)"}, ""},
		{recipe.Video{Filter: "hflip,movie=a.mp4"}, `filter "movie"`},
		{recipe.Video{Filter: "drawtext=textfile=a"}, `filter "drawtext"`},
		{recipe.Video{Filter: "curves=plot=a"}, `filter "curves"`},
		{recipe.Video{Filter: "scale=/w=a"}, `option "/w=a"`},
		{recipe.Video{Filter: "scale=2:2: /flags=a"}, "option"},
		{recipe.Video{Filter: "hflip;movie=a"}, "filter"},
		{recipe.Video{Filter: "scale=2:2[a];movie=a"}, "option"},
		{recipe.Video{Filter: `scale=2:2\\,movie=a`}, "option"},
		{recipe.Video{Filter: "scale='2':2"}, "option"},
		{recipe.Video{Filter: "scale=2:2\nmovie"}, "option"},
		{recipe.Video{Filter: `hflip\`}, "filter"},
		{recipe.Video{Codec: "h264", Params: "ref=2:dump-yuv=a"}, `parameter "dump-yuv"`},
		{recipe.Video{Codec: "hevc", Params: `ref=2\:csv=a`}, "value"},
		{recipe.Video{Codec: "vp9", Params: "filter=movie"}, `parameter "filter"`},
		{recipe.Video{Params: "ref=2"}, "depends on the codec"},
		{recipe.Video{Encoder: "x265", Codec: "hevc", Params: "ref=2"}, "takes no parameters"},
	} {
		if err := Check(c.video); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%q %q: got %v, want %q", c.video.Filter, c.video.Params, err, c.refusal)
		}
	}
}

// The recipe's own parser follows ffmpeg's whole syntax, so it is a second opinion on what a chain holds.
func TestNoAllowedChainReadsAFile(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"scale=", "hflip", "movie=a", ",", ",", `\`, "'", ";", "[a]", ":", "2", " "})
	testenv.Check(t, func(t *rapid.T) {
		for _, chain := range rapid.SliceOfN(rapid.SliceOfN(pieces, 1, 6), 50, 50).Draw(t, "chains") {
			if text := strings.Join(chain, ""); Check(recipe.Video{Filter: text}) == nil && recipe.ReadsFiles(text) {
				t.Fatalf("%q is allowed", text)
			}
		}
	})
}

func TestFFmpegKnowsNoFileOptionOfAnAllowedFilter(t *testing.T) {
	help, err := exec.Command("ffmpeg", "-hide_banner", "-h", "full").Output()
	if err != nil {
		testenv.Missing(t, "ffmpeg")
	}
	outward := regexp.MustCompile(`(?im)^ +\w+ +<string>.*(\bfile|file\b|path|url|address|directory).*$`)
	suspects, checked := map[string]string{}, 0
	for section := range strings.SplitSeq(string(help), "\n\n") {
		title, _, _ := strings.Cut(strings.TrimSpace(section), " AVOptions:")
		for name := range strings.SplitSeq(title, "/") {
			if suspects[name] += outward.FindString(section); slices.Contains(Filters, name) {
				checked++
			}
		}
	}
	if suspects["curves"] == "" || suspects["lut3d"] == "" || checked < len(Filters)*3/4 {
		t.Fatalf("the search misses known file options, or found only %d filters", checked)
	}
	for _, name := range Filters {
		if suspects[name] != "" {
			t.Errorf("%s has the option %s", name, suspects[name])
		}
	}
}
