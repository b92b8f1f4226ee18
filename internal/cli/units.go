package cli

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"headroom/internal/lab/stats"
)

// Files are counted in powers of ten, as disks are, and memory in powers of two, as Kubernetes does.
func sizeText(bytes int64) string   { return humanize.Bytes(uint64(bytes)) }
func memoryText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func bitrateText(bits int64) string { return fmt.Sprintf("%.0f kb/s", float64(bits)/1000) }

func percentText(part, whole float64) string { return fmt.Sprintf("%.0f%%", 100*part/whole) }

func rate(perSecond float64) string {
	if perSecond < 10 {
		return fmt.Sprintf("%.1f", perSecond)
	}
	return fmt.Sprintf("%.0f", perSecond)
}

// roughly spells a length of time with no more digits than mean something.
func roughly(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return d.Round(100 * time.Millisecond).String()
}

// significant keeps four digits, and all of a whole number's.
func significant(value float64) float64 {
	if value >= 1000 {
		return math.Round(value)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	return rounded
}

// judged is a ratio as a change, and calls noise noise.
func judged(ratio stats.Interval) string {
	if ratio.Noise() && ratio.Bounded() {
		return ratio.Change() + ", noise"
	}
	return ratio.Change()
}

func describeSaving(before, after int64) string {
	change, word := before-after, "saved"
	if change < 0 {
		change, word = -change, "more"
	}
	return fmt.Sprintf("%s to %s, %s %s (%s)", sizeText(before), sizeText(after), sizeText(change), word, percentText(float64(change), float64(before)))
}

func describeShape(workers, threads int, memoryBound bool) string {
	text := english.Plural(workers, "worker", "") + " of " + english.Plural(threads, "CPU", "")
	if memoryBound {
		text += " (memory allows no more workers)"
	}
	return text
}
