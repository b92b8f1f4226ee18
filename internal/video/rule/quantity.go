package rule

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Quantity is something that is measured of a file. None is negative.
type Quantity struct {
	// Key is its name in a recipe file, and Example a value as it is written there.
	Key, Example string
	// Exact says that files do have one value to the digit, so that a rule may ask for that.
	Exact bool
	words string
	// listed says that it needs no header, and whole that it has no fractions.
	listed, whole bool
	// always says that every video has a value.
	always bool
	of     func(File, Header) (value float64, known bool)
	parse  func(string) (float64, error)
	format func(float64) string
}

var (
	fileSize = &Quantity{
		Key: "fileSize", Example: "700MB", words: "size", listed: true, whole: true, always: true,
		of:     func(f File, _ Header) (float64, bool) { return float64(f.Bytes), true },
		parse:  asNumber(recipe.ParseSize),
		format: func(bytes float64) string { return humanize.SIWithDigits(bytes, 1, "B") },
	}
	// Age has a flag of its own.
	Age = &Quantity{
		Key: "age", Example: "7d", words: "age", listed: true,
		of:    func(f File, _ Header) (float64, bool) { return float64(f.Age), f.Age >= 0 },
		parse: asNumber(ParseAge), format: formatLength,
	}
)

// Quantities lists them all.
var Quantities = []*Quantity{
	fileSize, Age,
	side("width", func(h Header) int { return h.Width }),
	side("height", func(h Header) int { return h.Height }),
	{
		Key: "fps", Example: "30", Exact: true, words: "frame rate", parse: parseRate, format: formatNumber,
		of: func(_ File, h Header) (float64, bool) { return hundredths(h.FrameRate), h.FrameRate > 0 },
	},
	{
		Key: "duration", Example: "10m", words: "duration", parse: asNumber(recipe.ParseTime), format: formatLength,
		of: func(_ File, h Header) (float64, bool) { return float64(h.Duration), h.Duration > 0 },
	},
	{
		Key: "bitrate", Example: "8M", words: "video bitrate", parse: asNumber(recipe.ParseBitrate), of: videoBitrate,
		format: func(rate float64) string { return humanize.SIWithDigits(rate, 1, "b/s") },
	},
	{
		Key: "bitsPerPixel", Example: "0.1", words: "number of bits per pixel", parse: parseNumber, format: formatNumber,
		of: func(f File, h Header) (float64, bool) {
			rate, known := videoBitrate(f, h)
			pixels := float64(h.Width) * float64(h.Height) * h.FrameRate
			return rate / pixels, known && pixels > 0
		},
	},
}

func side(key string, of func(Header) int) *Quantity {
	return &Quantity{
		Key: key, Example: "1080", Exact: true, words: key, whole: true, always: true, format: formatNumber,
		of: func(_ File, h Header) (float64, bool) { return float64(of(h)), true },
		parse: func(text string) (float64, error) {
			pixels, err := strconv.ParseUint(strings.TrimSuffix(text, "p"), 10, 16)
			if err != nil || pixels > media.MaxSide {
				return 0, fmt.Errorf("%q is not a number of pixels up to %d; write it like 1080", text, media.MaxSide)
			}
			return float64(pixels), nil
		},
	}
}

// videoBitrate goes by the file's size, since what a video states is often its peak, or left over from before it was last encoded.
func videoBitrate(f File, h Header) (float64, bool) {
	all := 8 * float64(f.Bytes) / h.Duration.Seconds()
	if video := all - float64(h.OtherBitrate); video > 0 {
		return video, h.Duration > 0
	}
	return all, h.Duration > 0
}

func asNumber[T ~int64](parse func(string) (T, error)) func(string) (float64, error) {
	return func(text string) (float64, error) {
		value, err := parse(text)
		return float64(value), err
	}
}

func parseNumber(text string) (float64, error) {
	number, ok := recipe.ParseDecimal(text)
	if !ok || number < 0 {
		return 0, fmt.Errorf("%q is not a number from 0 up; write it like 0.05", text)
	}
	return number, nil
}

// hundredths makes 29.97 and 30000/1001 one rate.
func hundredths(rate float64) float64 { return math.Round(100*rate) / 100 }

func parseRate(text string) (float64, error) {
	rate, ok := recipe.ParseDecimal(text)
	if fraction := media.ParseRational(text); !ok && fraction.Known() {
		rate = fraction.Float()
	}
	if rate <= 0 {
		return 0, fmt.Errorf("%q is not a frame rate; write it like 30, 29.97 or 30000/1001", text)
	}
	return hundredths(rate), nil
}

const day = 24 * time.Hour

var longAge = regexp.MustCompile(`^(\d{1,2})([wy])$`)

// ParseAge reads a length of time, also in weeks or years. A bare number is refused: to find it means days, and to ffmpeg seconds.
func ParseAge(text string) (time.Duration, error) {
	if match := longAge.FindStringSubmatch(text); match != nil {
		count, _ := strconv.Atoi(match[1]) // two digits
		text = fmt.Sprint(count*map[string]int{"w": 7, "y": 365}[match[2]], "d")
	}
	age, err := recipe.ParseLength(text)
	if _, bare := recipe.ParseDecimal(text); bare || err != nil {
		return 0, fmt.Errorf("%q is not an age; give it a unit, as in 30m, 12h, 7d, 4w or 2y", text)
	}
	return age, nil
}

func formatNumber(number float64) string { return humanize.FtoaWithDigits(number, 4) }

var zeroUnits = strings.NewReplacer("h0m0s", "h", "m0s", "m")

func formatLength(nanoseconds float64) string {
	length := time.Duration(nanoseconds)
	if length >= 2*day || length == day {
		return fmt.Sprint(int64(length/day), "d")
	}
	return zeroUnits.Replace(length.Round(time.Second / 10).String())
}

// Bound is the word for one end of a Range.
type Bound string

// The bounds. Min and Max take in their own value, and Over and Under do not.
const (
	Min   Bound = "min"
	Max   Bound = "max"
	Over  Bound = "over"
	Under Bound = "under"
)

// Range is the values that a quantity may have.
type Range map[Bound]float64

// Parse reads a value as users write it, such as 700MB or 7d.
func (q *Quantity) Parse(text string) (float64, error) { return q.parse(text) }

// Holds reports whether a value is within every bound.
func (r Range) Holds(value float64) bool {
	for bound, limit := range r {
		holds := bound == Min && value >= limit || bound == Max && value <= limit || bound == Over && value > limit || bound == Under && value < limit
		if !holds {
			return false
		}
	}
	return true
}

func (q *Quantity) describe(r Range) string {
	if least, has := r[Min]; has && len(r) == 2 && least == r[Max] {
		return "exactly " + q.format(least)
	}
	var parts []string
	for _, bound := range []Bound{Min, Over, Max, Under} {
		if limit, has := r[bound]; has {
			parts = append(parts, cmp.Or(map[Bound]string{Min: "at least", Max: "at most"}[bound], string(bound))+" "+q.format(limit))
		}
	}
	return strings.Join(parts, " and ")
}
