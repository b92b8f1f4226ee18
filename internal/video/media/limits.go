package media

import "time"

// The limits on a source.
const (
	// MaxSide is the longest side of a picture, in pixels.
	MaxSide     = 16384
	MaxDuration = 100 * time.Hour
	// MaxFrames bounds the memory for the index and the plan, which is about 40 bytes a frame.
	MaxFrames = 25_000_000
	// MaxStreams counts fonts too.
	MaxStreams = 500
	// MaxJumps keeps the formula that mends a clock within the length of one argument.
	MaxJumps = 1000
)
