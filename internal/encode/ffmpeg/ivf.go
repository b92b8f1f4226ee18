package ffmpeg

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"headroom/internal/video/media"
)

const ivfFrameHeader = 12

// rewriteAsIVF puts the units of a file into the simplest container that gives each a time.
func rewriteAsIVF(path string, units []unit, base media.Rational, codec string) error {
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.Create(path + ".ivf.part")
	if err != nil {
		return err
	}
	defer os.Remove(to.Name())
	w := bufio.NewWriter(to)
	// The size of the picture is left to the stream.
	_ = binary.Write(w, binary.LittleEndian, struct {
		Magic                          [4]byte
		Version, Length                uint16
		Codec                          [4]byte
		Size, Rate, Scale, Frames, Pad uint32
	}{[4]byte([]byte("DKIF")), 0, 32, [4]byte([]byte(nutTags[codec])), 0, uint32(base.Den), uint32(base.Num), uint32(len(units)), 0})
	for _, u := range units {
		_, _ = w.Write(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(nil, uint32(u.size)), uint64(u.pts)))
		if _, err = io.CopyN(w, io.NewSectionReader(from, u.position, u.size), u.size); err != nil {
			break
		}
	}
	// Windows renames no open file.
	if err := errors.Join(err, w.Flush(), to.Close(), from.Close()); err != nil {
		return err
	}
	return os.Rename(to.Name(), path)
}
