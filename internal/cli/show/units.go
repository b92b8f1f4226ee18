package show

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"headroom/internal/lab/stats"
)

// Size counts a file in powers of ten, as disks are counted.
func Size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

// Memory counts in powers of two, as Kubernetes does.
func Memory(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// Bitrate takes bits a second.
func Bitrate(bits int64) string { return fmt.Sprintf("%.0f kb/s", float64(bits)/1000) }

// Percent has no decimals.
func Percent(part, whole float64) string { return fmt.Sprintf("%.0f%%", 100*part/whole) }

// Rate has a decimal only below ten.
func Rate(perSecond float64) string {
	if perSecond < 10 {
		return fmt.Sprintf("%.1f", perSecond)
	}
	return fmt.Sprintf("%.0f", perSecond)
}

// Roughly spells a length of time with no more digits than mean something.
func Roughly(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return d.Round(100 * time.Millisecond).String()
}

// Significant keeps four digits, and all of a whole number's.
func Significant(value float64) float64 {
	if value >= 1000 {
		return math.Round(value)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	return rounded
}

// Change is a ratio as a change, and calls noise noise.
func Change(ratio stats.Interval) string {
	if ratio.Noise() && ratio.Bounded() {
		return ratio.Change() + ", noise"
	}
	return ratio.Change()
}

// Saving compares two sizes in bytes.
func Saving(before, after int64) string {
	change, word := before-after, "saved"
	if change < 0 {
		change, word = -change, "more"
	}
	return fmt.Sprintf("%s to %s, %s %s (%s)", Size(before), Size(after), Size(change), word, Percent(float64(change), float64(before)))
}

// Shape says how a pool is divided.
func Shape(workers, threads int, memoryBound bool) string {
	text := english.Plural(workers, "worker", "") + " of " + english.Plural(threads, "CPU", "")
	if memoryBound {
		text += " (memory allows no more workers)"
	}
	return text
}
