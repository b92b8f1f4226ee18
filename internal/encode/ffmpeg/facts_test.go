package ffmpeg

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"headroom/internal/video/rule"
)

func TestTheFactsOfAHeader(t *testing.T) {
	for rates, want := range map[[2]string]float64{
		{"30/1", "1000/33"}: 30, {"50/1", "25/1"}: 25, {"600/1", "15/2"}: 7.5, {"60/1", "0/0"}: 60, {"0/0", "24/1"}: 24, {"600/1", "600/1"}: 0, {"0/0", "0/0"}: 0,
	} {
		h, err := parseHeader(fmt.Appendf(nil, `{"format": {"duration": "2.5"}, "streams": [
			{"index": 0, "codec_type": "video", "width": 64, "height": 48, "color_transfer": "smpte2084", "bit_rate": "9", "r_frame_rate": %q, "avg_frame_rate": %q},
			{"index": 1, "codec_type": "audio", "bit_rate": "100", "tags": {"language": "ger"}},
			{"index": 2, "codec_type": "audio", "tags": {"BPS": "20"}},
			{"index": 3, "codec_type": "subtitle", "tags": {"language": "fre"}}]}`, rates[0], rates[1]))
		if err != nil {
			t.Fatal(err)
		}
		got := Summary{Video: h.Streams[0].video(), header: h}.Facts()
		if !reflect.DeepEqual(got, rule.Header{
			Width: 64, Height: 48, FrameRate: want, Duration: 2500 * time.Millisecond, HDR: true, OtherBitrate: 120, Languages: []string{"de", "und"},
		}) {
			t.Errorf("at %s: %+v", rates, got)
		}
	}
}
