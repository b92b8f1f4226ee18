package input

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"headroom/internal/text/spelling"
)

var (
	remark   = regexp.MustCompile(`\(.*\)|\[.*\]`)
	nonWords = regexp.MustCompile(`[^a-z0-9./]+`)
	// numbered starts a row such as "#1 big". A space before it keeps it from being taken for a comment.
	numbered  = regexp.MustCompile(`(?m)^#\d+[^\pL\d]`)
	commented = regexp.MustCompile(`^#(\D|\d+\pL)`)
	// summary is the name of a row that a spreadsheet works out from the others.
	summary = regexp.MustCompile(`(?i)^\s*((grand |sub)?totals?|sum|average|mean):?\s*$`)
)

// table says which columns a CSV file has. Others, such as a price list's network speeds, are passed over.
type table struct {
	required, optional []string
	example            string
}

// aliases are what price lists and results call the columns.
var aliases = map[string]string{
	"cpus": "cpu", "vcpu": "cpu", "vcpus": "cpu", "ram": "memory", "memory_gib": "memory", "memory_gb": "memory", "max_pods": "pods",
	"type": "name", "instance": "name", "instance_type": "name", "machine_type": "name", "shape": "name", "cost": "price", "fps": "throughput",
}

// heading is a column's name without its letter case, its spacing, and any unit in brackets.
func heading(text string) string {
	name := strings.Trim(nonWords.ReplaceAllString(remark.ReplaceAllString(strings.ToLower(text), ""), "_"), "_")
	if own, ok := aliases[name]; ok {
		return own
	}
	return name
}

// sheet is a table as it was read.
type sheet struct {
	separator rune
	// titles gives each known column's header as it is written.
	titles  map[string]string
	formats map[string]*numberFormat
	rows    []*row
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// read takes commas, semicolons or tabs, and finds the header below any title. A line that starts with # is a comment,
// unless a number follows, or no other is the header.
func (t table) read(data []byte) (*sheet, error) {
	text := lineEnds.Replace(string(decoded(data)))
	for _, comment := range []rune{'#', 0} {
		for _, separator := range ",;\t|" {
			records := csv.NewReader(strings.NewReader(numbered.ReplaceAllString(text, " $0")))
			records.Comma, records.Comment, records.FieldsPerRecord = separator, comment, -1
			records.LazyQuotes, records.TrimLeadingSpace = true, separator != '\t'
			s := &sheet{separator: separator}
			if err := t.fill(s, records); s.titles != nil {
				s.detectFormats()
				return s, err
			}
		}
	}
	return nil, fmt.Errorf("no line names the columns %s; see %s", strings.Join(t.required, ", "), t.example)
}

// fill gives a sheet its titles once it has found the header.
func (t table) fill(s *sheet, records *csv.Reader) error {
	var header []string
	for {
		cells, err := records.Read()
		switch {
		case errors.Is(err, io.EOF) && len(s.rows) == 0:
			return errors.New("it has no rows below its header")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		line, _ := records.FieldPos(0)
		switch {
		case header == nil:
			if header, s.titles = t.header(cells); header == nil {
				continue
			} else if err := cmp.Or(t.check(header, cells), s.checkUnits()); err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
		case records.Comment == 0 && commented.MatchString(cells[0]), strings.TrimSpace(strings.Join(cells, "")) == "":
		case strings.TrimSpace(strings.Join(cells[min(len(cells), len(header)):], "")) != "":
			return fmt.Errorf("line %d has more cells than the header; put quotes around any that holds a %q", line, records.Comma)
		case len(s.rows) == 0 && holdsUnits(header, cells):
			for i, cell := range cells[:min(len(cells), len(header))] {
				if s.titles[header[i]] != "" {
					s.titles[header[i]] += " (" + cell + ")"
				}
			}
			if err := s.checkUnits(); err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
		default:
			r := &row{sheet: s, line: line, cells: map[string]string{}}
			for i, cell := range cells[:min(len(cells), len(header))] {
				r.cells[header[i]] = strings.TrimSpace(cell)
			}
			if !summary.MatchString(cmp.Or(r.cells["name"], cells[0])) {
				s.rows = append(s.rows, r)
			}
		}
	}
}

// header gives the names of the columns and the titles of the known ones, or nil for a line that has fewer than two of those.
func (t table) header(cells []string) (names []string, titles map[string]string) {
	known, titles := slices.Concat(t.required, t.optional), map[string]string{}
	for _, cell := range cells {
		names = append(names, heading(cell))
	}
	lacking := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return slices.Contains(names, name) })
	for i, cell := range cells {
		if !slices.Contains(known, names[i]) {
			names[i] = cmp.Or(withoutUnit(cell, lacking), names[i])
		}
		if slices.Contains(known, names[i]) {
			titles[names[i]] = cell
		}
	}
	if len(titles) < 2 {
		return nil, nil
	}
	return names, titles
}

// check finds a column that is misspelt, repeated or missing.
func (t table) check(names, cells []string) error {
	known := slices.Concat(t.required, t.optional)
	for i, name := range names {
		near := spelling.Slip(name, slices.Concat(known, slices.Sorted(maps.Keys(aliases))))
		if own := heading(near); slices.Contains(known, own) && !slices.Contains(names, own) {
			return fmt.Errorf("unknown column %q; did you mean %q?", cells[i], near)
		} else if slices.Contains(known, name) && slices.Index(names, name) < i {
			return fmt.Errorf("two columns give the %s; remove one", name)
		}
	}
	for _, name := range t.required {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no column %s; see %s", name, t.example)
		}
	}
	return nil
}

// row is one line of a sheet, by the names of its columns. It keeps the first error in reading it.
type row struct {
	*sheet
	line  int
	cells map[string]string
	err   error
}

func (r *row) fail(column, advice string) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: the %s is %q; %s", r.line, column, r.cells[column], advice)
	}
}

// fault is the first error of any row.
func (s *sheet) fault() (err error) {
	for _, r := range s.rows {
		err = cmp.Or(err, r.err)
	}
	return err
}
