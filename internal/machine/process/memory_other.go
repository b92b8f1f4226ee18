//go:build !linux

package process

// FamilyMemory is 0, for unknown.
func FamilyMemory(int) int64 { return 0 }
