// Package plantest gives tests plans of a made-up source, with no ffmpeg.
package plantest

import (
	"testing"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// Source is 720p at 25 frames a second, with some tracks after its video.
func Source(tracks ...media.Track) media.Source {
	return media.Source{Format: "mov,mp4", Tracks: tracks, Video: media.Video{
		Codec: "h264", Width: 1280, Height: 720, PixelFormat: "yuv420p",
		TimeBase: media.Rational{Num: 1, Den: 12800}, FrameRate: media.Rational{Num: 25, Den: 1},
	}}
}

// Index has so many seconds of a Source, with a keyframe at each.
func Index(seconds int) *media.Index {
	index := &media.Index{}
	for n := range 25 * seconds {
		index.Add(media.Packet{PTS: int64(n) * 512, DTS: int64(n) * 512, Duration: 512, Size: 1000, Key: n%25 == 0})
	}
	index.Finish()
	return index
}

// Make plans eight seconds of a Source as H.264, in four chunks.
func Make(t *testing.T, r recipe.Recipe, container string, tracks ...media.Track) *plan.Plan {
	t.Helper()
	r.Chunk = 2 * time.Second
	job := plan.Job{Recipe: r, Container: container, Encoder: plan.Encoder{Codec: "h264"}}
	p, err := plan.Make(job, Source(tracks...), Index(8), plan.Shape{Workers: 2, Threads: 1, Alone: true})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// AAC is a stereo track.
func AAC(stream int) media.Track {
	return media.Track{Stream: stream, Kind: media.Audio, Codec: "aac", Channels: 2, SampleRate: 48000, Packets: 375, Bytes: 128_000, End: 8 * time.Second}
}
