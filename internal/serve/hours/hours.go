// Package hours reads working hours, such as "Mon-Fri 22:00-06:00, Sat-Sun".
//
// They are times on the wall clock, so they follow daylight saving time.
package hours

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/text/diag"
)

// Week is the working part of one. The zero Week is all of it.
type Week struct{ spans []span }

// span is in minutes from the start of Sunday. It may run into the next week.
type span struct{ from, length int }

const day, week = 24 * 60, 7 * 24 * 60

// Holds reports whether a time, in its own zone, is within the hours.
func (w Week) Holds(t time.Time) bool {
	minute := int(t.Weekday())*day + t.Hour()*60 + t.Minute()
	return len(w.spans) == 0 || slices.ContainsFunc(w.spans, func(s span) bool { return (minute-s.from+week)%week < s.length })
}

const clock = `(\d\d?)(?::(\d\d))?`

var (
	entry      = regexp.MustCompile(`^(?:([a-z]+)(?: ?- ?([a-z]+))?)? ?(?:` + clock + ` ?- ?` + clock + `)?$`)
	typography = strings.NewReplacer("–", "-", "—", "-", ";", ",", "\n", ",")
)

// Parse reads entries with commas between. Each has a day or a range of days, a range of times, or both.
// Times alone hold on every day, and those that pass midnight belong to the day on which they start.
func Parse(text string) (w Week, _ error) {
	var before string
	var hadDays, hadTimes bool
	for part := range strings.SplitSeq(typography.Replace(text), ",") {
		if part = strings.Join(strings.Fields(part), " "); part == "" {
			continue
		}
		m := entry.FindStringSubmatch(strings.ToLower(part))
		if m == nil {
			return Week{}, invalid("%q is not a range of days or times", part)
		}
		// "Sat, Sun 9-17" and "Mon 9-12, 13-17" can each be read in two ways.
		days, times := m[1] != "", m[3] != ""
		if hadDays && times && (!hadTimes || !days) {
			return Week{}, invalid("it is not clear whether %q goes with %q; give each its own days and times", part, before)
		}
		spans, err := parseEntry(m[1:])
		if err != nil {
			return Week{}, invalid("in %q, %v", part, err)
		}
		w.spans, before, hadDays, hadTimes = append(w.spans, spans...), part, days, times
	}
	return w, nil
}

func invalid(format string, args ...any) error {
	return diag.Errorf(diag.InvalidRequest, "`hours`: %s; write them like Mon-Fri 22:00-06:00, Sat-Sun", fmt.Sprintf(format, args...))
}

func parseEntry(m []string) (spans []span, _ error) {
	first, errFirst := weekday(cmp.Or(m[0], "mon"))
	last, errLast := weekday(cmp.Or(m[1], m[0], "sun"))
	from, errFrom := minutes(cmp.Or(m[2], "0"), m[3])
	to, errTo := minutes(cmp.Or(m[4], "24"), m[5])
	if err := cmp.Or(errFirst, errLast, errFrom, errTo); err != nil {
		return nil, err
	} else if from == to || from == day {
		return nil, errors.New("no time lies between; a whole day is 00:00-24:00")
	}
	for d := range (last-first+7)%7 + 1 {
		spans = append(spans, span{(first+d)%7*day + from, (to-from+day-1)%day + 1})
	}
	return spans, nil
}

func weekday(name string) (int, error) {
	for d := range 7 {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(time.Weekday(d).String()), name) {
			return d, nil
		}
	}
	return 0, fmt.Errorf("%s is no day of the week", name)
}

func minutes(hour, minute string) (int, error) {
	h, _ := strconv.Atoi(hour) // both are digits, or empty
	m, _ := strconv.Atoi(minute)
	if m >= 60 || h*60+m > day {
		return 0, fmt.Errorf("%d:%02d is no time of day", h, m)
	}
	return h*60 + m, nil
}
