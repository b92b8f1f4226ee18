package encodecmd

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/stage"
	"headroom/internal/cluster/workload"
	"headroom/internal/encode"
	"headroom/internal/encode/outcome"
	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
)

// fill sets every field, so that one which is added to a summary and lost on its way from a pod fails the test.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.String:
		v.SetString("some")
	default:
		v.Set(reflect.ValueOf(3e6).Convert(v.Type()))
	}
}

func TestAClusterReportsAnOutputAsALocalEncodeDoes(t *testing.T) {
	made := encode.Result{Output: "site/my talk.m3u8", Notes: []diag.Notice{diag.New(diag.SizeAdjusted, "pass `recipe.video.upscale`")}}
	fill(reflect.ValueOf(&made.Summary).Elem())
	made.Details.Stream.Manifests, made.Details.Stream.Directory = []string{"my-talk.m3u8", "my-talk.mpd"}, "my-talk-0123"
	made.Details.Quality = &outcome.Quality{Metric: codec.SSIM, Target: 0.98}
	made.Details.Quality.Add(outcome.ScoredChunk{CRF: 24, Score: 0.98})
	made.Details.Quality.Add(outcome.ScoredChunk{CRF: 45, Score: 0.999})
	local := newOutput(made)
	if s := local.Stream; s.Manifests[1] != "site/my talk.mpd" || s.Directory != "site/my-talk-0123" || local.Notes[0] != "pass --upscale" ||
		local.Quality.String() != "SSIM 0.98 in 1 of 2 and better in 1 at CRF 24 to 45" || len(local.Quality.Chunks) != 2 {
		t.Errorf("got %+v, %+v and %q", s, local.Quality, local.Notes)
	}

	transcode := &v1alpha1.Transcode{Spec: v1alpha1.TranscodeSpec{Outputs: []v1alpha1.Output{{URL: "pvc://a/b.m3u8"}}}}
	transcode.Status = v1alpha1.TranscodeStatus{Phase: v1alpha1.Planning, StartTime: new(metav1.Now())}
	transcode.Status.Workers = v1alpha1.WorkersStatus{Pods: 1, CPU: resource.NewQuantity(1, resource.DecimalSI)}
	for range 3 {
		workload.Conclude(transcode, workload.Done, stage.ParseReport(stage.Report{Summary: made.Summary, Notes: []string{made.Notes[0].Message}, Codes: []diag.Code{made.Notes[0].Code}}.Text()), nil, time.Now())
	}
	status := transcode.Status.DeepCopy()
	if remote := newOutput(encode.Result{Output: made.Output, Summary: status.Summary(), Notes: status.CodedNotes()}); !reflect.DeepEqual(remote, local) {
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
