package recipe

import "testing"

func TestSplicedFindsTheLooseEnds(t *testing.T) {
	const before, after = "null[video_in];", ";[video_out]null"
	for graph, want := range map[string]string{
		"crop=8:8, hflip":                       "crop=8:8, hflip",
		"drawtext=text='[a]'":                   "drawtext=text='[a]'",
		"movie=a.png[l];[in][l]overlay[out]":    before + "movie=a.png[vf_l];[video_in][vf_l]overlay[video_out]" + after,
		"[0:v] [l] overlay=1:1; movie=a.png[l]": before + "[video_in][vf_l]overlay=1:1[video_out];movie=a.png[vf_l]" + after,
		"movie=a.png[l];[l]overlay":             before + "movie=a.png[vf_l];[vf_l][video_in]overlay[video_out]" + after,
		"split[a][rung0];[a][rung0]hstack,null": before + "[video_in]split[vf_a][vf_rung0];[vf_a][vf_rung0]hstack,null[video_out]" + after,
	} {
		if got := Spliced(graph); got != want {
			t.Errorf("%s:\n got %s\nwant %s", graph, got, want)
		}
	}
}

func TestOnlyColourOptionsRecolour(t *testing.T) {
	for chain, want := range map[string]bool{
		"zscale=640:360": false, "setparams=field_mode=prog": false, "scale=640:-2": false,
		"zscale=t=linear": true, "scale=out_range=pc": true, "colorspace=bt709": true,
	} {
		if got := Recolours(chain); got != want {
			t.Errorf("%s: got %t", chain, got)
		}
	}
}
