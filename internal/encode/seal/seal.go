// Package seal writes a hash of an output into the output, so that any later change to it shows. A stamp cannot tell that:
// editors and remuxers carry it over.
//
// The seal lies where players skip it: in an MP4 or MOV it is a last free box, and in Matroska it fills the start of the Void
// that ffmpeg leaves after the SeekHead. It is a stored format, of the stamp's version 2.
package seal

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"

	"github.com/cespare/xxhash/v2"
)

// Sum is a hash of a whole file, or 0 for none.
type Sum uint64

// format has the Sum of the source, and then that of the output with its seal left out.
const format = "headroom-seal:%016x:%016x"

var length = int64(len(fmt.Sprintf(format, 0, 0)))

// MostBytes is what a seal can add to a file.
var MostBytes = 8 + length

// Hash reads a whole file.
func Hash(ctx context.Context, path string) (Sum, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return hash(ctx, file)
}

// hash stops with its context: a film on a share takes minutes to read.
func hash(ctx context.Context, content io.Reader) (Sum, error) {
	digest, buffer := xxhash.New(), make([]byte, 256<<10)
	for ctx.Err() == nil {
		if n, err := io.CopyBuffer(digest, io.LimitReader(content, 8<<20), buffer); n == 0 || err != nil {
			return Sum(digest.Sum64()), err
		}
	}
	return 0, ctx.Err()
}

func hashAround(ctx context.Context, file io.ReaderAt, at, size int64) (Sum, error) {
	return hash(ctx, io.MultiReader(io.NewSectionReader(file, 0, at), io.NewSectionReader(file, at+length, size-at-length)))
}

// Write seals a finished file, and returns its size. A Matroska file without room stays as it is, and so counts as changed.
func Write(ctx context.Context, path string, source Sum) (size int64, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return 0, err
	}
	at, matroska := findVoid(file)
	if !matroska {
		header := append(binary.BigEndian.AppendUint32(nil, uint32(8+length)), "free"...)
		if _, err := file.Write(header); err != nil {
			return 0, err
		}
		at, size = size+8, size+8+length
	} else if at == 0 {
		return size, nil
	}
	sum, err := hashAround(ctx, file, at, size)
	if err == nil {
		_, err = file.WriteAt(fmt.Appendf(nil, format, source, sum), at)
	}
	return size, err
}

// Check reports whether a file is as it was when it was sealed, and gives the Sum of the source that was written with it.
func Check(ctx context.Context, file io.ReaderAt, size int64) (source Sum, intact bool) {
	at, matroska := findVoid(file)
	if !matroska {
		at = max(0, size-length)
	}
	var want Sum
	if _, err := fmt.Fscanf(io.NewSectionReader(file, at, length), format, &source, &want); err != nil {
		return 0, false
	}
	got, err := hashAround(ctx, file, at, size)
	return source, err == nil && got == want
}

// findVoid gives the offset of the content of the first Void in a Matroska file's Segment that can hold a seal, or 0.
func findVoid(file io.ReaderAt) (at int64, matroska bool) {
	const ebml, segment, void = "\x1a\x45\xdf\xa3", "\x18\x53\x80\x67", "\xec"
	head := make([]byte, 4096)
	_, _ = file.ReadAt(head, 0) // what is not there stays zero
	if !bytes.HasPrefix(head, []byte(ebml)) {
		return 0, false
	}
	// The first one bit of an ID or a size says how many bytes it has.
	width := func(at int64) int64 { return int64(min(bits.LeadingZeros8(head[at]), 7) + 1) }
	for at+16 <= int64(len(head)) {
		id := string(head[at : at+width(at)])
		at += width(at)
		size := int64(binary.BigEndian.Uint64(head[at:]) >> (64 - 8*width(at)) & (1<<(7*width(at)) - 1))
		if at += width(at); id == void && size >= length {
			return at, true
		} else if id != segment {
			at += size
		}
	}
	return 0, true
}
