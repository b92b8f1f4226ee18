package store

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"headroom/internal/storage/files"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
)

// Receipt vouches for an encoded object, and holds what later stages need to know of it.
type Receipt struct {
	// Size and Checksum, a CRC-32C, are the file's.
	Size     int64  `json:"size"`
	Checksum uint32 `json:"crc32c"`
	// Payload is the number of bytes of coded video in it.
	Payload int64 `json:"payload,omitempty"`
	// Estimate is the payload of a cheap encode, which is all that is kept of that.
	Estimate int64 `json:"estimate,omitempty"`
	// Header identifies the parameter sets. Only chunks with the same one can be joined.
	Header string `json:"header,omitempty"`
	// Channels is set for audio whose format changed midway, and is the most it had.
	Channels int `json:"channels,omitempty"`
	// TurnedDown is by how many decibels audio was made quieter, so that it did not clip.
	TurnedDown float64 `json:"turned_down_db,omitempty"`
	// Levelled is set for audio that was brought to a loudness.
	Levelled *media.Levelling `json:"levelled,omitempty"`
	// Scores has one for each rendition, where the CRFs were chosen to meet a quality.
	Scores []codec.Scored `json:"scores,omitempty"`
	// Probed has the CRF that a probe foresaw for each of them, where there was one.
	Probed []float64 `json:"probed,omitempty"`
	// Seams has the checksums of the source's decoded frames at both ends of a chunk, by frame number. Version 1 lacks them.
	Seams map[int]uint32 `json:"seams,omitempty"`
	// Lost says what the conversion of subtitles could not keep.
	Lost []string `json:"lost,omitempty"`
	// Damage is where the source could not be decoded cleanly, if anywhere.
	Damage *media.Damage `json:"damage,omitempty"`
}

const receiptSuffix = ".receipt"

// Accept commits the draft of an encoded object along with its receipt.
func (d *Dir) Accept(key string, r Receipt) (err error) {
	if r.Size, r.Checksum, err = checksum(d.Path(files.Draft(key))); err != nil {
		return err
	}
	if r.Size < r.Payload {
		return fmt.Errorf("%s holds %d of the %d bytes encoded: %w", d.Path(key), r.Size, r.Payload, syscall.ENOSPC)
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := d.Commit(key); err != nil {
		return err
	}
	return d.Put(key+receiptSuffix, data)
}

// Receipt returns an object's receipt, if the object is there and still matches it.
func (d *Dir) Receipt(key string) (r Receipt, ok bool) {
	data, err := d.Get(key + receiptSuffix)
	if err != nil || json.Unmarshal(data, &r) != nil {
		return Receipt{}, false
	}
	size, sum, err := checksum(d.Path(key))
	if err != nil || size != r.Size || sum != r.Checksum {
		return Receipt{}, false
	}
	return r, true
}

// HoldsWork reports whether any encoded object has been accepted.
func (d *Dir) HoldsWork() bool {
	entries, _ := os.ReadDir(d.path)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == receiptSuffix {
			return true
		}
	}
	return false
}

func checksum(path string) (size int64, sum uint32, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	hash := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err = io.Copy(hash, file)
	return size, hash.Sum32(), err
}

// Drop removes an object and its receipt.
func (d *Dir) Drop(key string) {
	_, _ = os.Remove(d.Path(key+receiptSuffix)), os.Remove(d.Path(key)) // what stays goes with the directory
}

// Discard forgets every object, so that none is used again.
func (d *Dir) Discard() {
	entries, _ := os.ReadDir(d.Root())
	for _, entry := range entries {
		if key, isReceipt := strings.CutSuffix(entry.Name(), receiptSuffix); isReceipt {
			d.Drop(key)
		}
	}
}
