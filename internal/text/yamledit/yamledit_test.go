package yamledit

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestEditKeepsTheRest(t *testing.T) {
	const utf16 = "\xff\xfea\x00:\x00 \x001\x00\n\x00"
	for name, c := range map[string]struct{ text, want string }{
		"nothing":            {"", "m:\n  k: new\n"},
		"no last newline":    {"a: 1", "a: 1\nm:\n  k: new\n"},
		"comments and gaps":  {"# top\n\nm:   # why\n    k: old # so\n    j: 2\n\n# next\nz:   'q'\n", "# top\n\nm: # why\n    k: new # so\n    j: 2\n\n# next\nz:   'q'\n"},
		"already so":         {"m: {k:   new}\n", "m: {k:   new}\n"},
		"BOM and CRLF":       {bom + "a: 1\r\n", bom + "a: 1\r\nm:\r\n  k: new\r\n"},
		"CR alone":           {"a: 1\rm: {k: old}\r", "a: 1\nm: {k: new}\n"},
		"UTF-16":             {utf16, "a: 1\nm:\n  k: new\n"},
		"an indented file":   {"  a: 1\n", "  a: 1\n  m:\n    k: new\n"},
		"JSON":               {"{\n \t\"z\": 1.0, \"a\": null\n}\n", "{\n  \"z\": 1.0,\n  \"a\": null,\n  \"m\": {\n    \"k\": \"new\"\n  }\n}\n"},
		"a later document":   {"kind: Other\n---\nkind: Ours\n---\nm: 1\n", "kind: Other\n---\nkind: Ours\nm:\n  k: new\n---\nm: 1\n"},
		"an alias":           {"a: &x {k: old}\nm: *x\n", "error: refers to another part"},
		"an anchor":          {"m: &x {k: old}\na: *x\n", "error: other settings would change"},
		"a key given twice":  {"a: 1\na: 2\n", "error: line 2"},
		"a list":             {"- a\n", "error: line 1: it holds no settings"},
		"a tab for a margin": {"a:\n\tb: 1\n", "error: line 2"},
	} {
		file, err := Parse([]byte(c.text), "Ours")
		var got []byte
		if err == nil {
			got, err = file.Edit(Change{"m", func(value *yaml.Node) { Set(value, Node(map[string]string{"k": "new"})) }})
		}
		if part, fails := strings.CutPrefix(c.want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), part) || !fails && string(got) != c.want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
