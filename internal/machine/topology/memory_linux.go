package topology

import "github.com/prometheus/procfs"

// AvailableMemory is the number of bytes that new processes can take without swapping, or 0 if unknown.
func AvailableMemory() int64 {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	info, err := proc.Meminfo()
	if err != nil || info.MemAvailableBytes == nil {
		return 0
	}
	return int64(*info.MemAvailableBytes)
}
