package ffmpeg

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"headroom/internal/video/cue"
)

// addCueSettings gives the packets of a WebVTT track their names and settings. ffmpeg has those as side data, and only
// writes that out as it found it: so it copies the track alone to Matroska, whose blocks are read here.
func addCueSettings(ctx context.Context, runner Runner, alone Command, number int, added bool, packets []cue.Packet) error {
	var copied bytes.Buffer
	if err := alone.Run(ctx, runner, &copied); err != nil {
		return err
	}
	blocks := matroskaBlocks(copied.Bytes())
	if len(blocks) != len(packets) {
		return fmt.Errorf("ffmpeg copied %d of the %d cues of stream %d", len(blocks), len(packets), number)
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

// matroskaSegment, like the other names of elements here, lacks the mark of its length.
const matroskaSegment = 0x08538067

// matroskaBlocks lists the blocks of a file that ffmpeg has written.
func matroskaBlocks(file []byte) (blocks []matroskaBlock) {
	const (
		cluster, blockGroup, blockAdditions, blockMore = 0x0f43b675, 0x20, 0x35a1, 0x26
		block, simpleBlock, blockAdditional            = 0x21, 0x23, 0x25
		// blockHeader is a track's number, a time and flags.
		blockHeader = 4
	)
	for name, contents := range matroskaElements(file, matroskaSegment, cluster, blockGroup, blockAdditions, blockMore) {
		switch name {
		case block, simpleBlock:
			blocks = append(blocks, matroskaBlock{data: contents[min(blockHeader, len(contents)):]})
		case blockAdditional:
			if len(blocks) > 0 {
				blocks[len(blocks)-1].addition = contents
			}
		}
	}
	return blocks
}

// matroskaElements gives the name and the contents of each element in the order stored, and walks into the masters.
func matroskaElements(data []byte, masters ...uint64) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for len(data) > 0 {
			name, rest := matroskaNumber(data)
			size, rest := matroskaNumber(rest)
			contents := rest[:min(size, uint64(len(rest)))]
			if data = rest; !slices.Contains(masters, name) {
				data = rest[len(contents):]
			}
			if !yield(name, contents) {
				return
			}
		}
	}
}

// matroskaNumber reads one whose leading zeros count its further bytes.
func matroskaNumber(data []byte) (n uint64, rest []byte) {
	if len(data) == 0 {
		return 0, data
	}
	width := min(len(data), 1+bits.LeadingZeros8(data[0]))
	return unsigned(data[:width]) &^ (1 << (7 * width)), data[width:]
}
