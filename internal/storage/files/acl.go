package files

import (
	"encoding/binary"
	"io/fs"
)

// grants tells whether an access list gives a right to the file's own group, to every user that it names, and to every group.
// Linux stores a version, and then for each entry a tag, the rights and an ID.
func grants(list []byte, right fs.FileMode) (ownGroup, everyUser, everyGroup bool) {
	const (
		header, entry                      = 4, 8
		namedUser, owningGroup, namedGroup = 0x02, 0x04, 0x08
	)
	denied := map[uint16]bool{}
	for at := header; at+entry <= len(list); at += entry {
		if fs.FileMode(binary.LittleEndian.Uint16(list[at+2:]))&right == 0 {
			denied[binary.LittleEndian.Uint16(list[at:])] = true
		}
	}
	return !denied[owningGroup], !denied[namedUser], !denied[namedGroup]
}
