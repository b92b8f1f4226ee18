package show

import (
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// Table is the one style of table: indented, with no rules, and with its numbers set right.
type Table struct{ table.Writer }

// NewTable has no header unless it is given one.
func NewTable(header ...any) Table {
	t := table.NewWriter()
	if len(header) > 0 {
		t.AppendHeader(header)
	}
	style := t.Style()
	style.Options, style.Format.Header = table.OptionsNoBordersAndSeparators, 0
	style.Box.PaddingLeft, style.Box.PaddingRight = "  ", ""
	t.SuppressTrailingSpaces()
	return Table{t}
}

// Figures is a table whose columns from..to, counted from 1, are set right although they hold text.
func Figures(from, to int, header ...any) Table {
	t := NewTable(header...)
	var columns []table.ColumnConfig
	for number := from; number <= to; number++ {
		columns = append(columns, table.ColumnConfig{Number: number, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	t.SetColumnConfigs(columns)
	return t
}

// Folded is a cell that may take several lines, such as a command or a cause.
type Folded string

// Add appends a row, with its text made printable.
func (g Table) Add(cells ...any) {
	const foldAt = 56
	for i, cell := range cells {
		switch cell := cell.(type) {
		case string:
			cells[i] = Printable(cell)
		case Folded:
			cells[i] = strings.Join(Wrap(strings.Fields(Printable(string(cell))), " ", foldAt), "\n")
		}
	}
	g.AppendRow(cells)
}
