package input

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// figure is a number between a currency and a unit.
	figure = regexp.MustCompile(`^(?:([A-Z]{0,3}\p{Sc}|[A-Z]{3})|\+)?\s*([\d.,]+(?:[ '’]\d[\d.,]*)*(?:[eE][-+]?\d\d?)?)\s*([\pL\p{Sc}/ .%×]*)$`)
	// pointed has a point before its fraction, and may group its thousands, also in the Indian way.
	pointed = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}((,\d\d)*(,\d{3})+|([ '’]\d{3})+))(\.\d*)?$|^[\d.]+[eE][-+]?\d\d?$`)

	swapMarks = strings.NewReplacer(".", ",", ",", ".")
	ungroup   = strings.NewReplacer(",", "", " ", "", "'", "", "’", "")
)

// split gives the parts of a cell. The digits are empty if it holds no number.
func split(cell string) (currency, digits, unit string) {
	if match := figure.FindStringSubmatch(strings.Join(strings.Fields(cell), " ")); match != nil {
		return match[1], match[2], match[3]
	}
	return "", "", ""
}

// readWith reads digits whose fraction, if they have one, follows a mark.
func readWith(mark, digits string) (value float64, ok bool) {
	if mark == "," {
		digits = swapMarks.Replace(digits)
	}
	value, err := strconv.ParseFloat(ungroup.Replace(digits), 64)
	return value, err == nil && pointed.MatchString(digits)
}

// numberFormat is what the numbers that can be read in only one way show of how a sheet writes them.
type numberFormat struct {
	// fractions and thousands hold the marks that were seen in each use.
	fractions, thousands string
	// large says that there is a whole number of 10 or more, beside which 1.240 may well be 1240.
	large bool
	// least is the smallest of the numbers, or 0.
	least float64
}

func (h *numberFormat) learn(digits string, multiple float64) {
	value, point := readWith(".", digits)
	byComma, comma := readWith(",", digits)
	if !point {
		value = byComma
	}
	if value *= multiple; point != comma || point && !strings.ContainsAny(digits, ".,") {
		h.least = min(cmp.Or(h.least, value), value)
	}
	if point == comma {
		h.large = h.large || point && value >= 10 && !strings.ContainsAny(digits, ".,")
		return
	}
	mark, other := ".", ","
	if comma {
		mark, other = other, mark
	}
	if !strings.Contains(h.fractions, mark) {
		h.fractions += mark
	}
	if strings.Contains(digits, other) && !strings.Contains(h.thousands, other) {
		h.thousands += other
	}
}

// rates are the columns whose values seldom lie a hundredfold apart without one of them showing a fraction.
var rates = []string{"price", "throughput"}

// detectFormats reads each column of numbers, and keeps what they show together under the empty name.
func (s *sheet) detectFormats() {
	s.formats = map[string]*numberFormat{"": {}}
	for column := range s.titles {
		if s.formats[column] = new(numberFormat); units[column] == nil && !slices.Contains(rates, column) {
			continue
		}
		for _, r := range s.rows {
			_, digits, unit := split(r.cells[column])
			multiple := 1.0
			if units[column] == nil {
				multiple = cmp.Or(parseRate(unit).multiple, 1)
			}
			// 1.5Gi is text to a spreadsheet, and so keeps its point in any language.
			if s.formats[column].learn(digits, multiple); !strings.HasSuffix(unit, "i") {
				s.formats[""].learn(digits, multiple)
			}
		}
	}
}

// decimalMark says which mark stands before a column's fractions, for a number such as 1.240 that has this one. It is
// empty where the sheet leaves a doubt.
func (s *sheet) decimalMark(column, mark string) string {
	own, all, usual := s.formats[column], s.formats[""], "."
	if s.separator == ';' { // which parts the cells where a comma is the decimal point
		usual = ","
	}
	switch {
	case own.fractions == mark, own.thousands == mark && len(own.fractions) == 1:
		return own.fractions
	case own.fractions != "", own.large && slices.Contains(rates, column):
		return ""
	case all.fractions == mark, all.fractions == "" && mark == usual && !own.large:
		return mark
	}
	return ""
}

// tooSmall reports whether a number such as 1.240 is unlikely as a fraction: it would be far below all the column's
// others, or a part of a unit that is too fine to be split, as in 16.384 MiB.
func (r *row) tooSmall(column string, fraction float64, unit string) bool {
	m, unit := units[column], strings.TrimSpace(unit)
	if m == nil {
		own := r.formats[column]
		// Thousands would be the nearer from a ratio of √1000 on.
		return own.thousands == "" && own.least > 32*fraction*cmp.Or(parseRate(unit).multiple, 1)
	}
	scale := m.units[strings.ToLower(unit)]
	if unit == "" {
		scale = r.usualScale(column)
	}
	return scale > 0 && scale <= m.usual/1000
}

// number reads a cell that may not be negative, and gives what stands before and after it. An empty one is 0.
func (r *row) number(column string) (currency string, value float64, unit string) {
	if r.cells[column] == "" {
		return "", 0, ""
	}
	currency, digits, unit := split(r.cells[column])
	value, point := readWith(".", digits)
	byComma, comma := readWith(",", digits)
	if point && comma && value != byComma {
		mark := strings.Trim(digits, "0123456789")[:1]
		decimal := r.decimalMark(column, mark)
		if decimal == mark && r.tooSmall(column, min(value, byComma), unit) {
			decimal = ""
		}
		if point = decimal == "."; decimal == "" {
			r.fail(column, fmt.Sprintf("that could be thousands or a fraction, so write %s or %s0", strings.Replace(digits, mark, "", 1), digits))
		}
	}
	if !point {
		value = byComma
	}
	if !point && !comma || value > 1e15 {
		r.fail(column, "give a number")
		return "", 0, ""
	}
	return currency, value, strings.TrimSpace(unit)
}
