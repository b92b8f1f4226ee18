package ffmpeg

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"headroom/internal/video/media"
)

func FuzzPacket(f *testing.F) {
	f.Add("packet,video,0,1001,-2002,1001,5321,48,K_")
	f.Add("packet,audio,1,N/A,N/A,N/A,7,N/A,_D,side_data,Skip Samples")
	f.Fuzz(func(t *testing.T, line string) {
		p, ok := parsePacket(line)
		if !ok {
			return
		}
		again, _ := parsePacket(fmt.Sprintf("packet,%s,%d,%d,%d,%d,%d,%d,_", p.kind, p.stream, p.PTS, p.DTS, p.Duration, p.Size, p.position))
		if again.Key, again.Hidden = p.Key, p.Hidden; again != p {
			t.Errorf("%+v reads back as %+v", p, again)
		}
	})
}

const dynamicHeader = `{"streams": [{"index": 0, "codec_type": "video", "codec_name": "hevc", "width": 64, "height": 48, "pix_fmt": "yuv420p10le",
	"time_base": "1/1000", "side_data_list": [{"side_data_type": "HDR Dynamic Metadata SMPTE2094-40 (HDR10+)"},
	{"side_data_type": "DOVI configuration record", "dv_profile": 7}, {"rotation": -90}]}, {"index": 1, "codec_type": "audio", "sample_rate": "48000"}],
	"format": {"format_name": "matroska,webm", "start_time": "0.1", "duration": "2.0", "tags": {"ENCODER": "x", "title": "y"}}}`

func describe(report string) (media.Source, error) {
	h, err := parseHeader([]byte(report))
	if err != nil {
		return media.Source{}, err
	}
	main, err := h.video(nil, func(probeStream) bool { return true })
	if err != nil {
		return media.Source{}, err
	}
	return h.source(main, map[int]*tally{1: {packets: 1, end: 9}})
}

func TestHeaderNamesDynamicMetadata(t *testing.T) {
	s, err := describe(dynamicHeader)
	if err != nil || !slices.Equal(s.Video.HDR.Dynamic, []string{"HDR10+", "Dolby Vision"}) || s.Video.HDR.DolbyOnly != 0 || s.Video.Width != 48 {
		t.Errorf("got %+v, %v", s.Video, err)
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(dynamicHeader)
	f.Fuzz(func(t *testing.T, report string) {
		s, err := describe(report)
		if v := s.Video; err == nil && (min(v.Width, v.Height) < 1 || max(v.Width, v.Height) > media.MaxSide || !v.TimeBase.Known()) {
			t.Errorf("accepted %+v", v)
		}
	})
}

func FuzzListing(f *testing.F) {
	f.Add("#tb 0: 1/25\n#extradata 0: 40, 0x1\n0, -1, 2, 1, 500, 0x0\n0, 0, 0, 1, 20, 0x0, F=0x0\n", 9)
	f.Fuzz(func(t *testing.T, text string, split int) {
		var whole, pieces Listing
		at := int(uint(split) % uint(len(text)+1))
		_, _ = whole.Write([]byte(text))
		_, _ = pieces.Write([]byte(text[:at]))
		_, _ = pieces.Write([]byte(text[at:]))
		if !slices.Equal(whole.Times(0), pieces.Times(0)) || whole.Header != pieces.Header || whole.Payload != pieces.Payload {
			t.Errorf("whole it is %+v, and in pieces %+v", whole, pieces)
		}
	})
}

func FuzzLog(f *testing.F) {
	f.Add("[h264 @ 0x55d0] [error] error while decoding MB 1 2\n    Last message repeated 2 times\n")
	f.Fuzz(func(t *testing.T, log string) {
		if words := explain(nil, log); words == "" || strings.Contains(words+Complaint(log), "\n") {
			t.Errorf("got %q and %q", words, Complaint(log))
		}
	})
}
