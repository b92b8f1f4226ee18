//go:build linux

package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
)

const (
	pagesDir = "docs/reference"
	// generatedMark tells these pages from the hand-written ones beside them.
	generatedMark = "`make generate` writes this page from"
)

// pages gives the text of each generated file in pagesDir.
func pages(s surface) map[string]string {
	return map[string]string{
		"commands.md":  commandsPage(s),
		"codes.md":     codesPage(),
		"json.md":      jsonPage(s),
		"resources.md": resourcesPage(s.resources),
		"values.md":    valuesPage(s.charts),
		"metrics.md":   metricsPage(s.exporters),
	}
}

func commandsPage(s surface) string {
	p := newPage("Commands", "the program's own help")
	var index []string
	var statuses [][]string
	for _, c := range s.commands[1:] {
		index = append(index, link(c.CommandPath()))
	}
	for _, status := range s.statuses {
		statuses = append(statuses, []string{strconv.Itoa(status.Code), prose(status.Meaning)})
	}
	p.block("The commands are " + strings.Join(index, ", ") + ".")
	p.table([]string{"Exit status", "Meaning"}, statuses)
	for _, c := range s.commands[1:] {
		p.block("## " + c.CommandPath())
		p.block("    " + c.synopsis())
		p.block(markup.Replace(c.description()))
		if c.Example != "" {
			p.block(strings.ReplaceAll("  "+c.Example, "\n  ", "\n    ")) // the help indents it by two
		}
		var rows [][]string
		for _, o := range c.shown() {
			rows = append(rows, []string{code(strings.TrimSpace(o.spellings() + " " + strings.ToUpper(o.argument))), prose(o.help)})
		}
		p.tableOnce(c.CommandPath(), []string{"Flag", "Meaning"}, rows)
	}
	return p.String()
}

func jsonPage(s surface) string {
	p := newPage("JSON", "the types that the commands print")
	p.block("With `--json`, a command prints one document on standard output. A field with `?` is left out where it does not apply.\n" +
		"`[]` stands for a list's items, and `*` for any key. A command that ends with no result prints this:")
	p.document("JSON", s.failure)
	for _, c := range s.commands {
		if len(c.document) > 0 {
			p.block("## " + c.CommandPath())
			p.document(c.CommandPath(), c.document)
		}
	}
	p.block("## --progress json")
	p.block("`headroom encode` and `headroom jobs watch` then print a line for each event, and the document above as their last, with the `event`\n" +
		"`summary`, or `error`; an interrupted run ends with both. The other events are `progress` (once a second), `stage`, `note`, `output`, `skipped` and `failure`, which each\n" +
		"have the field of that name, and from a cluster `waiting` and `transfer`, which have a `message`.\n" +
		"The stages are `plan`, `encode`, `join`, `verify` and `publish`; a cluster's `join` includes the last two.")
	p.document("--progress json", slices.DeleteFunc(slices.Clone(s.event), func(f field) bool { // which are as in encode's document
		return strings.HasPrefix(f.path, "output.") || strings.HasPrefix(f.path, "skipped.") || strings.HasPrefix(f.path, "failure.")
	}))
	return p.String()
}

func codesPage() string {
	p := newPage("Codes", "the program's own list")
	p.block("Failures, skips and notes have a `code`: in `--json`, in `--progress json`, and in a Transcode's `status.failure` and `status.notices`.\n" +
		"Go by that, since messages may be reworded. Where a message names a setting, `field` is the first one's path, such as `recipe.video.crf`.\n" +
		"An experiment's `unrunnable` and `tune`'s `flaw` are plain text.")
	rows := map[string][][]string{}
	for _, m := range diag.Meanings {
		rows[m.Of] = append(rows[m.Of], []string{code(string(m.Code)), prose(m.Text)})
	}
	var losses []string
	for _, kind := range loss.Kinds {
		losses = append(losses, string(kind.Code()))
	}
	rows["note"] = append(rows["note"], []string{codes(losses), "The output lacks something of that [kind](losses.md) which the source has."})
	for _, section := range [][2]string{{"failure", "Failures"}, {"skip", "Skips"}, {"note", "Notes"}} {
		p.block("## " + section[1])
		p.table([]string{"Code", "Meaning"}, rows[section[0]])
	}
	return p.String()
}

func resourcesPage(resources []resource) string {
	p := newPage("Resources", "the CRDs, which it makes from the types in `api/`")
	var kinds []string
	for _, r := range resources {
		kinds = append(kinds, link(r.kind))
	}
	p.block("The kinds are " + strings.Join(kinds, ", ") + ". `kubectl explain` shows the same text.")
	for _, r := range resources {
		p.block("## " + r.kind)
		p.block(prose(r.help))
		p.table([]string{"API version", "Scope", "Names for kubectl"}, [][]string{{code(r.apiVersion), r.scope, codes(r.names)}})
		p.fields("Field", folded(r.shown()))
	}
	return p.String()
}

// shown leaves out the fields that are Kubernetes' own.
func (r resource) shown() []field {
	return slices.DeleteFunc(slices.Clone(r.fields), func(f field) bool {
		return strings.Contains(f.path, "tolerations[].") || strings.Contains(f.path, "conditions[].")
	})
}

// shown leaves out an object of which there is nothing to say.
func (c chart) shown() []field {
	return slices.DeleteFunc(slices.Clone(c.values), func(f field) bool {
		item := strings.HasSuffix(f.path, "[]") || strings.HasSuffix(f.path, "*")
		return !item && f.fallback == "" && f.help == "" && f.kind == "object" && find(c.values, f.path+".*") < 0
	})
}

func valuesPage(charts []chart) string {
	p := newPage("Chart values", "each chart's `values.yaml` and its schema")
	for _, c := range slices.Backward(charts) {
		p.block("## charts/" + c.name)
		values := folded(c.shown())
		for i := range values {
			values[i].required = false // the chart gives it
		}
		p.fields("Value", values)
	}
	return p.String()
}

func metricsPage(exporters []exporter) string {
	p := newPage("Metrics", "the programs' collectors")
	for _, e := range exporters {
		p.block("## The " + e.name)
		p.block(e.about)
		var rows [][]string
		for _, m := range e.metrics {
			rows = append(rows, []string{code(m.name), m.kind, codes(m.labels), prose(m.help)})
		}
		p.table([]string{"Metric", "Type", "Labels", "Meaning"}, rows)
	}
	return p.String()
}

// folded tells of a list's items and a map's values in the line of the list or the map.
func folded(fields []field) (lines []field) {
	for _, f := range fields {
		if strings.HasSuffix(f.path, "[]") || strings.HasSuffix(f.path, "*") {
			continue
		}
		var kinds []string
		for inner := f; ; {
			at := max(find(fields, inner.path+"[]"), find(fields, inner.path+".*"))
			if at < 0 {
				f.kind, f.choices = strings.Join(append(kinds, inner.kind), " of "), inner.choices
				break
			}
			kinds, inner = append(kinds, map[string]string{"array": "list", "object": "map"}[inner.kind]), fields[at]
		}
		lines = append(lines, f)
	}
	return lines
}

// page is Markdown.
type page struct {
	strings.Builder
	// under gives the heading that each row of tableOnce stands under.
	under map[string]string
}

func newPage(title, source string) *page {
	p := &page{under: map[string]string{}}
	fmt.Fprintf(p, "# %s\n\n%s %s. [Compatibility](compatibility.md) says what later releases keep.\n", title, generatedMark, source)
	return p
}

func (p *page) block(text string) { fmt.Fprintf(p, "\n%s\n", text) }

func (p *page) table(head []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	p.block("| " + strings.Join(head, " | ") + " |\n" + strings.Repeat("|---", len(head)) + "|")
	for _, row := range rows {
		for _, cell := range row {
			p.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		p.WriteString("|\n")
	}
}

// tableOnce is a table under a heading. For the rows that the page has already, it points to those.
func (p *page) tableOnce(heading string, head []string, rows [][]string) {
	var fresh [][]string
	repeated := map[string][]string{}
	for _, row := range rows {
		if under := p.under[fmt.Sprint(row)]; under != "" {
			name := row[0]
			if flag := longFlag.FindString(name); flag != "" {
				name = code(flag)
			}
			repeated[under] = append(repeated[under], name)
		} else {
			fresh, p.under[fmt.Sprint(row)] = append(fresh, row), heading
		}
	}
	p.table(head, fresh)
	for _, under := range slices.Sorted(maps.Keys(repeated)) {
		p.block("As for " + link(under) + ": " + strings.Join(repeated[under], ", ") + ".")
	}
}

var longFlag = regexp.MustCompile(`--[\w-]+`)

var goName = regexp.MustCompile(`^([A-Z]\w*) (?:is |are )?([a-z]\w*)`)

// withoutName is a field's help without the name that a Go comment starts with, which its row has already.
func withoutName(f field) string {
	match := goName.FindStringSubmatch(f.help)
	name := strings.ToLower(f.path[strings.LastIndex(f.path, ".")+1:])
	if match == nil || match[2] == "and" || !strings.HasSuffix(strings.ToLower(match[1]), name) {
		return f.help
	}
	return f.help[len(match[0])-len(match[2]):]
}

func (p *page) fields(what string, fields []field) {
	var rows [][]string
	for _, f := range fields {
		kind := []string{f.kind, codes(f.choices), f.bounds}
		if f.required {
			kind = append(kind, "required")
		}
		if f.fallback != "" {
			kind = append(kind, "default "+code(f.fallback))
		}
		kind = slices.DeleteFunc(kind, func(part string) bool { return part == "" })
		rows = append(rows, []string{code(f.path), strings.Join(kind, "; "), prose(withoutName(f))})
	}
	p.table([]string{what, "Type", "Meaning"}, rows)
}

// document has a row for each object.
func (p *page) document(heading string, fields []field) {
	var rows [][]string
	for _, f := range folded(fields) {
		dot := strings.LastIndex(f.path, ".")
		parent, name := cmp.Or(code(f.path[:max(0, dot)]), "the document"), f.path[dot+1:]
		if !f.required {
			name += "?"
		}
		entry := code(name) + " " + f.kind
		if at := slices.IndexFunc(rows, func(row []string) bool { return row[0] == parent }); at >= 0 {
			rows[at][1] += ", " + entry
		} else {
			rows = append(rows, []string{parent, entry})
		}
	}
	p.tableOnce(heading, []string{"In", "Fields"}, rows)
}

var markup = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`)

// prose is plain text on one line.
func prose(text string) string { return markup.Replace(strings.Join(strings.Fields(text), " ")) }

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func codes(texts []string) string { return code(strings.Join(texts, "`, `")) }

// link leads to a heading of the same page.
func link(heading string) string {
	return fmt.Sprintf("[%s](#%s)", code(heading), strings.ToLower(strings.ReplaceAll(heading, " ", "-")))
}
