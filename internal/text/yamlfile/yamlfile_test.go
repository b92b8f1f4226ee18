package yamlfile

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"headroom/test/testenv"
)

type video struct {
	Preset  string              `json:"preset"`
	Height  int                 `json:"height"`
	CRF     *float64            `json:"crf"`
	ToneMap bool                `json:"toneMap"`
	Bitrate *intstr.IntOrString `json:"bitrate"`
}

type file struct {
	Version int     `json:"version"`
	Rungs   []video `json:"rungs"`
	Note    any     `json:"note"`
}

const tidy = "rungs:\n- preset: 5\n  height: 720\n  crf: 22.5\n  toneMap: true\n  bitrate: 3M\nversion: 2\n"

func TestAFileAsPeopleSaveIt(t *testing.T) {
	want := file{Version: 2, Rungs: []video{{"5", 720, new(22.5), true, new(intstr.FromString("3M"))}}}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tidy)
	for _, text := range []string{
		tidy, wide, "\ufeff" + strings.ReplaceAll(tidy, "\n", "\r\n"), "---\n# nothing\n---\n" + tidy + "---\n",
		strings.NewReplacer("crf", "CRF", "true", "yes", "720", "720.0").Replace(tidy),
		strings.NewReplacer("720", "0720", "22.5", "022.50", ": 2", ": 002").Replace(tidy), strings.Replace(tidy, "720", "7.2e2", 1),
		`{"version": 2, "rungs": [{"preset": "5", "height": 720, "crf": 22.5, "toneMap": true, "bitrate": "3M"}]}`,
		"version: 2\nrungs: [{height: 720, <<: [{preset: 5, height: 1}, {preset: 6, crf: 22.5, toneMap: on, bitrate: 3M}]}]",
	} {
		var got file
		if err := Decode([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestFaultsHaveTheirLine(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"height", "heihgt", `line 3: unknown key "heihgt"; did you mean "height"?`},
		{"height", "banana", `line 3: unknown key "banana"; the nearest is`},
		{"720", "720.5", `line 3: height takes a whole number, not "720.5"`},
		{"720", "720.00000000000000001", `line 3: height takes a whole number`},
		{"720", "9007199254740993.0", `line 3: height takes a whole number`},
		{"720", "99999999999999999999", `line 3: height takes a whole number`},
		{"720", "-1e30", `line 3: height takes a whole number`},
		{"720", "12:00", `line 3: height takes a whole number, not "12:00"`},
		{"720", "720\n  Height: 480", `line 4: Height is given twice, here and as height in line 3`},
		{"720", "720\n  <<: {HEIGHT: 480}", `line 4: HEIGHT is given twice`},
		{"720", `"720"`, `line 3: height takes a whole number, not the text "720"; leave out the quotes`},
		{"22.5", "22,5", `line 4: crf takes a number, not "22,5"`},
		{"3M", "4294967297", `line 6: bitrate cannot be 4294967297`},
		{"22.5", ".nan", `line 4: crf takes a number, not ".nan"`},
		{"true", "perhaps", `line 5: toneMap takes true or false`},
		{"3M", "[3M]", `line 6: bitrate cannot be a list`},
		{"- ", "  ", `line 2: rungs takes a list, not keys and values`},
	} {
		var got file
		if err := Decode([]byte(strings.Replace(tidy, c.from, c.to, 1)), &got); err == nil || !strings.HasPrefix(err.Error(), c.want) || got.Version != 2 {
			t.Errorf("with %q: version %d, and %v; want %s", c.to, got.Version, err, c.want)
		}
	}
	for text, want := range map[string]string{
		"version: 1\nversion: 2":   `line 2: mapping key "version" already defined at line 1`,
		"note:\n\ta: 1":            "line 2: this is not YAML",
		"note: &a [*a]":            "anchor 'a' value contains itself",
		"version: 1\n---\nnote: a": "line 3: a second document starts here",
		"version:\u00a01\nnote: a": "line 2: this is not YAML (mapping values are not allowed in this context); line 1 has a no-break space",
		"{} {}":                    "this is not YAML",
		"note: caf\xe9\n":          "this is not UTF-8",
		"just words":               "line 1: the file takes keys and values, not one value",
	} {
		if err := Decode([]byte(text), new(file)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestALeadingZeroChangesNoNumber(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(-99_999, 99_999).Draw(t, "number")
		typed := fmt.Sprintf("%0*d", rapid.IntRange(1, 9).Draw(t, "width"), n)
		var got video
		err := Decode(fmt.Appendf(nil, "{preset: %s, height: %[1]s, crf: %[1]s, bitrate: %[1]s}", typed), &got)
		if want := (video{typed, n, new(float64(n)), false, new(intstr.FromInt(n))}); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %+v, %v", typed, got, err)
		}
	})
}

func TestJSONsEscapes(t *testing.T) {
	var got file
	if err := Decode([]byte(`{"note": "\ud83c\udfac \\ud83c \u00e9"}`), &got); err != nil || got.Note != `🎬 \ud83c é` {
		t.Errorf("got %q, %v", got.Note, err)
	}
}

func TestAKeyThatIsThereManyTimesCostsLittle(t *testing.T) {
	const keys = 500
	text := []byte("note: {" + strings.Repeat("a,", keys) + "}")
	var err error
	if made := testing.AllocsPerRun(1, func() { _, err = Documents(text) }); err == nil || made > 20*keys {
		t.Errorf("it takes %.0f allocations, and gives %v", made, err)
	}
}
