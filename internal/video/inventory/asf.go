package inventory

import (
	"encoding/binary"
	"fmt"
	"io"

	"headroom/internal/video/loss"
)

// An ASF object is known here by the first 32 bits of its GUID. These two hold others, after so many bytes.
var asfContainers = map[uint64]int64{0x75b22630: 30, 0x5fbf03b5: 46}

// asfObjects are the data, its indexes and properties, padding, and the tags and markers that ffprobe reports.
var asfObjects = ids(`75b22636 33000890 d6e229d3 d6e229df 8cabdca1 b7dc0791 14e6a5cb 86d15240 7bf875ce 1806d474 26f18b5d 7c4346a9 d4fed15b d6e229dc
	a69609e6 75b22635 d9aade20 75b22633 d2d0a440 c5f8cbea 44231c94 f487cd01`)

func (s *Inventory) readASF(file *io.SectionReader) error {
	const header = 24
	for at := int64(0); at < file.Size(); {
		head, err := readAt(file, at, header)
		if err != nil {
			return err
		} else if len(head) < header {
			return s.readTrailer(file, at)
		}
		id, size := uint64(binary.LittleEndian.Uint32(head)), binary.LittleEndian.Uint64(head[16:])
		switch {
		case asfContainers[id] > 0:
			size = uint64(asfContainers[id])
		case (size < header || size > uint64(file.Size()-at)) && asfObjects[id]: // it is live, or cut short
			return nil
		case size < header || size > uint64(file.Size()-at):
			return s.readTrailer(file, at)
		case !asfObjects[id]:
			s.has(loss.Unknown, loss.WholeFile, fmt.Sprintf("ASF object %08X", id))
		}
		at += int64(size)
	}
	return nil
}
