// Package schema reads the tags on a recipe's fields, for those who spell a recipe in another way.
// A field needs json and help. The others are for where the default does not suit:
//
//	json      the stored key, in snake_case
//	name      the key in a recipe file and a Transcode: the stored one in camelCase, or "-" for none
//	kind      the kind of value, where the type says too little; cli/setting parses each, and hack/apitypes types it
//	help      the flag's help, with the word for its value in <angle brackets>
//	flag      the flag: the name with dashes, after the prefix
//	prefix    on a section, what its flags start with
//	short     the flag's letter
//	ffmpeg    ffmpeg's names for the flag, with commas between
//	after     the flag that this one follows in the help: that of the field above
//	keyAfter  the name that this one follows in a Transcode's JSON, whose hash names it: that of the field above
package schema

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"headroom/internal/video/recipe"
)

// Field is one that users may set, or a section of such.
type Field struct {
	reflect.StructField
	// Key is its name in a recipe file and a Transcode.
	Key  string
	Kind string
}

var underscore, capital = regexp.MustCompile(`_.`), regexp.MustCompile(`[A-Z]`)

// Fields lists those of one of a recipe's structs, in a Transcode's order.
func Fields(t reflect.Type) (fields []Field) {
	for f := range t.Fields() {
		stored, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		camel := underscore.ReplaceAllStringFunc(stored, func(pair string) string { return strings.ToUpper(pair[1:]) })
		if key := cmp.Or(f.Tag.Get("name"), camel); key != "-" {
			fields = append(fields, Field{f, key, f.Tag.Get("kind")})
		}
	}
	return following("", fields, func(f Field) (string, string) { return f.Key, f.Tag.Get("keyAfter") })
}

// Setting is a field with a flag. Its Index leads to it from the Recipe.
type Setting struct {
	Field
	// Path is such as recipe.video.maxBitrate.
	Path string
	// Help has the word for the value in backquotes.
	Flag, Shorthand, Help string
	// Spellings are the flag's other names: ffmpeg's, and the key where the flag has a name of ffmpeg's.
	Spellings []string
}

// Settings lists them in the order of the help.
func Settings() []Setting {
	all := settings(reflect.TypeFor[recipe.Recipe](), nil, "recipe", "")
	return following("", all, func(s Setting) (string, string) { return s.Flag, s.Tag.Get("after") })
}

var brackets = strings.NewReplacer("<", "`", ">", "`")

func settings(section reflect.Type, index []int, path, prefix string) (all []Setting) {
	for _, f := range Fields(section) {
		f.Index = slices.Concat(index, f.Index)
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if f.Kind == "" && inner.Kind() == reflect.Struct {
			all = append(all, settings(inner, f.Index, path+"."+f.Key, f.Tag.Get("prefix"))...)
			continue
		}
		dashed := prefix + strings.ToLower(capital.ReplaceAllString(f.Key, "-$0"))
		s := Setting{
			Field: f, Path: path + "." + f.Key, Flag: cmp.Or(f.Tag.Get("flag"), dashed), Shorthand: f.Tag.Get("short"),
			Help: brackets.Replace(f.Tag.Get("help")), Spellings: strings.Fields(strings.ReplaceAll(f.Tag.Get("ffmpeg"), ",", " ")),
		}
		if !strings.HasSuffix(s.Flag, dashed) {
			s.Spellings = append(s.Spellings, dashed)
		}
		all = append(all, s)
	}
	return all
}

// following lists the items that ask to follow a name, each with those that follow it in turn.
func following[T any](name string, items []T, place func(T) (own, after string)) (listed []T) {
	for _, item := range items {
		if own, after := place(item); after == name && own != "" {
			listed = append(append(listed, item), following(own, items, place)...)
		}
	}
	return listed
}
