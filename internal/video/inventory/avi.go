package inventory

import (
	"encoding/binary"
	"io"
	"regexp"
	"slices"
	"strings"

	"headroom/internal/video/loss"
)

var (
	// aviLists are walked into, and aviChunks are the headers, indexes and padding, and the tags that ffprobe reports.
	aviLists  = []string{"AVI ", "AVIX", "hdrl", "strl", "odml"}
	aviChunks = regexp.MustCompile(`^(avih|strh|strf|strn|vprp|dmlh|indx|idx1|ix\d\d|JUN[KQ]|PAD |movi|INFO|ISMP|IDIT|\x00{4})$`)
)

func (s *Inventory) readAVI(file *io.SectionReader) error {
	for at, riffEnd := int64(0), int64(0); at < file.Size(); {
		head, err := readAt(file, at, 12)
		if err != nil {
			return err
		} else if len(head) < 8 || at >= riffEnd && !strings.HasPrefix(string(head), "RIFF") {
			return s.readTrailer(file, at)
		}
		name, size := string(head[:4]), int64(binary.LittleEndian.Uint32(head[4:]))
		end := at + 8 + size + size%2
		if name == "RIFF" {
			riffEnd = end
		}
		if name == "RIFF" || name == "LIST" {
			name = string(head[8:])
		}
		switch {
		case slices.Contains(aviLists, name):
			end = at + 12
		case name == "movi" && size <= 4: // a recording that was not closed
			return nil
		case !aviChunks.MatchString(name):
			s.has(loss.Unknown, loss.WholeFile, "AVI chunk "+quoted(name))
		}
		at = end
	}
	return nil
}
