package setting

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"headroom/internal/cli/opt"
	"headroom/internal/encode/recipefile"
	"headroom/internal/video/codec"
	"headroom/internal/video/recipe"
	"headroom/internal/video/recipe/schema"
)

// parsers read each kind of value. A field that names no kind has that of its type.
var parsers = map[string]func(string) (any, error){
	"string": asText, "word": asText, "object": asText, "preset": asText, "fps": asText,
	"words":   func(text string) (any, error) { return []string{text}, nil }, // the recipe splits it
	"bool":    untyped(strconv.ParseBool),
	"int":     untyped(opt.ParseWhole),
	"effort":  untyped(parseEffort),
	"crf":     untyped(recipe.ParseCRF),
	"bitrate": untyped(recipe.ParseBitrate),
	"size":    untyped(recipe.ParseSize),
	"length":  untyped(recipe.ParseLength),
	"time":    untyped(recipe.ParseTime),
	"end":     untyped(recipe.ParseEnd),
	"paths":   func(text string) (any, error) { return []string{text}, nil },
	"float64": untyped(parseNumber),
	"ladder":  untyped(recipe.ParseLadder),
	"quality": untyped(codec.ParseQuality),
}

func asText(text string) (any, error) { return text, nil }

func untyped[T any](parse func(string) (T, error)) func(string) (any, error) {
	return func(text string) (any, error) { return parse(text) }
}

func parseEffort(text string) (int, error) {
	effort, err := opt.ParseWhole(text)
	if err != nil || effort < 1 || effort > codec.MostEffort {
		return 0, fmt.Errorf("give a whole number from 1 (fastest) to %d (smallest)", codec.MostEffort)
	}
	return effort, nil
}

func parseNumber(text string) (float64, error) {
	number, ok := recipe.ParseDecimal(text)
	if !ok {
		return 0, errors.New("give a number")
	}
	return number, nil
}

// kindOf is a setting's key in parsers.
func kindOf(s schema.Setting) string {
	t := s.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return cmp.Or(s.Kind, t.Kind().String())
}

// value is the flag of one field of a recipe.
type value struct {
	options *Recipe
	field   schema.Setting
}

// Type is what pflag would call it.
func (v value) Type() string {
	if kind := v.field.Type.Kind(); kind == reflect.String || kind == reflect.Bool {
		return kind.String()
	}
	return "func"
}

func (v value) String() string {
	field, err := reflect.ValueOf(v.options.recipe).Elem().FieldByIndexErr(v.field.Index)
	if err != nil || v.Type() == "func" {
		return ""
	}
	return fmt.Sprint(field)
}

func (v value) Set(text string) error {
	field := reflect.ValueOf(v.options.recipe)
	for _, i := range v.field.Index {
		field = filled(field).Field(i)
	}
	if v.field.Kind == "ladder" && recipefile.Named(text) {
		v.options.file = &text
		return nil
	}
	parsed, err := parsers[kindOf(v.field)](text)
	if err != nil {
		return err
	}
	if paths, more := parsed.([]string); more && v.field.Kind == "paths" { // the flag is given once for each
		parsed = slices.Concat(field.Interface().([]string), paths)
	}
	if reflect.TypeOf(parsed) != field.Type() {
		field = filled(field)
	}
	field.Set(reflect.ValueOf(parsed).Convert(field.Type()))
	return nil
}

// filled follows a pointer, and first gives a nil one something to point at.
func filled(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
	}
	return reflect.Indirect(v)
}
