package yamlfile

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"headroom/internal/text/spelling"
)

// Decode reads a file's only document into a value by its JSON fields. A key may be in any letter case, but must be known.
func Decode(data []byte, into any) error { return Decoder{AnyCase: true}.DecodeFile(data, into) }

// Decoder reads YAML by way of JSON, as an API server would. Unlike there, 030 is thirty.
type Decoder struct {
	AnyCase bool
	// Check, if set, may refuse a value before it is read. The name is its key's.
	Check func(t reflect.Type, name string, value *yaml.Node) error
	// Unknown, if set, judges a key that a struct lacks. Otherwise that is an error.
	Unknown func(t reflect.Type, key *yaml.Node, known []string) error
}

// DecodeFile reads a file's only document.
func (d Decoder) DecodeFile(data []byte, into any) error {
	root, err := Only(data)
	if root == nil {
		return err
	}
	return d.Decode(root, into)
}

// OnlySlips is an Unknown that passes over a key, unless it is a slip away from a known one.
func OnlySlips(_ reflect.Type, key *yaml.Node, known []string) error {
	if spelling.Slip(key.Value, known) == "" {
		return nil
	}
	return Unknown(key, "key", known...)
}

// Decode gives the first error, but reads all that it can: a file's version may explain why the rest is not understood.
func (d Decoder) Decode(n *yaml.Node, into any) error {
	plain, err := d.value(n, reflect.TypeOf(into), "the file")
	if failure := convert(plain, into); failure != nil {
		return cmp.Or(err, Fault(n, "%v", failure))
	}
	return err
}

func convert(plain, into any) error {
	data, err := json.Marshal(plain)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

var (
	unmarshaler = reflect.TypeFor[json.Unmarshaler]()
	nodeKinds   = map[reflect.Kind]yaml.Kind{reflect.Struct: yaml.MappingNode, reflect.Map: yaml.MappingNode, reflect.Slice: yaml.SequenceNode}
	shapes      = map[yaml.Kind]string{yaml.ScalarNode: "one value", yaml.MappingNode: "keys and values", yaml.SequenceNode: "a list"}
)

// value gives a node as plain data, with only what suits the type.
func (d Decoder) value(n *yaml.Node, t reflect.Type, name string) (plain any, err error) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if n = Resolved(n); Empty(n) {
		return nil, nil
	} else if d.Check != nil {
		if err := d.Check(t, name, n); err != nil {
			return nil, err
		}
	}
	switch want := cmp.Or(nodeKinds[t.Kind()], yaml.ScalarNode); {
	case t.Kind() == reflect.Interface || reflect.PointerTo(t).Implements(unmarshaler):
		if decimal(n).Decode(&plain) != nil || convert(plain, reflect.New(t).Interface()) != nil {
			return nil, Fault(n, "%s cannot be %s", name, cmp.Or(n.Value, shapes[n.Kind]))
		}
		return plain, nil
	case n.Kind != want:
		return nil, Fault(n, "%s takes %s, not %s", name, shapes[want], shapes[n.Kind])
	case want == yaml.MappingNode:
		return d.mapping(n, t)
	case want == yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = d.value(n.Content[i], t.Elem(), "an item of "+name)
		}
		return items, err
	}
	return scalar(n, t, name)
}

func scalar(n *yaml.Node, t reflect.Type, name string) (any, error) {
	if t.Kind() == reflect.String {
		return n.Value, nil
	} else if t.Kind() == reflect.Int64 {
		t = reflect.TypeFor[int64]() // the library would want a time.Duration as text, and JSON has it in nanoseconds
	}
	into := reflect.New(t)
	wanted, fits := "true or false", decimal(n).Decode(into.Interface()) == nil
	switch value := into.Elem(); {
	case value.CanFloat():
		wanted, fits = "a number", fits && !math.IsNaN(value.Float()) && !math.IsInf(value.Float(), 0)
	case t.Kind() != reflect.Bool:
		wanted, fits = "a whole number", fits && exact(n, value.Convert(reflect.TypeFor[int64]()).Int())
	}
	if bare := (&yaml.Node{Kind: yaml.ScalarNode, Value: n.Value}); !fits && n.Tag == "!!str" && bare.ShortTag() != n.Tag && n.Value != "" {
		return nil, Fault(n, "%s takes %s, not the text %q; leave out the quotes", name, wanted, n.Value)
	} else if !fits {
		return nil, Fault(n, "%s takes %s, not %q", name, wanted, n.Value)
	}
	return into.Interface(), nil
}

func (d Decoder) mapping(n *yaml.Node, t reflect.Type) (_ map[string]any, first error) {
	plain, seen := map[string]any{}, map[string]*yaml.Node{}
	for key, value := range Entries(n) {
		var err error
		if name, field := d.field(t, key.Value); seen[name] != nil {
			err = Fault(key, "%s is given twice, here and as %s in line %d; keep one", key.Value, seen[name].Value, seen[name].Line)
		} else if field != nil {
			seen[name] = key
			plain[name], err = d.value(value, field, key.Value)
		} else if known := slices.Sorted(maps.Keys(fields(t))); d.Unknown != nil {
			err = d.Unknown(t, key, known)
		} else {
			err = Unknown(key, "key", known...)
		}
		first = cmp.Or(first, err)
	}
	return plain, first
}

// field gives a key as the type spells it, and the type of its value, or nil.
func (d Decoder) field(t reflect.Type, key string) (string, reflect.Type) {
	if t.Kind() == reflect.Map {
		return key, t.Elem()
	} else if field := fields(t)[key]; field != nil || !d.AnyCase {
		return key, field
	}
	for name, field := range fields(t) {
		if strings.EqualFold(name, key) {
			return name, field
		}
	}
	return key, nil
}

var knownFields sync.Map

// fields gives the type of each JSON key of a struct.
func fields(t reflect.Type) map[string]reflect.Type {
	if known, seen := knownFields.Load(t); seen {
		return known.(map[string]reflect.Type)
	}
	known := map[string]reflect.Type{}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct {
			maps.Copy(known, fields(field.Type))
		} else if name != "" && name != "-" {
			known[name] = field.Type
		}
	}
	knownFields.Store(t, known)
	return known
}
