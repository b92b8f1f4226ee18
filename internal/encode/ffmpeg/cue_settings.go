package ffmpeg

import (
	"bytes"
	"context"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"headroom/internal/video/cue"
	"headroom/internal/video/media"
)

// addCueSettings gives the packets of a WebVTT track their names and settings. ffmpeg has those as side data, and only
// writes that out as it found it: so it copies the track alone to Matroska, whose blocks are read here.
func (t Tool) addCueSettings(ctx context.Context, runner Runner, in Input, track media.Track, packets []cue.Packet) error {
	stream, added := strconv.Itoa(track.Stream), track.Codec == media.MatroskaWebVTT
	var codec []string
	if added {
		codec = []string{"-c:" + stream, "text"} // the muxer takes no track without a codec
	}
	var copied bytes.Buffer
	output := []string{"-map", "0:" + stream, "-map_chapters", "-1", "-c", "copy", "-copyinkf", "-f", "matroska", "pipe:1"}
	if err := t.ffmpeg(quiet, codec, timedInput(in.Source, in.Path, 0), output).Run(ctx, runner, &copied); err != nil {
		return err
	}
	blocks := matroskaBlocks(copied.Bytes())
	if len(blocks) != len(packets) {
		return fmt.Errorf("ffmpeg copied %d of the %d cues of stream %d", len(blocks), len(packets), in.Source.Number(track.Stream))
	}
	for i, b := range blocks {
		p := &packets[i]
		if added {
			p.Settings, p.ID = twoLines(b.addition)
		} else {
			p.ID, p.Settings = twoLines(b.data)
		}
	}
	return nil
}

func twoLines(data []byte) (first, second string) {
	first, rest, _ := strings.Cut(strings.ToValidUTF8(string(data), "\ufffd"), "\n")
	second, _, _ = strings.Cut(rest, "\n")
	return first, second
}

type matroskaBlock struct{ data, addition []byte }

// matroskaBlocks lists the blocks of a file of one track that ffmpeg has written.
func matroskaBlocks(file []byte) (blocks []matroskaBlock) {
	const (
		segment, cluster, blockGroup, blockAdditions, blockMore = 0x08538067, 0x0f43b675, 0x20, 0x35a1, 0x26
		block, simpleBlock, blockAdditional                     = 0x21, 0x23, 0x25
		// blockHeader is a track's number, a time and flags.
		blockHeader = 4
	)
	// A number's leading zeros count its further bytes. The names above lack that mark too.
	number := func() (n uint64) {
		if len(file) == 0 {
			return 0
		}
		width := min(len(file), 1+bits.LeadingZeros8(file[0]))
		for _, b := range file[:width] {
			n = n<<8 | uint64(b)
		}
		file = file[width:]
		return n &^ (1 << (7 * width))
	}
	for len(file) > 0 {
		name, size := number(), number()
		contents := file[:min(size, uint64(len(file)))]
		switch name {
		case segment, cluster, blockGroup, blockAdditions, blockMore:
			continue
		case block, simpleBlock:
			blocks = append(blocks, matroskaBlock{data: contents[min(blockHeader, len(contents)):]})
		case blockAdditional:
			if len(blocks) > 0 {
				blocks[len(blocks)-1].addition = contents
			}
		}
		file = file[len(contents):]
	}
	return blocks
}
