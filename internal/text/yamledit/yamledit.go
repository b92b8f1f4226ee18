// Package yamledit changes a few top-level entries of someone's YAML or JSON file and leaves the rest alone.
//
// Encoding a whole parsed file again would lose its blank lines, its indentation and some of its quoting.
// So only the entries that changed are encoded, and put in place of their own lines.
package yamledit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"headroom/internal/text/yamlfile"
)

const bom = "\uFEFF"

// File is a file's text, and the mapping in it that is being read or changed.
type File struct {
	text   string
	hasBOM bool
	// root is nil in a file of comments or of nothing.
	root *yaml.Node
	// document is the root's place among the file's documents.
	document int
}

// Parse reads a file. Of several documents it takes the first whose kind is the one given, or else the first.
func Parse(data []byte, kind string) (*File, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	// To YAML a carriage return alone ends a line, too.
	f := &File{text: strings.NewReplacer("\r\n", "\r\n", "\r", "\n").Replace(string(text)), hasBOM: bytes.HasPrefix(data, []byte(bom))}
	roots, err := yamlfile.Documents([]byte(f.text))
	if err != nil {
		return nil, err
	}
	f.document = slices.IndexFunc(roots, func(root *yaml.Node) bool {
		_, named := entry(root, "kind")
		return named != nil && named.Value == kind
	})
	if f.document < 0 {
		f.document = slices.IndexFunc(roots, func(root *yaml.Node) bool { return root.Tag != "!!null" })
	}
	if f.document < 0 {
		return f, nil
	}
	if f.root = roots[f.document]; f.root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: it holds no settings of the form name: value", f.root.Line)
	}
	return f, nil
}

// Decode reads the mapping into a value, over what that holds already.
func (f *File) Decode(into any) error {
	if f.root == nil {
		return nil
	}
	return plain(f.root.Decode(into))
}

var goType = regexp.MustCompile("cannot unmarshal !!(\\w+)(?: `.*`)? into .*")

// plain makes one line of the library's error, without Go's type names.
func plain(err error) error {
	if wrong := new(yaml.TypeError); errors.As(err, &wrong) {
		return errors.New(goType.ReplaceAllString(wrong.Errors[0], "the value is of the wrong kind for this setting"))
	} else if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return nil
}

// A Change is made to the value of one top-level key. For a new key, that value starts as a zero node.
type Change struct {
	Key   string
	Apply func(value *yaml.Node)
}

// Edit returns the file with the changes made. It fails rather than touch anything else.
func (f *File) Edit(changes ...Change) ([]byte, error) {
	if at := strings.IndexAny(f.text, "\u0085\u2028\u2029"); at >= 0 {
		return nil, fmt.Errorf("line %d has an invisible Unicode line break", strings.Count(f.text[:at], "\n")+1)
	}
	edited := *f
	for _, change := range changes {
		if err := edited.edit(change); err != nil {
			return nil, fmt.Errorf("%s cannot be changed in place (%w)", change.Key, err)
		}
	}
	if f.hasBOM {
		return []byte(bom + edited.text), nil
	}
	return []byte(edited.text), nil
}

func (f *File) edit(change Change) error {
	before, after := map[string]any{}, map[string]any{}
	if err := f.Decode(&before); err != nil {
		return err
	}
	lines := slices.Collect(strings.Lines(f.text))
	from, to := f.span(lines, change.Key)
	old := strings.ReplaceAll(strings.Join(lines[from:to], ""), "\r\n", "\n")
	var part yaml.Node
	if err := yaml.Unmarshal([]byte(old), &part); err != nil {
		return errors.New("it refers to another part of the file")
	} else if part.IsZero() {
		part = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	if part.Content[0].Kind != yaml.MappingNode {
		return errors.New("its layout is too unusual")
	}
	change.Apply(Entry(part.Content[0], change.Key))
	if err := part.Decode(&after); err != nil {
		return plain(err)
	}
	if reflect.DeepEqual(before[change.Key], after[change.Key]) {
		return nil
	}
	fresh, err := f.encode(&part, old)
	if err != nil {
		return err
	}
	head := strings.Join(lines[:from], "")
	if head != "" && !strings.HasSuffix(head, "\n") {
		fresh = "\n" + fresh
	}
	if strings.Contains(f.text, "\r\n") {
		fresh = strings.ReplaceAll(fresh, "\n", "\r\n")
	}
	before[change.Key] = after[change.Key]
	return f.adopt(head+fresh+strings.Join(lines[to:], ""), before)
}

// adopt takes a new text, provided that it reads as intended.
func (f *File) adopt(text string, intended map[string]any) error {
	roots, err := yamlfile.Documents([]byte(text))
	if f.root == nil {
		f.document = len(roots) - 1
	}
	got := map[string]any{}
	if err != nil || f.document < 0 || f.document >= len(roots) || roots[f.document].Decode(&got) != nil || fmt.Sprint(got) != fmt.Sprint(intended) {
		return errors.New("other settings would change with it")
	}
	f.text, f.root = text, roots[f.document]
	return nil
}

var (
	marker  = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	filler  = regexp.MustCompile(`^\s*(#.*)?\s*$`)
	nesting = regexp.MustCompile(`(?m)^( +)[^ #\n]`)
	flush   = regexp.MustCompile(`(?m)^- `)
)

// span is the lines that hold a key's entry, or the empty range where a new one goes.
// A file in braces, as JSON is, has one span for all its keys.
func (f *File) span(lines []string, name string) (from, to int) {
	if f.root == nil {
		return len(lines), len(lines)
	}
	from = min(f.root.Line-1, len(lines)-1)
	to = len(lines)
	if end := slices.IndexFunc(lines[from+1:], marker.MatchString); end >= 0 {
		to = from + 1 + end
	}
	key, _ := entry(f.root, name)
	flow := f.root.Style&yaml.FlowStyle != 0
	if key != nil && !flow {
		from = min(key.Line-1, to)
		if next := slices.Index(f.root.Content, key) + 2; next < len(f.root.Content) {
			to = min(f.root.Content[next].Line-1, to)
		}
	}
	if key == nil && !flow {
		// Comments at the end may explain what is above them, and blank lines there explain nothing.
		for to > from && strings.TrimSpace(lines[to-1]) == "" {
			to--
		}
		return to, to
	}
	for to > from && filler.MatchString(lines[to-1]) {
		to--
	}
	return from, to
}

// encode writes a part of the file as its old text was written, or else as the rest of the file is.
func (f *File) encode(part *yaml.Node, old string) (string, error) {
	margin := ""
	if f.root != nil && f.root.Style&yaml.FlowStyle == 0 {
		margin = strings.Repeat(" ", f.root.Content[0].Column-1)
	}
	model := f.text
	if strings.Count(old, "\n") > 1 {
		model = old
	}
	indent := 2
	if found := nesting.FindStringSubmatch(model); found != nil && !flush.MatchString(model) {
		indent = min(max(2, len(found[1])-len(margin)), 8)
	}
	var out bytes.Buffer
	if json.Valid([]byte(old)) {
		err := json.Indent(&out, appendJSON(nil, part.Content[0]), "", strings.Repeat(" ", indent))
		return out.String() + "\n", err
	}
	encoder := yaml.NewEncoder(&out)
	if encoder.SetIndent(indent); flush.MatchString(model) {
		encoder.CompactSeqIndent()
	}
	if err := errors.Join(encoder.Encode(part), encoder.Close()); err != nil {
		return "", plain(err)
	}
	var text strings.Builder
	for line := range strings.Lines(out.String()) {
		text.WriteString(margin + line)
	}
	return text.String(), nil
}

// appendJSON keeps the order of keys, which decoding into a map would lose.
func appendJSON(out []byte, node *yaml.Node) []byte {
	if node.Kind == yaml.ScalarNode {
		if node.ShortTag() != "!!str" {
			return append(out, node.Value...)
		}
		quoted, _ := json.Marshal(node.Value)
		return append(out, quoted...)
	}
	brackets, separators := "[]", ",,"
	if node.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out = append(out, brackets[0])
	for i, child := range node.Content {
		if i > 0 {
			out = append(out, separators[i%2])
		}
		out = appendJSON(out, child)
	}
	return append(out, brackets[1])
}
