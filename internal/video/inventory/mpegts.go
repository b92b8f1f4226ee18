package inventory

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"headroom/internal/video/loss"
)

// readMPEGTS finds the packets that belong to no stream and to no table. Dashcams keep their positions in such.
func (s *Inventory) readMPEGTS(file *io.SectionReader) error {
	const packetBytes, sync, firstFree, null = 188, 0x47, 0x20, 0x1fff
	r := bufio.NewReaderSize(io.NewSectionReader(file, 0, file.Size()), 1<<20)
	// A packet may have 4 bytes before it, or 16 after.
	head, _ := r.Peek(4 << 10) // the loop meets any error again
	start, stride := packetGrid(head, sync)
	var known [null + 1]bool
	for _, stream := range s.Streams {
		known[stream.ID&null] = true
	}
	var strays [null + 1]int
	for _, _ = r.Discard(start); stride > 0; _, _ = r.Discard(stride) {
		p, err := r.Peek(packetBytes)
		if errors.Is(err, io.EOF) || err == nil && p[0] != sync { // which is damage
			break
		} else if err != nil {
			return err
		}
		const corrupt, unitStart, hasPayload, hasAdaptation = 0x80, 0x40, 0x10, 0x20
		pid, payload := int(p[1]&0x1f)<<8|int(p[2]), p[4:]
		if known[pid] || pid < firstFree || pid == null || p[1]&corrupt != 0 || p[3]&hasPayload == 0 {
			continue
		} else if p[3]&hasAdaptation != 0 {
			payload = payload[min(1+int(payload[0]), len(payload)):]
		}
		// A table starts with a pointer of 0, its ID, and two reserved bits.
		known[pid] = p[1]&unitStart != 0 && len(payload) > 2 && payload[0] == 0 && payload[2]&0x30 == 0x30
		strays[pid]++
	}
	for pid, packets := range strays {
		if packets > 1 && !known[pid] { // a single one is noise on the air
			s.has(loss.Data, loss.WholeFile, fmt.Sprintf("data on PID %#x, which no programme lists,", pid))
		}
	}
	return nil
}

// packetGrid gives the place of the first packet, and the distance between two, or 0.
func packetGrid(head []byte, sync byte) (start, stride int) {
	for start := range min(len(head), 204) {
		for _, stride := range []int{188, 192, 204} {
			if !slices.ContainsFunc([]int{0, 1, 2, 3}, func(n int) bool { return start+n*stride >= len(head) || head[start+n*stride] != sync }) {
				return start, stride
			}
		}
	}
	return 0, 0
}
