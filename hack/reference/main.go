//go:build linux

// Reference reads what users build on from its real definitions: commands, flags, JSON fields, resources,
// chart values and metrics. From that it writes five pages of docs/reference. With -release it also takes the snapshot that
// docs/reference/compatibility.md describes. With -manual it writes the packages' man pages and completions instead.
//
// It runs at the top of the checkout, and on Linux, the only system that has every command.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"headroom/internal/cli"
)

// surface is all that users' scripts, manifests and dashboards may name.
type surface struct {
	commands []command
	// spellings are the other names of encode's flags.
	spellings map[string]string
	statuses  []cli.Status
	// failure is the JSON of a command that has no result.
	failure []field
	// event is that of a line of --progress json.
	event     []field
	resources []resource
	charts    []chart
	exporters []exporter
}

func survey() (s surface, err error) {
	var errs [4]error
	s.spellings, s.statuses, s.failure = cli.OtherSpellings(), cli.Statuses(), documentFields(cli.ErrorDocument())
	s.event = documentFields(cli.EventDocument())
	s.commands, errs[0] = readCommands(cli.Root(), cli.Documents())
	s.resources, errs[1] = readResources("charts/headroom/crds")
	s.charts, errs[2] = readCharts("charts")
	s.exporters, errs[3] = readMetrics()
	return s, errors.Join(errs[:]...)
}

func main() {
	manual := flag.String("manual", "", "write man pages and completions into this `directory`, and nothing else")
	version := flag.String("version", "dev", "the man pages' `version`")
	date := flag.Int64("date", time.Now().Unix(), "the man pages' date, in `seconds` since 1970")
	release := flag.String("release", "", "record what the docs show as the promises of this `release`")
	flag.Parse()
	s, err := survey()
	if err == nil && *manual != "" {
		err = writeManual(*manual, s, *version, time.Unix(*date, 0).UTC())
	} else if err == nil {
		err = writeFiles(pagesDir, pages(s))
	}
	if err == nil && *release != "" {
		err = recordRelease(*release, s)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func writeFiles(dir string, texts map[string]string) error {
	err := os.MkdirAll(dir, 0o777)
	for name, text := range texts {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return err
}
