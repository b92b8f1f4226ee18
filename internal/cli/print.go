package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"headroom/internal/text/redact"
)

// printer is the --json of a command that has a result.
type printer struct{ asJSON bool }

func (p *printer) jsonFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&p.asJSON, "json", false, "print one JSON document on standard output")
}

// show prints the result in the form that was asked for.
func (p printer) show(cmd *cobra.Command, document any, draw func(io.Writer)) error {
	if p.asJSON {
		return failed(writeJSON(cmd.OutOrStdout(), document))
	}
	draw(cmd.OutOrStdout())
	return nil
}

// jsonString matches one, with its quotes.
var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// writeJSON masks the secrets in URLs, wherever the document has them.
func writeJSON(w io.Writer, document any) error {
	text, err := marshal(document)
	if err != nil {
		return err
	}
	_, err = w.Write(jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
		var value string
		if json.Unmarshal(quoted, &value) != nil || redact.URLs(value) == value {
			return quoted
		}
		masked, _ := marshal(redact.URLs(value)) // it is a string
		return bytes.TrimSpace(masked)
	}))
	return err
}

func marshal(document any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(document)
	return text.Bytes(), err
}

// list is a slice for a document, where none is [] and not null.
func list[T any](items []T) []T { return append([]T{}, items...) }

// complain writes one line, whatever a file name or ffmpeg put into the text.
func complain(w io.Writer, text string) {
	fmt.Fprintln(w, "headroom: "+printable(text))
}

// printable spells out control characters, so that a name cannot break a line or drive the terminal, and bytes that are not UTF-8.
// It masks the secrets in URLs.
func printable(text string) string {
	var out strings.Builder
	for text = redact.URLs(text); text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsControl(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

func printNotes(w io.Writer, notes []string) {
	for _, note := range notes {
		paragraph(w, "note: ", note)
	}
}

// pageWidth is where drawings and prose wrap.
const pageWidth = 100

// paragraph prints prose after a label, with its later lines below its first.
func paragraph(w io.Writer, label, prose string) {
	margin := text.StringWidth(label)
	lines := wrap(strings.Fields(printable(prose)), " ", pageWidth-margin)
	fmt.Fprintln(w, label+strings.Join(lines, "\n"+strings.Repeat(" ", margin)))
}

// wrap never breaks a word, so that a path or a CPU list can be copied.
func wrap(words []string, gap string, width int) []string {
	var lines []string
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && text.StringWidth(lines[last]+gap+word) <= width {
			lines[last] += gap + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// grid is the one style of table: indented, with no rules, and with its numbers set right.
type grid struct{ table.Writer }

func newTable(header ...any) grid {
	t := table.NewWriter()
	if len(header) > 0 {
		t.AppendHeader(header)
	}
	style := t.Style()
	style.Options, style.Format.Header = table.OptionsNoBordersAndSeparators, 0
	style.Box.PaddingLeft, style.Box.PaddingRight = "  ", ""
	t.SuppressTrailingSpaces()
	return grid{t}
}

// figures is a table whose columns from..to, counted from 1, are set right although they hold text.
func figures(from, to int, header ...any) grid {
	t := newTable(header...)
	var columns []table.ColumnConfig
	for number := from; number <= to; number++ {
		columns = append(columns, table.ColumnConfig{Number: number, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	t.SetColumnConfigs(columns)
	return t
}

// folded is a cell that may take several lines, such as a command or a cause.
type folded string

// add appends a row, with its text made printable.
func (g grid) add(cells ...any) {
	const foldAt = 56
	for i, cell := range cells {
		switch cell := cell.(type) {
		case string:
			cells[i] = printable(cell)
		case folded:
			cells[i] = strings.Join(wrap(strings.Fields(printable(string(cell))), " ", foldAt), "\n")
		}
	}
	g.AppendRow(cells)
}

// mapped gives what a function makes of each item.
func mapped[T, U any](items []T, f func(T) U) []U {
	made := make([]U, len(items))
	for i, item := range items {
		made[i] = f(item)
	}
	return made
}
