package transcode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/dustin/go-humanize"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/storage/files"
	"headroom/internal/video/plan"
)

// foreseeSpace refuses a job that is sure not to fit. The chunks and the output exist together for a
// moment. At a CRF, only the size of the other tracks is known.
func (j *job) foreseeSpace() error {
	p, outputDir := j.Plan, j.draftDir()
	output := p.VideoBytes() + p.TrackBytes(func(plan.Track) bool { return true })
	work := max(0, p.VideoBytes()+p.TrackBytes(plan.Track.Apart)-j.storedBytes())
	if files.SpaceAt(outputDir).Volume == files.SpaceAt(j.store.Root()).Volume {
		return needRoom(outputDir, output+work)
	}
	if err := needRoom(outputDir, output); err != nil {
		return err
	}
	return needRoom(j.store.Root(), work)
}

// checkJoinSpace is foreseeSpace for when the size of the output is known.
func (j *job) checkJoinSpace() error {
	if j.container.Streams() { // the rungs are joined, and then cut
		if files.SpaceAt(j.draftDir()).Volume == files.SpaceAt(j.store.Root()).Volume {
			return needRoom(j.draftDir(), 2*j.storedBytes())
		}
		return cmp.Or(needRoom(j.store.Root(), j.storedBytes()), needRoom(j.draftDir(), j.storedBytes()))
	}
	return needRoom(j.draftDir(), j.storedBytes()+j.Plan.TrackBytes(func(t plan.Track) bool { return !t.Apart() }))
}

func (j *job) storedBytes() (bytes int64) {
	for i := range j.chunks {
		bytes += j.store.Size(j.chunkKey(i))
	}
	for _, track := range j.Plan.Tracks {
		if track.Apart() {
			bytes += j.store.Size(j.Plan.TrackKey(track))
		}
	}
	return bytes
}

const makeRoom = "free some space, or put the chunks on another disk with `workDir`"

func needRoom(dir string, bytes int64) error {
	if space := files.SpaceAt(dir); space.Known && space.Free < bytes {
		return fmt.Errorf("it needs at least %s in %s, and %s is free; %s",
			humanize.Bytes(uint64(bytes)), dir, humanize.Bytes(uint64(space.Free)), makeRoom)
	}
	return nil
}

var errDiskFull = errors.New("the disk is full")

// blameDisk puts a failure down to a full disk where that is the cause. ffmpeg does not always say so:
// what it wrote may just be short.
func (j *job) blameDisk(err error, dir string) error {
	if err == nil || errors.Is(err, errDiskFull) || errors.Is(err, context.Canceled) {
		return err
	}
	failure, space := new(ffmpeg.Error), files.SpaceAt(dir)
	if errors.As(err, &failure) && failure.Cause == ffmpeg.DiskFull || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) ||
		space.Known && space.Free < 64<<10 && !errors.As(err, new(*damaged)) {
		return fmt.Errorf("%w at %s; %s", errDiskFull, dir, makeRoom)
	}
	return err
}
