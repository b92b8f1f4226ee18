package files

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Readers are those who may read a file apart from its owner: everyone, one group, or nobody.
// The zero value is everyone. Where permissions say more than that can, it errs towards nobody.
type Readers struct {
	limited bool
	// group is the one that may read, if grouped.
	grouped bool
	group   int
	// acl, if set, is an access list that says exactly who may.
	acl []byte
	// unlisted says that a directory lets fewer see its names than pass through it.
	unlisted bool
}

const (
	mayRead  fs.FileMode = 4
	mayEnter fs.FileMode = 1
)

// ReadersOf tells who can read a file, or enter a directory, for something that is made of it under another name.
// The directories above it count too, apart from those that are above that name as well.
// A bucket's rules cannot be told in a disk's terms, so an object has everyone.
func ReadersOf(source, made string) Readers {
	if source == "" || IsRemote(source) {
		return Readers{}
	}
	readers := granted(source, mayRead)
	if IsDir(source) {
		listing := readers
		readers = granted(source, mayEnter)
		readers.unlisted = listing.limited != readers.limited || listing.grouped != readers.grouped
		readers.acl = nil // it is for a directory, and no use for a file
	}
	return readers.And(Shield(source, made))
}

// Shield is the part of ReadersOf that the directories decide.
func Shield(source, made string) (readers Readers) {
	shared := lineage(Entry(made))
	for dir := filepath.Dir(Real(source)); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		if err == nil && among(shared, info) {
			break
		} else if err == nil && info.Mode()&0o006 == 0o002 { // a drop box, whose files are kept by the secrecy of their names
			return Readers{limited: true}
		}
		through := granted(dir, mayEnter)
		through.acl = nil
		readers = readers.And(through)
	}
	return readers
}

// granted tells who has one right to a path.
func granted(path string, right fs.FileMode) Readers {
	info, err := os.Stat(path)
	if err != nil {
		return Readers{limited: true}
	}
	owner, known := ownerOf(info)
	if !known {
		return Readers{}
	}
	// With an access list, the group's bits are the most that any entry gives.
	list := accessList(path)
	group, others := info.Mode()&(right<<3) != 0, info.Mode()&right != 0
	ownGroup, everyUser, everyGroup := grants(list, right)
	if group && others && ownGroup && everyUser && everyGroup {
		return Readers{}
	}
	return Readers{limited: true, grouped: group && ownGroup && everyUser, group: owner.group, acl: list}
}

// Everyone reports whether nobody is kept out.
func (r Readers) Everyone() bool { return !r.limited }

// And is those who are among both.
func (r Readers) And(other Readers) (both Readers) {
	switch {
	case !other.limited:
		both = r
	case !r.limited:
		both = other
	default:
		both = Readers{limited: true, grouped: r.grouped && other.grouped && r.group == other.group, group: r.group}
	}
	both.unlisted = r.unlisted || other.unlisted
	return both
}

// Limit takes from a new file or directory the rights of all but these readers. It adds none that the umask withheld.
func (r Readers) Limit(path string) error {
	if !r.limited && !r.unlisted {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	r.grant(path, info, info.Mode().Perm())
	return nil
}

// grant gives a file or directory as much of some permissions as these readers allow.
// Some file systems have one mode for all their files, and refuse or ignore any other; see Exposed.
func (r Readers) grant(path string, info fs.FileInfo, mode fs.FileMode) {
	if r.unlisted && info.IsDir() {
		mode &^= 0o044
	}
	if r.limited {
		owner, _ := ownerOf(info)
		inGroup := (r.grouped || r.acl != nil) && (owner.group == r.group || os.Chown(path, -1, r.group) == nil)
		switch {
		case inGroup && r.acl != nil && !info.IsDir() && setAccessList(path, r.acl) == nil:
			if listed, err := os.Stat(path); err == nil {
				mode &= listed.Mode() | 0o700
			}
		case inGroup && r.grouped && setAccessList(path, nil) == nil:
			mode &^= 0o007
		default:
			mode &^= 0o077
		}
	}
	_ = os.Chmod(path, mode|info.Mode()&fs.ModeSetgid)
}

// narrow is Limit for a file that is to keep the group and the access list that it has.
func (r Readers) narrow(path string, info fs.FileInfo) {
	owner, _ := ownerOf(info)
	switch list := accessList(path); {
	case !r.limited, list != nil && owner.group == r.group && bytes.Equal(list, r.acl):
	case list == nil && r.grouped && owner.group == r.group:
		_ = os.Chmod(path, info.Mode().Perm()&^0o007)
	default:
		_ = os.Chmod(path, info.Mode().Perm()&^0o077)
	}
}

// Exposed reports whether everyone can read what was made of a source that not everyone can.
func Exposed(source, made string) bool {
	return !IsRemote(made) && !ReadersOf(source, made).Everyone() && ReadersOf(made, source).Everyone()
}

// MakeDir makes a directory for these readers, unless it is there. Those above it are made as usual.
func (r Readers) MakeDir(dir string) error {
	if !r.limited && !r.unlisted || IsDir(dir) {
		return os.MkdirAll(dir, 0o777)
	}
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(dir)), 0o777); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) && IsDir(dir) {
		return nil
	} else if err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err == nil {
		r.grant(dir, info, 0o777&^umask)
	}
	return err
}

// MakePrivate makes a directory that only its owner can enter, or makes one so. What is written in it is private from the start.
func MakePrivate(dir string) error {
	if err := RefuseLinks(dir); err != nil {
		return err
	}
	nobody := Readers{limited: true}
	return cmp.Or(nobody.MakeDir(dir), nobody.Limit(dir))
}

// Model says who may enter the directories that are made for an output.
type Model struct {
	// Path is a file or a directory whose readers the output's directory gets. If it is empty, that has everyone.
	Path string
	// Depth is how many of the directories above mirror those above Path.
	Depth int
}

// MakeDir makes a directory on a disk, and those above it, where they are missing.
func (m Model) MakeDir(dir string) error {
	if IsDir(dir) {
		return nil
	}
	if m.Depth > 0 && !IsRemote(m.Path) {
		if err := (Model{filepath.Dir(m.Path), m.Depth - 1}).MakeDir(filepath.Dir(dir)); err != nil {
			return err
		}
	}
	return ReadersOf(m.Path, dir).MakeDir(dir)
}
