package recipe

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// bareSeconds leaves out 1h30, whose last number is more likely minutes.
var bareSeconds = regexp.MustCompile(`(^\+?|m)[\d.]+$`)

// WithSeconds gives its unit to a number that can only be seconds, as in 90 and 1m30.
func WithSeconds(text string) string {
	if bareSeconds.MatchString(text) {
		return text + "s"
	}
	return text
}

// ParseLength reads a length of time: 90s or 1m30s, whole days as 7d, and a bare number as seconds, as ffmpeg does.
func ParseLength(text string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil && days > 0 {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	}
	if length, err := time.ParseDuration(WithSeconds(text)); err == nil && length > 0 {
		return length, nil
	}
	return 0, errors.New("give a length of time above zero, such as 10s, 1h30m or 1d")
}
