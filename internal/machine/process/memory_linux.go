package process

import "github.com/prometheus/procfs"

// FamilyMemory is the bytes that would be freed if a process and its descendants ended.
func FamilyMemory(pid int) (bytes int64) {
	for _, member := range Family(pid) {
		if p, err := procfs.NewProc(member); err == nil {
			status, _ := p.NewStatus() // of one that has just ended, it is empty
			bytes += int64(status.RssAnon)
		}
	}
	return bytes
}
