package workdir

import (
	"cmp"
	"errors"
	"slices"
	"syscall"

	"github.com/dustin/go-humanize"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/retry"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

const makeRoom = "free some space, or put the chunks on another disk with `workDir`"

// NeedRoom refuses work that is sure not to fit: so many more bytes among the chunks, and so many beside the output.
func (d *Dir) NeedRoom(chunks, output int64) error {
	if files.SpaceAt(d.DraftDir()).Volume == files.SpaceAt(d.Root()).Volume {
		return needRoom(d.DraftDir(), chunks+output)
	}
	return cmp.Or(needRoom(d.DraftDir(), output), needRoom(d.Root(), chunks))
}

func needRoom(dir string, bytes int64) error {
	if space := files.SpaceAt(dir); space.Known && space.Free < bytes {
		return retry.InVain(diag.Errorf(diag.DiskFull, "it needs at least %s in %s, and %s is free; %s",
			humanize.Bytes(uint64(bytes)), dir, humanize.Bytes(uint64(space.Free)), makeRoom))
	}
	return nil
}

// BlameDisk puts a failure down to a full disk where that is the cause. ffmpeg does not always say so:
// what it wrote may just be short.
func BlameDisk(err error, dir string) error {
	if err == nil || slices.Contains([]diag.Code{diag.DiskFull, diag.Cancelled, diag.SourceDamaged}, diag.Of(err).Code) {
		return err
	}
	failure, space := new(ffmpeg.Error), files.SpaceAt(dir)
	if errors.As(err, &failure) && failure.Cause == ffmpeg.DiskFull || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) ||
		space.Known && space.Free < 64<<10 {
		return diag.Errorf(diag.DiskFull, "the disk is full at %s; %s", dir, makeRoom)
	}
	return err
}
