//go:build linux || darwin

package files

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// aclName is the attribute in which Linux shows a file's access list.
const aclName = "system.posix_acl_access"

// ofContent are the attributes that vouch for a file's bytes, and so are wrong for any others.
var ofContent = []string{"security.ima", "security.evm", "security.capability", "com.apple.decmpfs", "com.apple.provenance"}

// fetch reads an attribute or a list of them. It is nil where there is none.
func fetch(read func([]byte) (int, error)) []byte {
	size, err := read(nil)
	if err != nil {
		return nil
	}
	data := make([]byte, size)
	if size, err = read(data); err != nil || size > len(data) {
		return nil
	}
	return data[:size]
}

func attribute(path, name string) []byte {
	return fetch(func(value []byte) (int, error) { return unix.Getxattr(path, name, value) })
}

// inheritAttributes copies the extended attributes, apart from the access list, and names those that it could not.
func inheritAttributes(path, old string) (lost []string) {
	names := fetch(func(names []byte) (int, error) { return unix.Listxattr(old, names) })
	for name := range strings.SplitSeq(string(names), "\x00") {
		if name == "" || name == aclName || slices.Contains(ofContent, name) {
			continue
		}
		// A label that only the system may set is often the one that the new file has already.
		value := attribute(old, name)
		if value == nil || unix.Setxattr(path, name, value, 0) != nil && !bytes.Equal(attribute(path, name), value) {
			lost = append(lost, name)
		}
	}
	return lost
}

// accessList is nil for a file that has only its mode.
func accessList(path string) []byte { return attribute(path, aclName) }

func setAccessList(path string, list []byte) error {
	switch {
	case list != nil:
		return unix.Setxattr(path, aclName, list, 0)
	case accessList(path) != nil:
		return unix.Removexattr(path, aclName)
	}
	return nil
}
