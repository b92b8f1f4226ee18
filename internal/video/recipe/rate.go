package recipe

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

var (
	bitrateText = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+) ?([kmg]?)(?:bps|b/s|bit/s)?$`)
	// groupedRate, as in 2.500k, is more likely 2500k with a mark between its thousands than 2.5k.
	groupedRate = regexp.MustCompile(`^[1-9]\d?\.\d00 ?k`)
	// decimalText leaves out what else Go takes for a number: 0x1p4, 1_0, inf and nan.
	decimalText = regexp.MustCompile(`^[-+]?[\d.]+([eE][-+]?\d\d?)?$`)
)

// ParseBitrate reads bits a second as ffmpeg users write them: 800000, 800k, 2.5M. A small m is a million too.
func ParseBitrate(text string) (int64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	if strings.Contains(text, "B/s") || strings.Contains(text, "Bps") {
		return 0, fmt.Errorf("%q counts bytes, and a bitrate counts bits; write it like 2500k or 4M", text)
	} else if groupedRate.MatchString(lower) {
		return 0, fmt.Errorf("%q could be thousands or a fraction; write it like 2500k or 2.5M", text)
	}
	if match := bitrateText.FindStringSubmatch(lower); match != nil {
		number, err := strconv.ParseFloat(match[1], 64)
		number *= map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9}[match[2]]
		if err == nil && number <= 2e9 && (number == 0 || number >= 1) {
			return int64(math.Round(number)), nil
		}
	}
	return 0, fmt.Errorf("%q is not a bitrate up to 2G; write it like 2500k or 4M", text)
}

// sizeText leaves out commas, and a point before three digits: either could mark thousands or a fraction.
var sizeText = regexp.MustCompile(`^(\d+(\.\d\d?)?|0\.\d+) ?(?i:[kmgt]i?)?[bB]?$`)

// leastSize is in bytes. Less is a slip, such as 25 for 25MB.
const leastSize = 10_000

// ParseSize reads bytes: 25MB is 25 million, and 25MiB is 25 × 1024 × 1024.
func ParseSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || !sizeText.MatchString(strings.TrimSpace(text)) || size < leastSize || size > 100e12 {
		return 0, fmt.Errorf("%q is not a size from 10kB to 100TB; write it like 25MB, 1.5GB or 700MiB", text)
	}
	return int64(size), nil
}

// ParseDecimal reads a finite number with a point for its fraction.
func ParseDecimal(text string) (number float64, ok bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && decimalText.MatchString(text)
}

// ParseCRF reads a number, which Video.Check then holds against a codec's scale.
func ParseCRF(text string) (*float64, error) {
	crf, ok := ParseDecimal(text)
	if !ok {
		return nil, fmt.Errorf("%q is not a CRF; give a number, such as 23", text)
	}
	return &crf, nil
}
