//go:build !linux && !darwin

package topology

// AvailableMemory is 0, for unknown.
func AvailableMemory() int64 { return 0 }
