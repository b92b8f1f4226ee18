package input

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/currency"

	"headroom/internal/text/diag"
)

// A month is a twelfth of a year of 365 days, as the clouds count it.
const hour, month = 3600, 730 * hour

var (
	// periods are in seconds.
	periods = scales(map[string]float64{
		"s sec second seconds": 1, "min minute minutes": 60, "h hr hrs hour hours hourly std stunde heure hora": hour, "d day days daily": 24 * hour,
		"wk week weekly": 7 * 24 * hour, "mo mon mth month months monthly monat mtl mois mes": month,
		"quarter quarterly": 3 * month, "y yr year years yearly annual annually annum jahr": 12 * month,
	})
	periodNames = map[float64]string{1: "a second", 60: "a minute", hour: "an hour", 24 * hour: "a day", month: "a month", 12 * month: "a year"}
	multiples   = scales(map[string]float64{"k K thousand thousands Tsd": 1e3, "M Mio million millions": 1e6, "¢ ct cent cents": 0.01})
	links       = strings.Fields("/ per a an in pro par por")
	signs       = map[string]string{
		"us$": "USD", "dollar": "$", "dollars": "$", "€": "EUR", "euro": "EUR", "euros": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR",
	}
	sign = regexp.MustCompile(`\p{Sc}$|^(kr|zł|kč|ft|lei|fr)$`)
	// perPart marks the price of a part of a node, or the work of a part of a pod.
	perPart = regexp.MustCompile(`(?i)(/|\bper\b)\s*(v?cpu|v?core|gpu|gi?b|thread)`)
	// part is as in "vCPU-hour".
	part = regexp.MustCompile(`(?i)\b(v?cpu|v?core|gpu|gi?b|thread)s?\b`)
	// offers are the ways to buy a machine, which say nothing of its price's unit.
	offers = regexp.MustCompile(`\b(on ?demand|spot|preemptible|reserved|reservation|committed|savings plan|pay as you go|payg|billed)\b`)
)

// currencyOf gives one name for the ways to write a currency, and none for any other word.
func currencyOf(w string) string {
	lower := strings.ToLower(w)
	if _, err := currency.ParseISO(w); err == nil && !slices.Contains([]string{"all", "top", "try"}, w) {
		return strings.ToUpper(w)
	} else if sign.MatchString(lower) {
		return cmp.Or(signs[lower], w)
	}
	return signs[lower]
}

func isRateWord(w string) bool {
	lower := strings.ToLower(w)
	return currencyOf(w) != "" || periods[lower] != 0 || multiples[w] != 0 || slices.Contains(links, lower)
}

// rate is the unit of a price or a throughput. Whatever is not stated is zero.
type rate struct {
	multiple, period float64
	currency         string
	// rest are the words that mean nothing here, such as "frames". All cells of a column must agree in them.
	rest string
}

var (
	// rateWord also keeps a number's fraction.
	rateWord = regexp.MustCompile(`\d+[.,/]\d+|` + word.String())
	// zeros is how accounts write thousands, as in $'000 and 000s.
	zeros = regexp.MustCompile(`(?i)(^|[^\d.,])(x\s*1,?)?000s?\b`)
	// counts stand before a period.
	counts = scales(map[string]float64{"half semi 1/2": 0.5, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "twelve": 12})
	// gluedCount is as in 3yr.
	gluedCount = regexp.MustCompile(`\b(\d+)(\pL)`)
)

func parseRate(text string) (u rate) {
	words := rateWord.FindAllString(gluedCount.ReplaceAllString(zeros.ReplaceAllString(text, "$1 thousand"), "$1 $2"), -1)
	var rest []string
	for i, w := range words {
		lower, money := strings.ToLower(w), currencyOf(w)
		switch multiple := cmp.Or(multiples[w], multiples[lower]); {
		case multiple != 0 && u.multiple == 0 && (i == 0 || !slices.Contains(links, words[i-1]) || words[i-1] == "in"):
			u.multiple = multiple
		case periods[lower] != 0:
			u.period = periods[lower]
			if before := strings.ToLower(words[max(0, i-1)]); countOf(before) > 0 { // as in "3 years"
				u.period *= countOf(before)
				rest = slices.DeleteFunc(rest, func(w string) bool { return w == before })
			}
		case money != "":
			u.complete(rate{currency: money})
		case lower == "fps":
			u.period = 1
		default:
			rest = append(rest, lower)
		}
	}
	if u.period != 0 {
		rest = slices.DeleteFunc(rest, func(w string) bool { return slices.Contains(links, w) || w == "frames" })
	}
	u.rest = strings.Join(rest, " ")
	return u
}

// countOf is the number that a word stands for, or 0.
func countOf(w string) float64 {
	if n, ok := readWith(".", w); ok {
		return n
	} else if n, ok = readWith(",", w); ok {
		return n
	}
	return counts[w]
}

// complete takes from another unit what this one leaves open. A $ is any country's dollar, whose code ends in D.
func (u *rate) complete(from rate) {
	u.multiple = cmp.Or(u.multiple, from.multiple)
	if u.period = cmp.Or(u.period, from.period); u.currency == "" || u.currency == "$" && strings.HasSuffix(from.currency, "D") {
		u.currency = from.currency
	}
}

// Of the columns that qualify a price, the first kind says what it is for. The second says how it is paid,
// and so gives its period only where nothing else does.
var (
	priceUnit = regexp.MustCompile(`^((price|pricing|cost|rate|time)_)?(per|period|units?|unit_of_measure|uom|basis)$|` +
		`^currency(_code)?$|^billing_period$`)
	priceTerm = regexp.MustCompile(`^((price|pricing|billing|payment)_)?(billing|billed|term|interval|cycle|frequency|duration|unit)$`)
)

// beside gives the unit that a row has in other columns, and apart from it the period that it is paid for.
func (r *row) beside(column string) (u, paid rate) {
	for _, name := range slices.Sorted(maps.Keys(r.cells)) {
		text := r.cells[name]
		own := parseRate(text)
		switch unit := priceUnit.MatchString(name); {
		case name == "unit" && memory.units[strings.ToLower(text)] != 0: // the memory's
			continue
		case column != "price" && slices.Contains([]string{column + "_unit", column + "_per", "unit"}, name), column == "price" && unit:
			if strings.HasPrefix(name, "currency") && own.currency == "" && own.multiple == 0 {
				own = rate{currency: strings.ToUpper(text)}
			}
			if own.currency != "" && !strings.HasPrefix(name, "currency") { // whole ones, even below a header in cents
				own.multiple = cmp.Or(own.multiple, 1)
			}
			if u.multiple == 1 {
				u.multiple = cmp.Or(own.multiple, 1)
			}
			u.complete(own)
			u.rest += own.rest
		case column != "price" || !priceTerm.MatchString(name):
			continue
		case own.period >= hour: // a machine that is billed by the second has a price by the hour all the same
			if strings.HasSuffix(name, "term") && strings.ContainsAny(text, "0123456789") {
				paid.rest = strings.ToLower(text) // "3 years" may be what the price is for, or how long it holds
			} else {
				paid.complete(rate{period: own.period})
			}
			u.rest += strings.TrimSpace(offers.ReplaceAllString(own.rest, ""))
		case own.period == 0:
			u.rest += strings.TrimSpace(offers.ReplaceAllString(own.rest, ""))
		}
		if perPart.MatchString(text) || column == "price" && part.MatchString(text) {
			r.fail(name, "give the "+column+" of the whole, not of each CPU or GiB")
		}
	}
	return u, paid
}

// rate reads a cell. What it leaves unsaid comes from the columns beside it, or else from the header.
func (r *row) rate(column string) (float64, rate) {
	money, value, unit := r.number(column)
	u, title := parseRate(money+" "+unit), parseRate(r.titles[column])
	beside, paid := r.beside(column)
	if perPart.MatchString(unit + " " + r.titles[column]) {
		r.fail(column, "give that of the whole, not of each CPU or GiB")
	}
	// A whole currency is no cents, and may well be in the header's thousands.
	if u.multiple == 0 && u.currency != "" && max(beside.multiple, title.multiple) <= 1 {
		u.multiple = 1
	}
	if beside.multiple == 1 && title.multiple > 1 {
		beside.multiple = 0
	}
	u.complete(beside)
	u.complete(title)
	if u.period == 0 {
		u.period, u.rest = paid.period, u.rest+paid.rest
	}
	u.rest += beside.rest
	u.currency = cmp.Or(map[string]string{"$": "USD"}[u.currency], u.currency)
	// A column in thousands or in cents stays in those.
	return r.positive(column, value*(cmp.Or(u.multiple, 1)/cmp.Or(title.multiple, 1))), u
}

// rates reads a column of prices or throughputs, in one unit. Where the periods differ, a note says which was taken.
func (s *sheet) rates(column string) (values []float64, notes []diag.Notice) {
	values, all := make([]float64, len(s.rows)), make([]rate, len(s.rows))
	for i, r := range s.rows {
		values[i], all[i] = r.rate(column)
	}
	byPeriod := func(a, b rate) int { return cmp.Compare(a.period, b.period) }
	shortest, longest := slices.MinFunc(all, byPeriod).period, slices.MaxFunc(all, byPeriod).period
	priced := max(0, slices.IndexFunc(all, func(u rate) bool { return u.currency != "" }))
	for i, r := range s.rows {
		switch first, u, money := s.rows[0], all[i], all[priced].currency; {
		case u.currency != "" && u.currency != money:
			r.fail(column, fmt.Sprintf("that is in %s, and line %d in %s, so give them all in one currency", u.currency, s.rows[priced].line, money))
		case u.rest != all[0].rest:
			r.fail(column, fmt.Sprintf("its unit is not that of line %d (%q against %q), so give them all in one unit", first.line, u.rest, all[0].rest))
		case u.period == 0 && (longest > 1 || longest == 1 && column == "price"): // a bare throughput beside fps is in fps
			r.fail(column, "others have a period, such as /hour or /month, so give it one too")
		case shortest != 0 && u.period != shortest:
			values[i] *= shortest / u.period
			period := cmp.Or(periodNames[shortest], fmt.Sprintf("%g hours", shortest/hour))
			notes = []diag.Notice{diag.New(diag.UnitConverted,
				"The periods differ, so each %s is shown for %s; a month counts as 730 hours.", column, period)}
		}
	}
	return values, notes
}
