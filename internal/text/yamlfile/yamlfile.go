// Package yamlfile reads the YAML and JSON that people write: studies, manifests, recipes and encoders.
// It is given the bytes, in UTF-8 or UTF-16, and each error names its line.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"headroom/internal/text/spelling"
)

// Error is a fault in a file. Line is 0 where it lies in no one place.
type Error struct {
	Line int
	Text string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Text
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Text)
}

// Fault is an Error at a node.
func Fault(n *yaml.Node, format string, args ...any) error {
	return &Error{n.Line, fmt.Sprintf(format, args...)}
}

// Unknown is the error for a key, or another kind of word, that is not among the known ones.
func Unknown(n *yaml.Node, kind string, known ...string) error {
	return Fault(n, "unknown %s %q; %s", kind, n.Value, spelling.Hint(n.Value, known))
}

// Documents gives the top node of each.
func Documents(data []byte) (roots []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(respellEscapes(data))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil && strings.Contains(err.Error(), "UTF-") {
			return nil, placed(err, "this is not UTF-8 (%s); save it as that")
		} else if err != nil && bareStar.Match(data) {
			return nil, placed(err, "this is not YAML (%s); quote a pattern that starts with a star, as in \"*.avi\"")
		} else if before, _, found := bytes.Cut(data, []byte("\u00a0")); err != nil && found {
			line := 1 + bytes.Count(before, []byte("\n"))
			return nil, placed(err, "this is not YAML (%s); line "+strconv.Itoa(line)+" has a no-break space, where a plain one may be meant")
		} else if err != nil {
			return nil, placed(err, "this is not YAML (%s); indent with spaces, and quote text that holds a colon or a brace")
		}
		if err := checkKeys(&document); err != nil {
			return nil, err
		}
		// Only decoding refuses aliases without end.
		if err := document.Decode(new(any)); err != nil {
			return nil, placed(err, "%s")
		}
		roots = append(roots, document.Content[0])
	}
}

// checkKeys refuses the first key that is there twice. The library would word an error for each pair of them, which a few kilobytes make gigabytes of.
func checkKeys(n *yaml.Node) error {
	type key struct {
		kind yaml.Kind
		text string
	}
	lines := map[key]int{}
	for i, child := range n.Content {
		if k := (key{child.Kind, child.Value}); n.Kind == yaml.MappingNode && i%2 == 0 {
			if line, twice := lines[k]; twice {
				return Fault(child, "mapping key %q already defined at line %d", child.Value, line)
			}
			lines[k] = child.Line
		}
		if err := checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}

// bareStar finds a value that is meant as a pattern, and that YAML takes for an alias.
var bareStar = regexp.MustCompile(`(?m)^[^#"'\n]*(?:[:,-] +|\[ *)\*[.*/]`)

// escape is one in a JSON string. It takes in both halves of a character beyond U+FFFF.
var escape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// respellEscapes rewrites the two escapes of JSON that the YAML library lacks: a pair of surrogates, and a slash.
func respellEscapes(data []byte) []byte {
	if !bytes.ContainsRune(data, '\\') || !json.Valid(data) {
		return data
	}
	return escape.ReplaceAllFunc(data, func(found []byte) []byte {
		var text string
		if len(found) < len(`\ud800\udc00`) && found[1] != '/' || json.Unmarshal(fmt.Appendf(nil, `"%s"`, found), &text) != nil {
			return found
		}
		return []byte(text)
	})
}

// Only gives the top node of the one document that holds anything, or nil if none does.
func Only(data []byte) (*yaml.Node, error) {
	roots, err := Documents(data)
	switch roots = slices.DeleteFunc(roots, Empty); len(roots) {
	case 0:
		return nil, err
	case 1:
		return roots[0], nil
	}
	return nil, Fault(roots[1], "a second document starts here; take out the --- above it, or give it a file of its own")
}

var libraryError = regexp.MustCompile(`^(?:yaml: )?(?:unmarshal errors:\s+)?(?:line (\d+): )?(.*)`)

func placed(err error, format string) error {
	match := libraryError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	return &Error{line, fmt.Sprintf(format, match[2])}
}

// Empty reports whether a document or a value holds nothing.
func Empty(n *yaml.Node) bool { return Resolved(n).Tag == "!!null" }

// Resolved is the node that an alias stands for, or any other itself.
func Resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Entries gives a mapping's keys and values: its own, and then those others that it merges in with <<.
func Entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for _, pair := range pairs(Resolved(n)) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// Entry is the value of a mapping's key, or an empty node.
func Entry(n *yaml.Node, name string) *yaml.Node {
	for key, value := range Entries(n) {
		if key.Value == name {
			return value
		}
	}
	return new(yaml.Node)
}

func pairs(n *yaml.Node) (all [][2]*yaml.Node) {
	var merged []*yaml.Node
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if key, value := n.Content[i], Resolved(n.Content[i+1]); key.Tag == "!!merge" {
			merged = append(merged, Items(value)...)
		} else {
			all = append(all, [2]*yaml.Node{key, value})
		}
	}
	for _, mapping := range merged {
		for _, pair := range pairs(mapping) {
			if !slices.ContainsFunc(all, func(had [2]*yaml.Node) bool { return had[0].Value == pair[0].Value }) {
				all = append(all, pair)
			}
		}
	}
	return all
}

// Items are those of a list. Any other value counts as a list of one.
func Items(n *yaml.Node) []*yaml.Node {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = Resolved(item)
	}
	return items
}
