package mp4

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Box is a box in memory. It is written back byte for byte, whether or not it is understood.
type Box struct {
	Name string
	// Data is what comes before the children: all that a box without any holds.
	Data     []byte
	Children []*Box
	// padding follows the children. QuickTime ends some lists with four zeros.
	padding []byte
}

// Find follows a path of names down to the first box that has each. It gives nil if there is none, or if b is nil.
func (b *Box) Find(path ...string) *Box {
	if b == nil || len(path) == 0 {
		return b
	}
	for _, child := range b.Children {
		if child.Name == path[0] {
			return child.Find(path[1:]...)
		}
	}
	return nil
}

// All lists the children that have one of some names, or every child if none is given. b may be nil.
func (b *Box) All(names ...string) (found []*Box) {
	if b == nil {
		return nil
	}
	for _, child := range b.Children {
		if len(names) == 0 || slices.Contains(names, child.Name) {
			found = append(found, child)
		}
	}
	return found
}

// Ensure gives the child of this name, which it adds if there is none.
func (b *Box) Ensure(name string) *Box {
	if b.Find(name) == nil {
		b.Children = append(b.Children, &Box{Name: name})
	}
	return b.Find(name)
}

// Remove takes out the children that pass a test. b may be nil.
func (b *Box) Remove(unwanted func(*Box) bool) {
	if b != nil {
		b.Children = slices.DeleteFunc(b.Children, unwanted)
	}
}

// Bytes is the box as it is stored, header included.
func (b *Box) Bytes() []byte { return b.appendTo(nil) }

func (b *Box) appendTo(data []byte) []byte {
	start := len(data)
	data = append(append(append(data, 0, 0, 0, 0), b.Name...), b.Data...)
	for _, child := range b.Children {
		data = child.appendTo(data)
	}
	data = append(data, b.padding...)
	binary.BigEndian.PutUint32(data[start:], uint32(len(data)-start))
	return data
}

func (b *Box) fields() fields {
	if b == nil {
		return nil
	}
	return b.Data
}

// Handler is the kind of a trak box, such as vide or soun.
func (b *Box) Handler() string { return b.Find("mdia", "hdlr").fields().name(8) }

// Entries are the sample descriptions of a trak box.
func (b *Box) Entries() []*Box { return b.Find("mdia", "minf", "stbl", "stsd").All() }

// ParseBox takes apart the contents of a box, as far as they are known to be boxes.
func ParseBox(name string, contents []byte) *Box {
	b := &Box{Name: name, Data: contents}
	b.open(0)
	return b
}

func (b *Box) open(depth int) {
	const deepest = 8
	switch b.Name {
	case "moov", "trak", "edts", "tref", "mdia", "minf", "dinf", "stbl", "udta", "ilst":
		b.split(0)
	case "stsd", "dref":
		b.split(8)
		return
	case "meta": // which has a version in MP4, and none in QuickTime
		if b.fields().name(4) == "hdlr" {
			b.split(0)
		} else {
			b.split(4)
		}
	}
	for _, child := range b.Children {
		if depth < deepest {
			child.open(depth + 1)
		}
	}
	if b.Name != "trak" {
		return
	}
	for _, entry := range b.Entries() {
		switch version := entry.fields().u16(8); {
		case b.Handler() == "vide":
			entry.split(78)
		case b.Handler() == "soun" && version <= 2:
			entry.split([]int{28, 44, 64}[version])
		}
	}
}

// split makes children of all that follows so many bytes, unless that is anything but boxes and zeros.
func (b *Box) split(prefix int) {
	if prefix > len(b.Data) {
		return
	}
	var children []*Box
	rest := b.Data[prefix:]
	for size := fields(rest).u32(0); size >= 8 && size <= int64(len(rest)); size = fields(rest).u32(0) {
		children, rest = append(children, &Box{Name: string(rest[4:8]), Data: rest[8:size:size]}), rest[size:]
	}
	if len(bytes.Trim(rest, "\x00")) == 0 {
		b.Data, b.Children, b.padding = b.Data[:prefix:prefix], children, rest
	}
}
