//go:build linux

package main

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
)

// promises says what each thing is that users may name. A key has the thing's name in backquotes, what it belongs to
// before that, and any one side of it after: headroom encode `--verify` default.
type promises map[string]string

const (
	always, required = ", always there", ", required"
	accepted, ranges = "accepted", " range"
)

func key(owner, name string) string { return strings.TrimSpace(owner + " `" + name + "`") }

// promises is all that works, whether the docs show it or not.
func (s surface) promises() promises {
	p := promises{}
	for _, c := range s.commands {
		p.addCommand(c)
	}
	for spelling, flag := range s.spellings {
		p[key("headroom encode", "-"+spelling)] = "--" + flag
	}
	p.addFields("--json", s.failure, always)
	p.addFields("--progress json", s.event, always)
	for _, m := range diag.Meanings {
		p[key("code", string(m.Code))] = m.Of
	}
	for _, kind := range loss.Kinds {
		p[key("code", string(kind.Code()))] = "note"
	}
	for _, status := range s.statuses {
		p[key("exit status", strconv.Itoa(status.Code))] = status.Name
	}
	for _, r := range s.resources {
		version := r.apiVersion[strings.Index(r.apiVersion, "/")+1:]
		p[key(version, r.kind)] = r.scope + ", in " + r.apiVersion
		for _, alias := range r.names {
			p[key(version, r.kind)+" named "+alias] = accepted
		}
		p.addFields(version+" "+r.kind, r.fields, required)
	}
	for _, c := range s.charts {
		p.addFields("chart "+c.name, c.values, "") // the chart gives what its schema requires
	}
	for _, e := range s.exporters {
		for _, m := range e.metrics {
			p[key("", m.name)] = m.kind
			for _, label := range m.labels {
				p[key("", m.name)+" label "+label] = accepted
			}
		}
	}
	return p
}

func (p promises) addCommand(c command) {
	p[key("", c.CommandPath())] = "command"
	for _, o := range c.options {
		name := key(c.CommandPath(), "--"+o.name)
		if p[name] = "flag with a value"; o.argument == "" {
			p[name] = "switch"
		}
		if o.fixed != "" {
			p[name+" default"] = o.fixed
		}
		if o.shorthand != "" {
			p[key(c.CommandPath(), "-"+o.shorthand)] = "--" + o.name
		}
	}
	p.addFields(c.CommandPath(), c.document, always)
}

// addFields gives a field that is never missing a mark.
func (p promises) addFields(owner string, fields []field, mark string) {
	for _, f := range folded(fields) {
		name := key(owner, f.path)
		if p[name] = f.kind; f.required {
			p[name] += mark
		}
		for _, choice := range f.choices {
			p[name+" as "+choice] = accepted
		}
		if f.bounds != "" {
			p[name+ranges] = f.bounds
		}
		// Each release has images of its own.
		if f.fallback != "" && !strings.HasSuffix(f.path, ".tag") {
			p[name+" default"] = f.fallback
		}
	}
}

// shown is the part of a surface that the users' docs show: what the reference has, and the spellings that the prose names.
func (s surface) shown(prose string) surface {
	s.commands, s.resources, s.charts = slices.Clone(s.commands), slices.Clone(s.resources), slices.Clone(s.charts)
	for i, c := range s.commands {
		s.commands[i].options = c.shown()
	}
	for i, r := range s.resources {
		s.resources[i].fields = r.shown()
	}
	for i, c := range s.charts {
		s.charts[i].values = c.shown()
	}
	s.spellings = maps.Clone(s.spellings)
	maps.DeleteFunc(s.spellings, func(spelling, _ string) bool {
		return !regexp.MustCompile("`--?" + regexp.QuoteMeta(spelling) + "[` ]").MatchString(prose)
	})
	return s
}

// readProse joins the pages that are written by hand for users.
func readProse() (string, error) {
	var prose strings.Builder
	files, _ := filepath.Glob("docs/*/*.md")
	for _, file := range append(files, "README.md") {
		if slices.Contains([]string{"development.md", "compatibility.md"}, filepath.Base(file)) {
			continue
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		if !strings.Contains(string(text), generatedMark) {
			prose.Write(text)
		}
	}
	return prose.String(), nil
}

// keeps reports whether a program that relied on what a thing was can still rely on what it is, which is empty if it is gone.
func keeps(name, was, is string) bool {
	if strings.HasSuffix(name, ranges) {
		least, most := parseBounds(was)
		nowLeast, nowMost := parseBounds(is)
		return nowLeast <= least && most <= nowMost
	}
	return is == was || is == was+always || is+required == was
}

func parseBounds(text string) (least, most float64) {
	least, most = math.Inf(-1), math.Inf(1)
	_, _ = fmt.Sscanf(text, "%g to %g", &least, &most) // "1 or more" has only the first, and no bounds have neither
	return least, most
}

// breaks tells of each promise that is gone, or is now something else. What went with its owner is left out.
func (p promises) breaks(now promises) map[string]string {
	broken, gone := map[string]string{}, []string{}
	plain := strings.NewReplacer("`", "")
	byPlainName := func(a, b string) int { return strings.Compare(plain.Replace(a), plain.Replace(b)) }
	for _, name := range slices.SortedFunc(maps.Keys(p), byPlainName) {
		within := func(owner string) bool {
			rest, below := strings.CutPrefix(plain.Replace(name), owner)
			return below && strings.IndexAny(rest, " .[") == 0
		}
		switch is := now[name]; {
		case keeps(name, p[name], is) || slices.ContainsFunc(gone, within):
		case is == "":
			broken[name], gone = "is gone", append(gone, plain.Replace(name))
		default:
			broken[name] = fmt.Sprintf("was %s, and is %s", p[name], is)
		}
	}
	return broken
}
