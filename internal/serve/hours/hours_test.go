package hours

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/internal/text/diag"
	"headroom/test/testenv"
)

// at is a time in a week that starts on Sunday the 1st.
func at(weekday time.Weekday, hour, minute int) time.Time {
	return time.Date(2026, time.March, 1+int(weekday), hour, minute, 30, 0, time.UTC)
}

func TestHoursAsPeopleWriteThem(t *testing.T) {
	for text, c := range map[string]struct{ within, outside []time.Time }{
		"": {within: []time.Time{at(0, 0, 0), at(3, 12, 0)}},
		"Mon-Fri 22:00-06:00, Sat-Sun": {
			[]time.Time{at(1, 22, 0), at(2, 5, 59), at(6, 12, 0), at(0, 23, 59)}, []time.Time{at(1, 0, 0), at(1, 21, 59), at(2, 6, 0)},
		},
		" 22 – 6 ":               {[]time.Time{at(0, 3, 0), at(6, 23, 0)}, []time.Time{at(0, 6, 0)}},
		"FRIDAY - monday":        {[]time.Time{at(5, 0, 0), at(1, 23, 59)}, []time.Time{at(2, 0, 0), at(4, 23, 59)}},
		"thurs 18:30-24:00;\r\n": {[]time.Time{at(4, 23, 59)}, []time.Time{at(4, 18, 29), at(5, 0, 0)}},
		"0:00-8:00, 20:00-00:00": {[]time.Time{at(2, 0, 0), at(2, 23, 59)}, []time.Time{at(2, 8, 0)}},
	} {
		w, err := Parse(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		}
		for want, times := range map[bool][]time.Time{true: c.within, false: c.outside} {
			for _, when := range times {
				if w.Holds(when) != want {
					t.Errorf("%q holds %s: got %t", text, when.Format("Mon 15:04"), !want)
				}
			}
		}
	}
}

func TestUnclearHoursAreRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"nights": "no day", "25:00-3": "no time of day", "9:60-10": "no time of day", "9-9": "no time lies between", "9am-5pm": "not a range",
		"Sat, Sun 9-17": "not clear", "Mon 9-12, 13-17": "not clear", "22:00": "not a range",
	} {
		if _, err := Parse(text); err == nil || diag.Of(err).Field != "hours" || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
	}
}

func TestAnEntryHoldsForTheMinutesThatItCountsOut(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		first, days := rapid.IntRange(0, 6).Draw(t, "first"), rapid.IntRange(1, 7).Draw(t, "days")
		from, length := rapid.IntRange(0, day-1).Draw(t, "from"), rapid.IntRange(1, day-1).Draw(t, "length")
		start := at(time.Weekday(first), 0, from)
		w, err := Parse(fmt.Sprintf("%s-%s %s-%s", start.Format("Mon"), start.AddDate(0, 0, days-1).Format("Monday"),
			start.Format("15:04"), start.Add(time.Duration(length)*time.Minute).Format("15:04")))
		if err != nil {
			t.Fatal(err)
		}
		for minute := range week {
			if when, want := start.Add(time.Duration(minute)*time.Minute), minute/day < days && minute%day < length; w.Holds(when) != want {
				t.Fatalf("at %s: want %t", when.Format("Mon 15:04"), want)
			}
		}
	})
}
