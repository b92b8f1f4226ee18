package transcode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/storage/bucket"
	"headroom/internal/video/codec"
	"headroom/internal/video/inventory"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/mp4"
	"headroom/internal/video/recipe"
)

// stocktaking is the reading of all that the source holds, which goes on beside the encode.
type stocktaking struct {
	stop context.CancelFunc
	done chan struct{}
	// stock is nil where it could not be taken, and err says why.
	stock *inventory.Stock
	err   error
}

// takeStock starts on the source. Where that is to be replaced, it waits, so as to refuse a sure loss before any work.
func (j *job) takeStock(ctx context.Context) error {
	r := j.run
	if j.Plan == nil {
		return nil
	}
	reach, video := inventory.Whole, j.Plan.Source.Number(j.Plan.Source.Video.Stream)
	if r.DryRun && !r.Replace {
		reach = inventory.Start
	}
	reading, stop := context.WithCancel(ctx)
	s := &stocktaking{stop: stop, done: make(chan struct{})}
	j.stocktaking = s
	go func() {
		defer close(s.done)
		s.stock, s.err = r.tool.Stock(reading, j.input, j.header, video, reach)
	}()
	if !r.Replace && !r.DryRun {
		return nil
	}
	stock, err := j.sourceStock(ctx)
	if stock != nil && !j.container.Streams() {
		err = j.announce(inventory.Foresee(stock, j.intent())...)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return refuse(err)
}

func (s *stocktaking) end() {
	if s != nil {
		s.stop()
		<-s.done
	}
}

// sourceStock waits for the stock. Where that cannot be taken, anything may be lost, and it is nil.
func (j *job) sourceStock(ctx context.Context) (*inventory.Stock, error) {
	s := j.stocktaking
	if <-s.done; s.err == nil {
		return s.stock, nil
	} else if ctx.Err() != nil || errors.Is(s.err, bucket.ErrUnavailable) || errors.Is(s.err, bucket.ErrChanged) {
		return nil, s.err
	}
	return nil, j.announce(loss.New(loss.Unknown, loss.WholeFile, "what it holds beside its tracks could not be listed (%v)", s.err))
}

// intent is what the plan does with each of the source's streams, and what of that the recipe asks for.
func (j *job) intent() inventory.Intent {
	p, asked := j.Plan, j.Plan.Job.Recipe
	intent := inventory.Intent{Boxes: j.container.ISO(), DropsCaptions: j.Codec != codec.H264.Name}
	for _, t := range p.Tracks {
		if intent.Made = append(intent.Made, p.Source.Number(t.Stream)); t.EncodesAudio() {
			intent.Recoded = append(intent.Recoded, p.Source.Number(t.Stream))
		}
	}
	for _, t := range p.Verbatim(j.container) {
		intent.Verbatim = append(intent.Verbatim, t.Stream)
	}
	for _, t := range p.Source.Tracks {
		// A broadcast lists tracks that it never sends.
		if !p.Picks(t) || t.Packets == 0 && (t.Kind == media.Audio || p.Source.Broadcast()) {
			intent.Unwanted = append(intent.Unwanted, p.Source.Number(t.Stream))
		}
	}
	hdr := p.Source.Video.Colour.HighDynamicRange()
	if v := asked.Video; hdr && (v.ToneMap || recipe.ChangesTransfer(v.Filter)) {
		intent.Asked = append(intent.Asked, loss.HDR)
	}
	if v := asked.Video; hdr && v.ToneMap || v.PixelFormat != "" || v.Profile != "" || recipe.FilterFormat(v.Filter) != "" {
		intent.Asked = append(intent.Asked, loss.Depth, loss.Chroma)
	}
	if p.Source.Video.Opaque {
		intent.Asked = append(intent.Asked, loss.Alpha)
	}
	if asked.Audio.Channels > 0 {
		intent.Asked = append(intent.Asked, loss.Channels)
	}
	return intent
}

// carry puts into a joined MP4 or MOV the tracks, boxes and tags that ffmpeg cannot write.
func (j *job) carry(ctx context.Context, stock *inventory.Stock) error {
	intent := j.intent()
	if stock == nil || !intent.Boxes || !strings.HasPrefix(stock.Format, "mov") || len(intent.Verbatim) == 0 && !stock.Takes(inventory.Boxes) {
		return j.addForeignTags()
	}
	cargo := mp4.Cargo{Origin: j.Plan.Origin()}
	for _, number := range slices.Insert(intent.Made, 0, stock.Video) {
		rearranged := number == stock.Video && j.Plan.Job.Recipe.Video.Filter != "" || slices.Contains(intent.Recoded, number)
		cargo.Made = append(cargo.Made, mp4.Made{ID: stock.Streams[number].ID, Rearranged: rearranged})
	}
	for _, number := range intent.Verbatim {
		cargo.Tracks = append(cargo.Tracks, stock.Streams[number].ID)
	}
	// What a header that cannot be read holds is found missing afterwards.
	if err := j.run.tool.Carry(ctx, j.input, j.draft, cargo); err != nil && !errors.Is(err, mp4.ErrUnsupported) {
		return j.blameDisk(fmt.Errorf("copying its metadata and data tracks: %w", err), j.draftDir())
	}
	return nil
}

func (j *job) addForeignTags() error {
	tags := j.container.ForeignTags(j.Plan.Source.TagValues)
	if len(tags) == 0 {
		return nil
	}
	return j.blameDisk(mp4.Edit(j.draft, func(m *mp4.Movie) error { m.AddTags(tags); return nil }), j.draftDir())
}

// reconcile takes stock of the joined file, and announces all that it lacks of the source's.
func (j *job) reconcile(ctx context.Context, joined *ffmpeg.Probed) error {
	source, err := j.sourceStock(ctx)
	if source == nil {
		return err
	}
	reach := inventory.Headers
	if source.Takes(inventory.Frames) {
		reach = inventory.Whole
	}
	output, err := j.run.tool.Stock(ctx, j.draft, joined.Header(), joined.Source.Video.Stream, reach)
	if err != nil {
		return j.unpublished("the joined file", err)
	}
	return j.announce(inventory.Compare(source, output, j.intent())...)
}

// reconcileStream is reconcile for a ladder.
func (j *job) reconcileStream(ctx context.Context) error {
	source, err := j.sourceStock(ctx)
	if source == nil {
		return err
	}
	captions := j.packed.Captions
	return j.announce(inventory.InLadder(source, j.intent(), len(captions.Channels)+len(captions.Services) > 0)...)
}
