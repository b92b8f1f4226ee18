package chunks

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/planner"
	"headroom/internal/encode/progress"
	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
	"headroom/test/plantest"
)

// simulated is work whose chunks are not encoded, but given a receipt. It lists the number of pieces in each round.
func simulated(p *plan.Plan, receipt func(frames int, c *chunk) store.Receipt) (w *work, rounds *[]int) {
	w, rounds = &work{Set: Unmade(p)}, new([]int)
	w.Encoder = Encoder{Planned: planner.Planned{Plan: p, FFmpeg: ffmpeg.Job{Codec: codec.H264}}, Meter: new(progress.Tracker).Add(1)}
	w.supply = func(_ context.Context, pieces []piece) error {
		for _, piece := range pieces {
			if *piece.receipt = (store.Receipt{Size: 100_000}); piece.chunk != nil {
				*piece.receipt = receipt(piece.Frames, piece.chunk)
			}
		}
		*rounds = append(*rounds, len(pieces))
		return nil
	}
	return w, rounds
}

func TestASizeIsSharedOutAfterTheAudio(t *testing.T) {
	p := plantest.Make(t, recipe.Recipe{Video: recipe.Video{TargetSize: 1e6}, Audio: recipe.Audio{Codec: "opus"}}, "mkv", plantest.AAC(1))
	w, rounds := simulated(p, func(frames int, c *chunk) store.Receipt {
		if c.estimating {
			return store.Receipt{Estimate: 50_000}
		}
		return store.Receipt{Payload: c.rates[0].Bitrate * int64(frames) / 25 / 8}
	})
	before, _ := json.Marshal(p)
	err := w.encodeAll(t.Context())
	if size := w.payload() + w.otherBytes(); err != nil || size > 1e6 || size < 0.98e6 || (*rounds)[0] != 5 || slices.Max((*rounds)[1:]) > 4 {
		t.Errorf("%v: it comes to %d bytes, in rounds of %v", err, size, *rounds)
	}
	if after, _ := json.Marshal(p); !bytes.Equal(before, after) {
		t.Error("the plan has changed")
	}
}

func TestASeamIsWhereTwoChunksDecodedOtherFrames(t *testing.T) {
	s := Unmade(plantest.Make(t, recipe.Recipe{}, "mkv"))
	for i := range s.chunks {
		s.chunks[i].Seams = sums{}
		for frame := range s.plan.Frames() {
			s.chunks[i].Seams[frame] = uint32(frame)
		}
	}
	whole, keys := s.brokenSeam(), s.Keys()
	s.chunks[2].Seams[s.plan.Tasks[2].First]++
	if s.chunks[2].played = (sums{}); whole != 0 || s.brokenSeam() != 2 || s.Keys()[2] == keys[2] {
		t.Errorf("the seams are at %d and %d, or the chunk keeps its key", whole, s.brokenSeam())
	}
}

func TestTheReceiptsTellOfMissesDamageAndLosses(t *testing.T) {
	r := recipe.Recipe{Audio: recipe.Audio{Codec: "opus"}}
	r.Video.Quality = &codec.Quality{Metric: codec.SSIM, Score: 0.98}
	s := Unmade(plantest.Make(t, r, "mkv", plantest.AAC(1)))
	for i, score := range []float64{0.98, 0.9, 0.9999, 0.98} {
		s.chunks[i].Scores = []codec.Scored{{CRF: float64(20 + i), Score: score}}
	}
	s.chunks[3].Damage, s.tracks[0].Damage, s.tracks[0].TurnedDown = &media.Damage{At: 7 * time.Second}, &media.Damage{At: 3 * time.Second}, 2
	got := s.Review()
	if q := got.Quality; q.Under != 1 || q.Within != 2 || q.Over != 1 || q.MinCRF != 20 || q.MaxCRF != 23 {
		t.Errorf("the quality is %+v", q)
	}
	if len(got.Notes) != 2 || got.Notes[0].Code != diag.TargetMissed || !strings.Contains(got.Notes[1].Message, "damaged at 3s") ||
		len(got.Losses) != 1 || got.Losses[0].Kind != loss.Audio {
		t.Errorf("the notes are %+v, and the losses %+v", got.Notes, got.Losses)
	}
	if s.chunks[1].Header = "other"; s.Joinable() {
		t.Error("chunks with other parameter sets can be joined")
	}
}
