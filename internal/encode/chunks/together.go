package chunks

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/pool"
	"headroom/internal/video/codec"
	"headroom/internal/video/plan"
)

// draftTogether writes the drafts of several outputs' chunks from one decode, and leaves their listings for runPasses to find.
// Those with two passes share the first one too.
func draftTogether(ctx context.Context, on *pool.Worker, shares []*share) error {
	// ffmpeg numbers the statistics by stream, so those that have some keep their places from one pass to the next.
	single := func(s *share) int { return 2 - len(s.passes()) }
	shares = slices.SortedStableFunc(slices.Values(shares), func(a, b *share) int { return cmp.Compare(single(a), single(b)) })
	var firsts, lasts []ffmpeg.Part
	for _, s := range shares {
		a, passes := attempt{Encoder: s.Encoder, key: s.key(s.index)}, s.passes()
		part := ffmpeg.Part{Job: a.FFmpeg, Task: s.Tasks[s.index], Draft: a.draft(), Sums: a.sumsPath(), Listing: a.Dir.DraftOf(a.key + ".listing")}
		defer os.Remove(part.Listing)
		if len(passes) > 1 {
			part.Pass, part.Rates = codec.Pass{Kind: passes[0].Kind, Stats: a.statsPath(part.Task, 0) + ".shared"}, passes[0].Rates
			if err := os.MkdirAll(part.Pass.Stats, 0o777); err != nil {
				return err
			}
			defer os.RemoveAll(part.Pass.Stats)
			firsts = append(firsts, part)
		}
		part.Pass.Kind, part.Rates = passes[len(passes)-1].Kind, passes[len(passes)-1].Rates
		lasts = append(lasts, part)
	}
	if len(firsts) > 0 {
		if _, err := followTogether(ctx, on, ffmpeg.Together(firsts), firsts, func(int) {}); err != nil {
			return err
		}
	}
	for i := range firsts {
		var err error
		if lasts[i].Pass, err = shares[i].forMotion(lasts[i].Pass, lasts[i].Task); err != nil {
			return err
		}
	}
	command := ffmpeg.Together(lasts)
	for i, s := range shares {
		command = s.withStills(command, lasts[i].Task)
	}
	// All get on together. runPasses counts each one's own frames, so these are taken back.
	counted := make([]int, len(shares))
	count := func(packets int) {
		for i, s := range shares {
			frames := packets * lasts[i].Task.Frames / lasts[0].Task.Frames
			s.Meter.Advance(frames - counted[i])
			s.Meter.Encodes(s.index, frames, lasts[i].Task.Frames)
			counted[i] = frames
		}
	}
	defer count(0)
	logged, err := followTogether(ctx, on, command, lasts, count)
	if err = cmp.Or(err, ffmpeg.ShareReport(lasts)); err != nil {
		return err
	}
	for i, s := range shares {
		listing := logged
		listing.InBars = logged.InBars && plan.CropsBySamples(s.Source.Video) // the bars may be another output's
		if packets, err := os.ReadFile(lasts[i].Listing); err == nil {
			_, _ = listing.Write(packets)
			s.Seat.drafted.Store(s.key(s.index), listing)
		}
	}
	return nil
}

// followTogether runs a command, and counts the packets of its first part. What it returns has only what the decoder logged.
func followTogether(ctx context.Context, on *pool.Worker, command ffmpeg.Command, parts []ffmpeg.Part, count func(int)) (logged ffmpeg.Listing, _ error) {
	for _, part := range parts {
		command = part.InOneGraph(command)
	}
	first := parts[0]
	unread, err := os.Create(first.Listing)
	if err != nil {
		return logged, err
	}
	defer unread.Close()
	var seen ffmpeg.Listing
	err = logged.Follow(ctx, command, on, first.Listing+".out", func() {
		if seen.Packets() == 0 {
			on.Confine() // until its first packet, an encoder may still be starting threads
		}
		_, _ = io.Copy(&seen, unread) // it serves the progress alone
		count(seen.Packets())
	})
	return logged, err
}
