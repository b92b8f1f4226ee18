package encodecmd

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"headroom/internal/cluster"
	"headroom/internal/cluster/stage"
	"headroom/internal/encode/outcome"
	"headroom/internal/encode/transcode"
	"headroom/internal/encode/verify"
	"headroom/internal/video/codec"
	"headroom/internal/video/manifest"
	"headroom/internal/video/media"
)

func TestAClusterReportsAnOutputAsALocalEncodeDoes(t *testing.T) {
	made := func(dir, name string) transcode.Result {
		rung := manifest.Track{Name: "720p", Codec: "avc1.64001f", Timescale: 1, Size: media.Size{Width: 1280, Height: 720}, Segments: []manifest.Segment{{Duration: 4, Bytes: 1e6}}}
		return transcode.Result{
			Output: dir + name + ".m3u8", Hardware: "vaapi", SlowPath: "it starts in mid-GOP", Scores: &verify.Scores{SSIM: 0.98, PSNR: 40},
			Stream: &transcode.Stream{
				Manifests: []string{dir + name + ".m3u8", dir + name + ".mpd"}, Directory: dir + "my-talk-0123",
				Renditions: []transcode.Rendition{{Track: rung, Kind: "video", Peak: 3e6}},
			},
			Quality: &transcode.Quality{Target: codec.Quality{Metric: codec.SSIM, Score: 0.98}, Chunks: []transcode.ChunkQuality{
				{Scored: codec.Scored{CRF: 24, Score: 0.98}}, {Scored: codec.Scored{CRF: 45, Score: 0.999}},
			}},
		}
	}
	local := summarize(transcode.Report{Results: []transcode.Result{made("site/", "my talk")}}, time.Second, 0).Outputs[0]
	if s := local.Stream; s.Manifests[1] != "site/my talk.mpd" || s.Directory != "site/my-talk-0123" || s.Renditions[0].AverageBitrate != 2e6 ||
		local.Quality.String() != "SSIM 0.98 in 1 of 2 and better in 1 at CRF 24 to 45" || len(local.Quality.Chunks) != 2 {
		t.Errorf("got %+v and %+v", s, local.Quality)
	}
	report := stage.ParseReport(stage.Report{Details: outcome.Details(made("/volumes/staging/", "my-talk"))}.Text())
	remote := summarizeCluster([]cluster.Result{{Result: transcode.Result{Output: local.Path}, Details: report.Details}}, "", time.Now()).Outputs[0]
	if local.Quality.Chunks = nil; !reflect.DeepEqual(remote, local) {
		t.Errorf("got %+v, want %+v", remote, local)
	}
}

func TestJobsAreATableLikeTheOthers(t *testing.T) {
	var out strings.Builder
	printJobs(&out, []listedJob{{Name: "talk", Phase: "Encoding", Percent: 7, FPS: 120, Pods: 2, Source: "s3://a/b\x1b.mp4", Created: time.Now().Add(-5 * time.Hour)}}, false)
	const want = "" +
		"  Name  Phase     Done  fps  Pods  Age  Detail\n" +
		"  talk  Encoding    7%  120     2   5h  s3://a/b\\x1b.mp4\n"
	if out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}
