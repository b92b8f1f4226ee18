package media

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// Rational is a time base, a frame rate or an aspect ratio. The zero value means unknown.
type Rational struct{ Num, Den int64 }

var nanosecond = Rational{1, int64(time.Second)}

// ParseRational reads "30000/1001" or "4:3". Anything else, "0/0" and "N/A" included, is unknown.
func ParseRational(text string) Rational {
	num, den, _ := strings.Cut(strings.Replace(text, ":", "/", 1), "/")
	n, errN := strconv.ParseInt(num, 10, 32)
	d, errD := strconv.ParseInt(den, 10, 32)
	if errN != nil || errD != nil || n <= 0 || d <= 0 {
		return Rational{}
	}
	return Rational{n, d}
}

// Known reports whether r holds a value.
func (r Rational) Known() bool { return r.Num > 0 && r.Den > 0 }

// Float is r as a number, or 0 where it is unknown.
func (r Rational) Float() float64 {
	if !r.Known() {
		return 0
	}
	return float64(r.Num) / float64(r.Den)
}

// Times is r multiplied by n, in lowest terms.
func (r Rational) Times(n int64) Rational {
	d := gcd(r.Num*n, r.Den)
	return Rational{r.Num * n / d, r.Den / d}
}

// Fine is the time base r, divided as far as it takes for a tick to be a millisecond at most.
func (r Rational) Fine() Rational {
	return Rational{r.Num, r.Den * ((r.Num*1000 + r.Den - 1) / r.Den)}.Times(1)
}

// Rescale converts ticks of the time base r to another, rounding halves away from zero as ffmpeg does.
func (r Rational) Rescale(ticks int64, to Rational) int64 {
	if ticks < 0 {
		return -r.Rescale(-max(ticks, -math.MaxInt64), to)
	}
	den := uint64(r.Den * to.Num)
	high, low := bits.Mul64(uint64(ticks), uint64(r.Num*to.Den))
	low, carry := bits.Add64(low, den/2, 0)
	if high+carry >= den {
		return math.MaxInt64
	}
	quotient, _ := bits.Div64(high+carry, low, den)
	return int64(min(quotient, math.MaxInt64))
}

// Duration is the time that so many ticks of the time base r take.
func (r Rational) Duration(ticks int64) time.Duration {
	return time.Duration(r.Rescale(ticks, nanosecond))
}

// Ticks is d counted in the time base r.
func (r Rational) Ticks(d time.Duration) int64 { return nanosecond.Rescale(int64(d), r) }

func (r Rational) String() string { return fmt.Sprintf("%d/%d", r.Num, r.Den) }

// MarshalText writes r as ffmpeg does.
func (r Rational) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what ParseRational reads.
func (r *Rational) UnmarshalText(text []byte) error {
	*r = ParseRational(string(text))
	return nil
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// FormatTime writes a time in a video as messages have it.
func FormatTime(d time.Duration) string { return d.Round(time.Millisecond).String() }
