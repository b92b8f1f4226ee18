package recipe

import (
	"strings"
	"testing"
)

func FuzzFilters(f *testing.F) {
	f.Add(`[in]drawtext=text='a,b\':x=n,crop=1\,2;[b] fps=3`)
	f.Fuzz(func(t *testing.T, chain string) {
		// Whatever comes after it, a filter at the start counts.
		if reach, _ := FilterReach("yadif," + chain); CheckFilter("fps=1,"+chain) == nil || reach < Neighbours {
			t.Errorf("%q hides the filter before it", chain)
		}
		for _, filter := range splitFilters(chain) {
			if !strings.Contains(chain, filter.name+filter.options) {
				t.Errorf("%+v is not in %q", filter, chain)
			}
		}
	})
}

func FuzzSelection(f *testing.F) {
	f.Add("ENG, de-AT,3")
	f.Fuzz(func(t *testing.T, text string) {
		s := Selection(text)
		if s.normalize("") != nil {
			return
		}
		if again := s; again.normalize("") != nil || again != s {
			t.Errorf("%q becomes %q, and then %q", text, s, again)
		}
		for _, number := range s.Numbers() {
			if !s.Picks(number, "") {
				t.Errorf("%q does not pick %d", s, number)
			}
		}
	})
}

func FuzzBitrate(f *testing.F) {
	f.Add("2.5M")
	f.Fuzz(func(t *testing.T, text string) {
		if rate, err := ParseBitrate(text); err == nil && rate < 0 { // zero asks for none, as in ffmpeg
			t.Errorf("%q is %d", text, rate)
		}
	})
}
