package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"headroom/internal/video/media"
)

// Trims reports whether only a range of the source is wanted.
func (r Recipe) Trims() bool { return r.Start != 0 || r.End != 0 || r.Duration != 0 }

// Range is the part to keep, counted from the start of the source. One that runs to the end has a to of 0.
func (r Recipe) Range() (from, to time.Duration) {
	if r.Duration != 0 {
		return r.Start, r.Start + r.Duration
	}
	return r.Start, r.End
}

func (r Recipe) checkRange() error {
	switch {
	case min(r.Start, r.End, r.Duration) < 0 || max(r.Start, r.End, r.Duration) > media.MaxDuration:
		return fmt.Errorf("`recipe.start`, `recipe.end` and `recipe.duration` run from 0 to %.0f hours", media.MaxDuration.Hours())
	case r.End != 0 && r.Duration != 0:
		return errors.New("`recipe.end` and `recipe.duration` each say where to stop; give one of them")
	case r.End != 0 && r.End <= r.Start:
		return fmt.Errorf("`recipe.end` %s is not after `recipe.start` %s; both count from the start of the source, and `recipe.duration` gives a length",
			r.End, r.Start)
	}
	return nil
}

var clockTime = regexp.MustCompile(`^(?:(\d{1,3}):)??(\d{1,4}):([0-5]?\d(?:\.\d+)?)$`)

// ParseTime reads a place in a video: 90, 1m30s, or 1:30 and 00:01:30.5 as players show it.
func ParseTime(text string) (time.Duration, error) {
	spelled := WithSeconds(strings.TrimSpace(text))
	if match := clockTime.FindStringSubmatch(spelled); match != nil {
		spelled = cmp.Or(match[1], "0") + "h" + match[2] + "m" + match[3] + "s"
	}
	if at, err := time.ParseDuration(spelled); err == nil && at == 0 {
		return 0, nil
	}
	at, err := ParseLength(spelled)
	if err != nil {
		return 0, fmt.Errorf("%q is not a time; write it like 90, 1m30s or 00:01:30.5", text)
	}
	return at, nil
}

// ParseEnd is ParseTime for an end or a duration, where zero would keep nothing.
func ParseEnd(text string) (time.Duration, error) {
	at, err := ParseTime(text)
	if err == nil && at == 0 {
		return 0, errors.New("a range cannot end at 0; give a later time, or leave it out to keep the rest")
	}
	return at, err
}

// FrameRate is frames a second, as in 30, 29.97 or 30000/1001. Normalized, it is a fraction.
type FrameRate string

// SourceRate is the FPS that makes a variable rate constant, at about what it was.
const SourceRate FrameRate = "source"

// Rational is the value of a normalized rate that is a number.
func (f FrameRate) Rational() media.Rational { return media.ParseRational(string(f)) }

// mostFPS keeps frames a millisecond apart, which is Matroska's tick.
const mostFPS = 1000

var namedRates = map[string]string{"ntsc": "30000/1001", "pal": "25", "film": "24", "ntsc-film": "24000/1001", "ntsc_film": "24000/1001"}

// parseRate takes a decimal at its word, as ffmpeg does.
func parseRate(text string) (rate media.Rational) {
	text = strings.ToLower(strings.TrimSpace(text))
	text = cmp.Or(namedRates[text], text)
	if number, ok := ParseDecimal(text); ok {
		text = fmt.Sprintf("%.0f/100000", number*100_000)
	}
	if rate = media.ParseRational(text); rate.Float() < 0.001 || rate.Float() > mostFPS {
		return media.Rational{}
	}
	return rate.Times(1)
}

// normalize reads 23.976, 29.97 and 59.94 as the NTSC rates that they are short for.
func (f *FrameRate) normalize(field string) error {
	if *f == "" {
		return nil
	}
	rate := parseRate(string(*f))
	if !rate.Known() {
		return fmt.Errorf("%s %q is not a frame rate from 0.001 to %d; write it like 30, 29.97 or 30000/1001", field, *f, mostFPS)
	}
	ntsc := media.Rational{Num: 1000 * int64(math.Round(rate.Float()*1.001)), Den: 1001}
	if ntsc.Num%6000 == 0 && math.Abs(ntsc.Float()-rate.Float()) < 0.005 && ntsc.Known() {
		rate = ntsc
	}
	*f = FrameRate(rate.String())
	return nil
}

func (v *Video) normalizeTiming() error {
	var errFPS error
	if strings.EqualFold(string(v.FPS), string(SourceRate)) {
		v.FPS = SourceRate
	} else {
		errFPS = v.FPS.normalize("`recipe.video.fps`")
	}
	if err := cmp.Or(errFPS, v.MaxFPS.normalize("`recipe.video.maxFps`")); err != nil {
		return err
	}
	switch _, rate, _ := SplitAtRate(v.Filter); {
	case v.FPS != "" && v.FPS != SourceRate && v.MaxFPS != "":
		return errors.New("`recipe.video.fps` sets the frame rate, and `recipe.video.maxFps` caps it; give one of them")
	case rate.Known() && (v.FPS != "" || v.MaxFPS != ""):
		return errors.New("`recipe.video.filter` sets the frame rate already; leave out its fps, or `recipe.video.fps` and `recipe.video.maxFps`")
	case v.Detelecine && (v.Deinterlace || v.FieldRate || Deinterlaces(v.Filter)):
		return errors.New("`recipe.video.detelecine` makes progressive frames itself; leave out `recipe.video.deinterlace`, " +
			"`recipe.video.fieldRate` and any filter that deinterlaces")
	case v.FieldRate && Deinterlaces(v.Filter):
		return errors.New("`recipe.video.fieldRate` needs the source's fields, and `recipe.video.filter` deinterlaces; leave one of the two out")
	}
	return nil
}

var rateOption = regexp.MustCompile(`^=(?:fps=)?'?([\w./-]+)'?$`)

// SplitAtRate gives the filters of a chain before and after its fps filter, and that one's rate. A chain that has none
// is all before, and so is one whose fps filter has options or labels, which CheckFilter refuses.
func SplitAtRate(chain string) (before string, rate media.Rational, after string) {
	filters := splitFilters(chain)
	at := slices.IndexFunc(filters, func(f filter) bool { return f.name == "fps" })
	if at < 0 || slices.ContainsFunc(filters, func(f filter) bool { return len(f.in)+len(f.out) > 0 }) {
		return chain, rate, ""
	}
	if match := rateOption.FindStringSubmatch(filters[at].options); match != nil {
		rate = parseRate(match[1])
	}
	if !rate.Known() {
		return chain, rate, ""
	}
	texts := make([]string, len(filters))
	for i, f := range filters {
		texts[i] = f.name + f.options
	}
	return strings.Join(texts[:at], ","), rate, strings.Join(texts[at+1:], ",")
}

var deinterlaceMode = regexp.MustCompile(`(?:^=|\bmode=)(\d|send_\w+)(?::|$)`)

// SendsFields reports whether a chain makes a frame of each field, as bwdif does unless it is told otherwise.
func SendsFields(chain string) bool {
	return slices.ContainsFunc(splitFilters(chain), func(f filter) bool {
		mode := map[string]string{"bwdif": "1"}[f.name]
		if match := deinterlaceMode.FindStringSubmatch(f.options); match != nil && (f.name == "bwdif" || f.name == "yadif") {
			mode = match[1]
		}
		return mode == "1" || mode == "3" || strings.HasPrefix(mode, "send_field")
	})
}
