// Package crc is the CRC-32 of MPEG and NUT, which takes each byte from its top bit. hash/crc32 takes it from the bottom.
package crc

import (
	"hash/crc32"
	"math/bits"
)

// Sum starts from a value, and does not invert the result.
func Sum(start uint32, data []byte) uint32 {
	mirrored := make([]byte, len(data))
	for i, b := range data {
		mirrored[i] = bits.Reverse8(b)
	}
	return bits.Reverse32(^crc32.Update(^bits.Reverse32(start), crc32.IEEETable, mirrored))
}
