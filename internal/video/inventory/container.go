package inventory

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/loss"
)

// Reach is how much of a file is read to list it.
type Reach int

const (
	// Headers is all but the frames.
	Headers Reach = iota
	// Start is the first frames too. It suits a file that is far away.
	Start
	// Whole is every frame.
	Whole
)

// StartFrames is how many frames Start reads.
const StartFrames = 16

// plainFormats hold nothing but the streams and tags that ffprobe reports, and the tables that it takes to find them.
var plainFormats = strings.Fields(`mpegts mpeg flv live_flv ogg nut dv ivf yuv4mpegpipe gif apng h261 h263 h264 hevc vvc m4v mpegvideo vc1 av1 obu mjpeg dirac dnxhd`)

// Read adds what the container holds to an inventory that has its streams, and what the video's frames hold where it can find them.
// Where it cannot, and they may hold something, it returns the ffmpeg muxer whose output ReadBitstream takes.
func (s *Inventory) Read(file io.ReaderAt, size int64, reach Reach) (muxer string, err error) {
	frames := s.newBitstream(reach)
	if err = s.readContainer(io.NewSectionReader(file, 0, size), reach, frames); frames == nil || frames.read > 0 {
		return "", err
	}
	return frames.syntax.muxer, err
}

// ReadContainer is Read that leaves all frames to ReadBitstream.
func (s *Inventory) ReadContainer(file io.ReaderAt, size int64, reach Reach) (muxer string, err error) {
	if frames := s.newBitstream(reach); frames != nil {
		muxer = frames.syntax.muxer
	}
	return muxer, s.readContainer(io.NewSectionReader(file, 0, size), reach, nil)
}

func (s *Inventory) readContainer(content *io.SectionReader, reach Reach, frames *bitstream) (err error) {
	switch format, _, _ := strings.Cut(s.Format, ","); {
	case format == "mov":
		err = s.readMP4(content, reach, frames)
	case format == "matroska":
		err = s.readMatroska(content, reach, frames)
	case format == "mpegts" && reach == Whole:
		err = s.readMPEGTS(content)
	case format == "avi":
		err = s.readAVI(content)
	case format == "asf":
		err = s.readASF(content)
	case format == "mxf":
		err = s.readMXF(content, reach)
	case !slices.Contains(plainFormats, format):
		s.has(loss.Unknown, loss.WholeFile, "metadata that its "+format+" container may hold, which Headroom cannot list,")
	}
	return err
}

// readAt gives up to n bytes. Only at the file's end are they fewer without an error.
func readAt(file io.ReaderAt, at, n int64) ([]byte, error) {
	data := make([]byte, n)
	got, err := file.ReadAt(data, at)
	if err == io.EOF {
		err = nil
	}
	return data[:got], err
}

// readTrailer takes what follows the last part that the container knows of. 360° cameras and dashcams keep their telemetry there.
func (s *Inventory) readTrailer(file *io.SectionReader, from int64) error {
	for at := from; at < file.Size(); at += 1 << 20 {
		data, err := readAt(file, at, min(1<<20, file.Size()-at))
		if err != nil {
			return err
		} else if len(bytes.Trim(data, "\x00")) > 0 {
			s.has(loss.Unknown, loss.WholeFile, fmt.Sprintf("trailer of %d bytes", file.Size()-from))
			break
		}
	}
	return nil
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// quoted makes a file's own text fit to print.
func quoted(name string) string {
	const longest = 60
	if rest, apple := strings.CutPrefix(name, "\xa9"); apple {
		name = "©" + rest
	}
	return strconv.Quote(name[:min(len(name), longest)])
}
