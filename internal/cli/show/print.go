// Package show prints results alike for every command: as JSON, or as prose, tables and figures.
package show

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"headroom/internal/cli/exit"
	"headroom/internal/text/redact"
)

// Printer is the --json of a command that has a result.
type Printer struct {
	AsJSON bool
	// Lines is --progress json, whose last line is the document.
	Lines bool
}

// ProgressFlag adds --progress.
func (p *Printer) ProgressFlag(cmd *cobra.Command) {
	cmd.Flags().Var((*progressFlag)(p), "progress", "`kind` of progress: auto, or json for a line of JSON an event on standard output, with --json's document last")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("progress", cobra.FixedCompletions([]string{"auto", "json"}, cobra.ShellCompDirectiveNoFileComp)))
}

type progressFlag Printer

func (*progressFlag) Type() string { return "string" }

func (p *progressFlag) String() string { return map[bool]string{true: "json", false: "auto"}[p.Lines] }

func (p *progressFlag) Set(kind string) error {
	if p.Lines = strings.EqualFold(kind, "json"); !p.Lines && !strings.EqualFold(kind, "auto") {
		return errors.New("choose auto or json")
	}
	return nil
}

// JSONFlag adds --json.
func (p *Printer) JSONFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&p.AsJSON, "json", false, "print one JSON document on standard output")
}

// Show prints the result in the form that was asked for.
func (p Printer) Show(cmd *cobra.Command, document any, draw func(io.Writer)) error {
	if p.Lines {
		return exit.Failure(JSONLine(cmd.OutOrStdout(), document))
	} else if p.AsJSON {
		return exit.Failure(JSON(cmd.OutOrStdout(), document))
	}
	draw(cmd.OutOrStdout())
	return nil
}

// jsonString matches one, with its quotes.
var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// JSON masks the secrets in URLs, wherever the document has them.
func JSON(w io.Writer, document any) error { return writeJSON(w, document, "  ") }

// JSONLine is JSON on one line.
func JSONLine(w io.Writer, document any) error { return writeJSON(w, document, "") }

func writeJSON(w io.Writer, document any, indent string) error {
	text, err := marshal(document, indent)
	if err != nil {
		return err
	}
	_, err = w.Write(jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
		var value string
		if json.Unmarshal(quoted, &value) != nil || redact.URLs(value) == value {
			return quoted
		}
		masked, _ := marshal(redact.URLs(value), "") // it is a string
		return bytes.TrimSpace(masked)
	}))
	return err
}

func marshal(document any, indent string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(document)
	return text.Bytes(), err
}

// List is a slice for a document, where none is [] and not null.
func List[T any](items []T) []T { return append([]T{}, items...) }

// Mapped gives what a function makes of each item.
func Mapped[T, U any](items []T, f func(T) U) []U {
	made := make([]U, len(items))
	for i, item := range items {
		made[i] = f(item)
	}
	return made
}

// Complain writes one line, whatever a file name or ffmpeg put into the text.
func Complain(w io.Writer, text string) {
	fmt.Fprintln(w, "headroom: "+Printable(text))
}

// Printable spells out control characters, so that a name cannot break a line or drive the terminal, and bytes that are not UTF-8.
// It masks the secrets in URLs.
func Printable(text string) string {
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

// Notes prints each as a paragraph.
func Notes(w io.Writer, notes []string) {
	for _, note := range notes {
		Paragraph(w, "note: ", note)
	}
}

// PageWidth is where drawings and prose wrap.
const PageWidth = 100

// Paragraph prints prose after a label, with its later lines below its first.
func Paragraph(w io.Writer, label, prose string) {
	margin := text.StringWidth(label)
	lines := Wrap(strings.Fields(Printable(prose)), " ", PageWidth-margin)
	fmt.Fprintln(w, label+strings.Join(lines, "\n"+strings.Repeat(" ", margin)))
}

// Wrap never breaks a word, so that a path or a CPU list can be copied.
func Wrap(words []string, gap string, width int) []string {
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
