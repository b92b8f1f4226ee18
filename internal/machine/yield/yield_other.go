//go:build !linux

package yield

// Yields reports whether a thread is in the idle class, which only Linux has.
func Yields(int) bool { return false }
