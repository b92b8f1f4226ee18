// Package rule chooses among a recipe's rules by what is known of a file. It reads nothing itself.
//
// A rule's conditions must all hold, and the first rule whose conditions do takes the file. Those on its name, size
// and age are asked first, so that its header is read only where the answer depends on it.
package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Rule takes the files that it matches. What it then makes of them is for its caller to know.
type Rule struct {
	// Name is for people. Line is where a file has the rule, or 0 where a flag stands for it.
	Name string
	Line int
	Match
	// Skip says that its files are left alone.
	Skip bool
}

// Title is how a message names the rule.
func (r Rule) Title() string {
	switch {
	case r.Line == 0:
		return r.Name
	case r.Name == "":
		return fmt.Sprintf("the rule in line %d", r.Line)
	}
	return fmt.Sprintf("the rule %q", r.Name)
}

// Match is a rule's conditions. Of each list, one entry has to hold. The zero Match takes every file.
type Match struct {
	Paths []Glob
	// Codecs are ffprobe's names, and Languages are as recipe.BaseLanguage gives them.
	Codecs, Languages []string
	HDR, Interlaced   *bool
	Ranges            map[*Quantity]Range
}

// File is what a listing tells of one.
type File struct {
	// Library is the last name of the directory that was given, and Path leads from there, with slashes.
	Library, Path string
	// Place is its absolute path, with slashes.
	Place string
	Bytes int64
	// Age is the time since it was last written, and negative where that is not known.
	Age time.Duration
}

// Header is what the start of a file tells of its main video. A number that is not known is 0.
type Header struct {
	Codec           string
	Width, Height   int
	FrameRate       float64
	Duration        time.Duration
	HDR, Interlaced bool
	// OtherBitrate is that of its other tracks together, as far as they state it.
	OtherBitrate int64
	// Languages are those of its audio, as recipe.BaseLanguage gives them.
	Languages []string
}

// Verdict says which rule has taken a file.
type Verdict struct {
	// Index is the rule's in the list, or -1 where none matches.
	Index int
	Rule  Rule
	// Reasons are the conditions that held, or where no rule matches, the one that each has failed on.
	Reasons []string
}

// Why has the reasons in one line.
func (v Verdict) Why() string {
	if v.Index < 0 {
		return strings.Join(v.Reasons, "; ")
	}
	return cmp.Or(strings.Join(v.Reasons, ", "), "it takes every file that is left")
}

// First gives the rule that takes a file. It asks for the header at most once, and fails only if that does.
func First(rules []Rule, file File, read func() (Header, error)) (Verdict, error) {
	var header *Header
	var misses []string
	for i, r := range rules {
		found := r.byListing(file)
		if found.miss == "" && r.readsHeader() {
			if header == nil {
				h, err := read()
				if header = &h; err != nil {
					return Verdict{Index: -1}, err
				}
			}
			r.byHeader(&found, file, *header)
		}
		if found.miss == "" {
			return Verdict{i, r, found.held}, nil
		}
		misses = append(misses, r.Title()+": "+found.miss)
	}
	return Verdict{Index: -1, Reasons: misses}, nil
}

// Spares reports whether a rule skips what is no video, such as a subtitle file. Only those that go by path or age alone count.
func Spares(rules []Rule, file File) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool {
		_, bySize := r.Ranges[fileSize]
		return r.Skip && !bySize && !r.readsHeader() && len(r.Paths)+len(r.Ranges) > 0 && r.byListing(file).miss == ""
	})
}
