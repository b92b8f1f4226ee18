//go:build linux

package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

const snapshotFile, changelogFile = "hack/reference/snapshot.txt", "CHANGELOG.md"

// snapshot is what the docs of a release show.
type snapshot struct {
	release string
	promises
}

const (
	separator = " = "
	header    = "# What the users' docs of release %s show; see docs/reference/compatibility.md. Checksum %.8x\n"
)

func (s snapshot) String() string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.promises)) {
		lines.WriteString(name + separator + s.promises[name] + "\n")
	}
	return fmt.Sprintf(header, s.release, sha256.Sum256([]byte(lines.String()))) + lines.String()
}

// parseSnapshot refuses one that was edited, since a line that is taken out by hand would need no upgrade step.
func parseSnapshot(text string) (snapshot, error) {
	s := snapshot{promises: promises{}}
	first, rest, _ := strings.Cut(text, "\n")
	_, _ = fmt.Sscanf(first, header, &s.release) // any fault shows below
	for line := range strings.Lines(rest) {
		name, is, _ := strings.Cut(strings.TrimSuffix(line, "\n"), separator)
		s.promises[name] = is
	}
	if s.String() != text {
		return s, fmt.Errorf("%s has been edited; restore it, and give each break its upgrade step in %s", snapshotFile, changelogFile)
	}
	return s, nil
}

var (
	entryStart = regexp.MustCompile(`(?m)^(?:[-*] |\d+\. |#)`)
	upgrade    = regexp.MustCompile(`\bUpgrade:\W*\w`)
	codeSpan   = regexp.MustCompile("`[^`]+`")
)

// upgradeSteps are the list items of a changelog that have one, above the heading of a release.
func upgradeSteps(changelog, release string) []string {
	if heading := regexp.MustCompile(`(?m)^#+ \[?` + regexp.QuoteMeta(release) + `([\]\s]|$)`).FindStringIndex(changelog); heading != nil {
		changelog = changelog[:heading[0]]
	}
	return slices.DeleteFunc(entryStart.Split(changelog, -1), func(entry string) bool { return !upgrade.MatchString(entry) })
}

// names gives what the entry for a promise has to hold: a name in backquotes, and the last word of its owner, if it has one.
func names(promise string) (name, owner string) {
	before, rest, _ := strings.Cut(promise, "`")
	name, _, _ = strings.Cut(rest, "`")
	words := strings.Fields(before)
	if len(words) > 0 {
		owner = words[len(words)-1]
	}
	return name, owner
}

func explains(entry, promise string) bool {
	name, owner := names(promise)
	whole := regexp.MustCompile("[` ]" + regexp.QuoteMeta(name) + "[` =:]")
	return strings.Contains(entry, owner) && slices.ContainsFunc(codeSpan.FindAllString(entry, -1), whole.MatchString)
}

// keptBy names each promise that is broken with no upgrade step in the changelog.
func (s snapshot) keptBy(now promises, changelog string) error {
	var unexplained strings.Builder
	steps, broken := upgradeSteps(changelog, s.release), s.breaks(now)
	for _, promise := range slices.Sorted(maps.Keys(broken)) {
		if !slices.ContainsFunc(steps, func(entry string) bool { return explains(entry, promise) }) {
			fmt.Fprintf(&unexplained, "  %s %s\n", promise, broken[promise])
		}
	}
	if unexplained.Len() == 0 {
		return nil
	}
	return fmt.Errorf("this breaks programs that follow the docs of %s:\n%sPut it back. Or, where users gain, give it a list item in %s "+
		`with its name in backquotes, the word before that, and "Upgrade:" with the step`, s.release, &unexplained, changelogFile)
}

// checkSnapshot holds what works now to the last release's docs.
func checkSnapshot(now promises) error {
	text, err := os.ReadFile(snapshotFile)
	if err != nil {
		return err
	}
	released, err := parseSnapshot(string(text))
	if err != nil {
		return err
	}
	changelog, err := os.ReadFile(changelogFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return released.keptBy(now, string(changelog))
}

// recordRelease replaces the snapshot with what the docs show now.
func recordRelease(release string, s surface) error {
	prose, err := readProse()
	if err != nil {
		return err
	} else if err := checkSnapshot(s.promises()); err != nil {
		return err
	}
	return os.WriteFile(snapshotFile, []byte(snapshot{release, s.shown(prose).promises()}.String()), 0o666)
}
