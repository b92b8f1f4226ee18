package transcode

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/video/inventory"
)

// join puts the chunks and the tracks into the draft of the output. Of a ladder it makes a file for each rung, for pack.
func (j *job) join(ctx context.Context) error {
	// A run that was killed may have left its draft, in the space that this one needs.
	_, j.draft = j.scratch()
	_ = os.RemoveAll(j.draft)
	if !j.joinable() {
		return errors.New("the encoder gave the chunks different headers, so they cannot be joined; " +
			"leave out `recipe.video.params`, or pass a `recipe.chunk` longer than the video")
	}
	if err := j.checkJoinSpace(); err != nil {
		return err
	}
	keys := make([]string, len(j.chunks))
	for i := range j.chunks {
		keys[i] = j.chunkKey(i)
	}
	if err := j.store.Put(listKey, j.commands.ChunkList(keys)); err != nil {
		return j.blameDisk(err, j.store.Root())
	}
	waiting := j.joining
	if j.joining = nil; j.probing == nil && !j.container.Streams() {
		j.probing = j.run.tool.ProbeAhead(ctx, j.draft, j.container)
	}
	defer waiting.Stop()
	stock, err := j.sourceStock(ctx)
	if err != nil {
		return err
	}
	command := func() ffmpeg.Command { return j.dated(j.joinCommand(), stock) }
	const what = "joining the chunks"
	if !ranAhead(waiting, command()) {
		if err := j.persist(ctx, nil, what, func() error { return command().Run(ctx, ffmpeg.Anywhere, nil) }); err != nil {
			return j.blameDisk(fmt.Errorf("%s: %w", what, err), j.draftDir())
		}
	}
	if err := j.flagSubtitles(); err != nil {
		return err
	}
	if err := j.carry(ctx, stock); err != nil {
		return err
	}
	if info, err := os.Stat(j.draft); err == nil {
		j.Bytes = info.Size()
	}
	return nil
}

// ranAhead lets a join that waits go on, if there is one, and reports whether it has done the work of a command.
func ranAhead(waiting *ffmpeg.Ahead[ffmpeg.Command], command ffmpeg.Command) bool {
	if waiting == nil {
		return false
	}
	ran, err := waiting.Finish()
	return err == nil && slices.Equal(ran.Args, command.Args)
}

// short reports whether the job is one file's, and so small that a tenth of a second counts.
func (j *job) short() bool {
	r := j.run
	return r.writes() && r.sources == 1 && r.shared == nil && j.info != nil && j.identity.Size < 100e6 && !j.container.Streams()
}

// loadCheck starts what reads a short video's draft. It loads while the source is probed, which leaves a CPU idle, and then waits.
func (j *job) loadCheck(ctx context.Context) {
	if _, draft := j.scratch(); j.short() {
		j.probing = j.run.tool.ProbeAhead(ctx, draft, j.container)
	}
}

// loadJoin does the same for the join, which loads while the encoders do.
func (j *job) loadJoin(ctx context.Context) error {
	if !j.short() {
		return nil
	}
	command, taking := j.joinCommand(), j.stocktaking
	j.joining = ffmpeg.RunAhead(ctx, func() ffmpeg.Command {
		<-taking.done
		return j.dated(command, taking.stock)
	})
	return nil
}

func (j *job) unloadJoin() {
	j.joining.Stop()
	j.probing.Stop()
	j.joining, j.probing = nil, nil
}

// dated is a join that keeps a time of recording which only the stock has.
func (j *job) dated(join ffmpeg.Command, stock *inventory.Stock) ffmpeg.Command {
	if stock != nil && stock.Undated() && !j.container.Streams() {
		return join.WithTag("creation_time", stock.Recorded.UTC().Format(time.RFC3339))
	}
	return join
}

// joinable reports whether all chunks share their parameter sets. With differing ones, every count
// would be right and the pictures corrupt.
func (j *job) joinable() bool {
	return !slices.ContainsFunc(j.chunks, func(c chunk) bool { return c.receipt.Header != j.chunks[0].receipt.Header })
}

func (j *job) joinCommand() ffmpeg.Command {
	if j.container.Streams() {
		return j.commands.JoinRungs(j.store.Root(), listKey, j.rungKeys())
	}
	_, draft := j.scratch()
	return j.commands.Join(j.container, j.store.Root(), listKey, draft)
}
