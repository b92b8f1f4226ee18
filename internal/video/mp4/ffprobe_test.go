package mp4

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/internal/video/media"
)

type located struct {
	media.Packet
	end int64
}

// list is the packets of every track.
func list(data []byte) ([][]located, error) {
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	tracks := make([][]located, f.Tracks())
	for i := range tracks {
		if err := f.Packets(i, func(p media.Packet, end int64) { tracks[i] = append(tracks[i], located{p, end}) }); err != nil {
			return nil, err
		}
	}
	return tracks, nil
}

type probed struct {
	Libraries []struct {
		Name  string
		Major int
	} `json:"library_versions"`
	Streams []struct {
		Type        string `json:"codec_type"`
		TimeBase    string `json:"time_base"`
		Disposition struct {
			Cover int `json:"attached_pic"`
		}
	}
	Packets []struct {
		Stream             int `json:"stream_index"`
		PTS, DTS, Duration int64
		Size               int32 `json:"size,string"`
		Pos                int64 `json:"pos,string"`
		Flags              string
	}
}

func (p probed) packets(stream int) (packets []located) {
	for _, p := range p.Packets {
		if p.Stream == stream {
			packets = append(packets, located{media.Packet{
				PTS: p.PTS, DTS: p.DTS, Duration: p.Duration, Size: p.Size,
				Key: strings.Contains(p.Flags, "K"), Hidden: strings.Contains(p.Flags, "D"),
			}, p.Pos + int64(p.Size)})
		}
	}
	return packets
}

// guessesDurations is true of ffmpeg 5.1, and not of 9. Those between get the benefit of the doubt.
func (p probed) guessesDurations() bool {
	for _, library := range p.Libraries {
		if library.Name == "libavformat" {
			return library.Major < 63
		}
	}
	return false
}

// agree checks the tables of a file against the ffprobe on PATH, and returns the packets of its tracks.
func agree(t *testing.T, path string) [][]located {
	t.Helper()
	tracks, err := list(read(t, path))
	if err != nil {
		t.Fatal(err)
	}
	var p probed
	report := run(t, "ffprobe", "-v", "error", "-fflags", "+genpts", "-of", "json", "-show_library_versions", "-show_entries",
		"packet=stream_index,pts,dts,duration,size,pos,flags:stream=codec_type,time_base:stream_disposition=attached_pic", "file:"+path)
	if err := json.Unmarshal(report, &p); err != nil {
		t.Fatal(err)
	}
	if len(tracks) > len(p.Streams) {
		t.Fatalf("%d tracks, and ffprobe has %d streams", len(tracks), len(p.Streams))
	}
	for i, stream := range p.Streams {
		switch want := p.packets(i); {
		case i >= len(tracks):
			if stream.Disposition.Cover == 0 {
				t.Errorf("stream %d is missing", i)
			}
		case (len(tracks[i]) == 0) != (len(want) == 0):
			t.Errorf("stream %d has %d packets, want %d", i, len(tracks[i]), len(want))
		case stream.Type == "video":
			sameVideo(t, tracks[i], want, p.guessesDurations())
		case stream.Type == "audio" || stream.Type == "subtitle":
			sameEnd(t, tracks[i], want, media.ParseRational(stream.TimeBase))
		}
	}
	return tracks
}

func sameVideo(t *testing.T, got, want []located, guessed bool) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d video packets, want %d", len(got), len(want))
	}
	for i, w := range want {
		// A duration is the step to the next packet. ffprobe is no witness for the last one where it guesses,
		// or has others wrong: 9 reads them from the wrong rows if an edit skips frames that are not reordered.
		if i+1 < len(want) {
			step := want[i+1].DTS - w.DTS
			guessed, w.Duration = guessed || w.Duration != step, step
		} else if guessed {
			w.Duration = got[i].Duration
		}
		if got[i] != w {
			t.Fatalf("video packet %d of %d is %+v, want %+v", i, len(want), got[i], w)
		}
	}
}

// sameEnd allows an end within ffprobe's last packet of audio, which ffmpeg 5.1 mostly cuts off where
// the edit ends, and 9 does not.
func sameEnd(t *testing.T, got, want []located, base media.Rational) {
	t.Helper()
	hidden := func(p located) bool { return p.Hidden }
	got, want = slices.DeleteFunc(slices.Clone(got), hidden), slices.DeleteFunc(slices.Clone(want), hidden)
	if len(got) == 0 || len(want) == 0 {
		if len(got) != len(want) {
			t.Errorf("%d packets are shown, want %d", len(got), len(want))
		}
		return
	}
	const slack, audioPacket = 2 * time.Millisecond, 32 * time.Millisecond
	g, w := got[len(got)-1], want[len(want)-1]
	end, from, to := base.Duration(g.PTS+g.Duration), base.Duration(w.PTS), base.Duration(w.PTS+w.Duration)
	if end < max(from, to-audioPacket)-slack || end > to+slack || g.end < w.end {
		t.Errorf("it ends at %s and byte %d, and ffprobe's last packet lasts from %s to %s and ends at byte %d", end, g.end, from, to, w.end)
	}
}
