package input

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// scales gives each word of a list its factor.
func scales(lists map[string]float64) map[string]float64 {
	all := map[string]float64{}
	for words, scale := range lists {
		for word := range strings.FieldsSeq(words) {
			all[word] = scale
		}
	}
	return all
}

// measure is the units that a column's numbers may have, in small letters.
type measure struct {
	units map[string]float64
	// usual is the factor of a number that has none.
	usual  float64
	advice string
}

var (
	cpus = &measure{scales(map[string]float64{
		"cpu cpus vcpu vcpus core cores vcore vcores threads": 1000, "m milli millis mcpu mcpus mcores millicpu millicpus millicore millicores": 1,
	}), 1000, "give CPUs, such as 8 or 500m"}
	// GB is GiB, as in price lists, and G is 10⁹, as in Kubernetes.
	memory = &measure{scales(map[string]float64{
		"b byte bytes": 1, "гб": 1 << 30, "мб": 1 << 20, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12,
		"ki kib kb ko kilobytes kibibytes": 1 << 10, "mi mib mb mo mbyte mbytes megabytes mebibytes": 1 << 20,
		"gi gib gb go gbyte gbytes gigabytes gibibytes": 1 << 30, "ti tib tb tbyte tbytes terabytes tebibytes": 1 << 40,
	}), 1 << 30, "give GiB, or a size such as 512Mi"}
	ratio = &measure{scales(map[string]float64{"x ×": 1, "% percent": 0.01}), 1, "give a ratio to the other types, such as 0.9 or 90%"}
	count = &measure{nil, 1, "give a whole number"}

	units = map[string]*measure{
		"cpu": cpus, "reserved_cpu": cpus, "memory": memory, "reserved_memory": memory, "speed": ratio,
		"pods": count, "threads_per_core": count, "numa_nodes": count,
	}

	// word keeps a currency's sign with the letters of its country, as in US$, but not with a K or an M.
	word = regexp.MustCompile(`(?:[A-JLN-Z]|[A-Z]{2,3})?\p{Sc}|\pL[\pL\d]*|\d+|[%×/]`)
	// unitLike tells a unit from the other words of a header, such as "total".
	unitLike = regexp.MustCompile(`^([kmgtpe]i?(b|o|bits?|bytes?|hz|bps)?|hz|bits?|\pL*(bytes?|[kmgtкмгт]i?[bб])|(milli|micro|nano)\pL*|` +
		`%|percent|thousands?|x?(000|1000|1024)|sockets?)$`)
)

// usualScale is the factor of a cell that has no unit: that of the unit in a column beside it, or else in its header.
func (r *row) usualScale(column string) float64 {
	m := units[column]
	if beside := strings.ToLower(r.cells[column+"_unit"]); beside != "" {
		if m.units[beside] == 0 {
			r.fail(column+"_unit", m.advice)
		}
		return m.units[beside]
	} else if scale := m.units[strings.ToLower(r.cells["unit"])]; scale != 0 && column == "memory" {
		return scale
	}
	scale, _ := m.ofTitle(r.titles[column]) // the header has been checked
	return scale
}

// ofTitle is the factor of the unit that a column's header names.
func (m *measure) ofTitle(title string) (float64, error) {
	scale := m.usual
	if m != count && m != ratio && perPart.MatchString(title) {
		return 0, fmt.Errorf("the column %q is for each CPU or GiB; give that of the whole", title)
	}
	for _, typed := range word.FindAllString(title, -1) {
		w := strings.ToLower(typed)
		switch named := m.units[w]; {
		case typed == "to": // To is a terabyte in French
		case named == 0 && unitLike.MatchString(w), named != 0 && named != m.usual && scale != m.usual && named != scale:
			return 0, fmt.Errorf("the column %q cannot be in %s; %s, or rename a column that means something else", title, w, m.advice)
		case named != 0 && named != m.usual:
			scale = named
		}
	}
	return scale, nil
}

// checkUnits finds a column whose header names a unit that it cannot have.
func (s *sheet) checkUnits() error {
	for _, column := range slices.Sorted(maps.Keys(s.titles)) {
		if m := units[column]; m != nil {
			if _, err := m.ofTitle(s.titles[column]); err != nil {
				return err
			}
		}
	}
	return nil
}

// holdsUnits reports whether a row is the header's second: it has no digit, and no name.
func holdsUnits(header, cells []string) bool {
	if strings.ContainsAny(strings.Join(cells, ""), "0123456789") {
		return false
	}
	name := slices.Index(header, "name")
	return name < 0 || name >= len(cells) || strings.Trim(cells[name], " -") == ""
}

// scaled reads a cell of a column that has a measure.
func (r *row) scaled(column string) float64 {
	currency, value, unit := r.number(column)
	scale := units[column].units[strings.ToLower(unit)]
	if value == 0 {
		return 0
	} else if unit == "" {
		scale = r.usualScale(column)
	}
	if currency != "" || scale == 0 || value*scale > 1<<50 {
		r.fail(column, units[column].advice)
		return 0
	}
	return value * scale
}

// amount is in thousandths of a CPU, or in bytes.
func (r *row) amount(column string) int64 { return int64(r.scaled(column) + 0.5) }

func (r *row) whole(column string, most float64) int {
	value := r.scaled(column)
	if value != float64(int(value)) || value > most {
		r.fail(column, fmt.Sprintf("give a whole number up to %g", most))
	}
	return int(value)
}

// positive holds a cell's value to be above 0.
func (r *row) positive(column string, value float64) float64 {
	if value < 1e-9 {
		r.fail(column, "give a number above 0")
	}
	return value
}

// withoutUnit gives the known column that a header names with its unit and no brackets, as in "Price per month" and memory_mib.
func withoutUnit(title string, known []string) string {
	for _, column := range known {
		own := isRateWord
		if m := units[column]; m != nil {
			own = func(w string) bool { return w == "in" || m.units[strings.ToLower(w)] != 0 && heading(w) != "cpu" }
		} else if !slices.Contains(rates, column) {
			continue
		}
		if rest := slices.DeleteFunc(word.FindAllString(remark.ReplaceAllString(title, ""), -1), own); heading(strings.Join(rest, " ")) == column {
			return column
		}
	}
	return ""
}
