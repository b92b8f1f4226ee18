package api

import (
	"maps"
	"reflect"
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"k8s.io/apimachinery/pkg/util/intstr"

	"headroom/api/v1alpha1"
	"headroom/internal/serve/resource"
	"headroom/internal/text/spelling"
	"headroom/internal/video/recipe/schema"
	"headroom/internal/video/rule"
)

// recipeReference stands for resource.Recipe in the OpenAPI, and scalar for the types that take a number or a text.
type (
	recipeReference struct{}
	scalar          struct{}
)

func (recipeReference) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Ref: schemaPrefix + "Recipe"}
}

func (scalar) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Ref: schemaPrefix + "Scalar"} }

// describeRecipe adds the keys of a recipe file to the schemas.
func describeRecipe(schemas huma.Registry) {
	schemas.RegisterTypeAlias(reflect.TypeFor[resource.Recipe](), reflect.TypeFor[recipeReference]())
	schemas.RegisterTypeAlias(reflect.TypeFor[v1alpha1.Scalar](), reflect.TypeFor[scalar]())
	schemas.RegisterTypeAlias(reflect.TypeFor[intstr.IntOrString](), reflect.TypeFor[scalar]())
	component(schemas, "Scalar", &huma.Schema{Description: "A number, or a text such as 8M or 1m30s.", OneOf: []*huma.Schema{{Type: huma.TypeNumber}, text("")}})

	settings := huma.SchemaFromType(schemas, reflect.TypeFor[v1alpha1.Recipe]()).Properties
	describeSettings(schemas, settings)
	settings["use"] = text("The name of a ready recipe to start from.")
	settings["container"] = text("The kind of file to write into a folder, such as mp4.")
	withSettings := func(name, about string, own map[string]*huma.Schema) *huma.Schema {
		maps.Copy(own, settings)
		return component(schemas, name, object(about, own))
	}
	outputs := &huma.Schema{Type: huma.TypeArray, Items: withSettings("RecipeOutput", "One of several files to make of each source.", map[string]*huma.Schema{
		"name": text("Its name below the output folder, in which {name} is the source's."),
	})}
	oneRule := withSettings("RecipeRule", "Settings for the sources that match. The first such rule counts.", map[string]*huma.Schema{
		"name":    text("What results call it."),
		"match":   describeMatch(schemas),
		"skip":    truth("Leave these sources alone."),
		"copy":    truth("Leave their video as it is coded."),
		"outputs": outputs,
	})
	rules := &huma.Schema{Type: huma.TypeArray, Items: oneRule}
	file := withSettings("RecipeFile", "The keys of a recipe file.", map[string]*huma.Schema{
		"version": {Type: huma.TypeInteger, Description: "That of the format, which may be left out."}, "outputs": outputs, "rules": rules,
	})
	// As an extension it is written out, and huma checks nothing by it. The reader of recipe files does, and words its errors better.
	component(schemas, "Recipe", &huma.Schema{Extensions: map[string]any{"oneOf": []*huma.Schema{
		file, text("The name of a ready recipe, the path of a recipe file below a root, or the text of one."),
	}}})
}

func text(about string) *huma.Schema { return &huma.Schema{Type: huma.TypeString, Description: about} }
func truth(about string) *huma.Schema {
	return &huma.Schema{Type: huma.TypeBoolean, Description: about}
}

func object(about string, keys map[string]*huma.Schema) *huma.Schema {
	s := &huma.Schema{Type: huma.TypeObject, Description: about, Properties: keys, AdditionalProperties: false}
	s.PrecomputeMessages()
	return s
}

func describeMatch(schemas huma.Registry) *huma.Schema {
	value := scalar{}.Schema(schemas)
	bounds := component(schemas, "RecipeBounds", object("", map[string]*huma.Schema{
		string(rule.Min): value, string(rule.Max): value, string(rule.Over): value, string(rule.Under): value,
	}))
	words := component(schemas, "RecipeWords", &huma.Schema{OneOf: []*huma.Schema{text(""), {Type: huma.TypeArray, Items: text("")}}})
	keys := map[string]*huma.Schema{"path": words, "codec": words, "languages": words, "hdr": truth(""), "interlaced": truth("")}
	for _, q := range rule.Quantities {
		if keys[q.Key] = bounds; q.Exact {
			keys[q.Key] = &huma.Schema{OneOf: []*huma.Schema{bounds, value}}
		}
	}
	return component(schemas, "RecipeMatch", object("What a source must be like. Every key must hold.", keys))
}

var flagName = regexp.MustCompile(`--[a-z-]+`)

// describeSettings gives each setting the help of its flag, with keys in the place of other flags.
func describeSettings(schemas huma.Registry, top map[string]*huma.Schema) {
	keys := map[string]string{"--replace": "replace"}
	for _, s := range schema.Settings() {
		keys["--"+s.Flag] = strings.TrimPrefix(s.Path, "recipe.")
	}
	for _, s := range schema.Settings() {
		section, key, nested := strings.Cut(keys["--"+s.Flag], ".")
		field := top[section]
		if nested {
			field = schemas.SchemaFromRef(field.Ref).Properties[key]
		}
		field.Description = flagName.ReplaceAllStringFunc(strings.ReplaceAll(s.Help, "`", ""), func(flag string) string {
			if key, known := keys[flag]; known {
				return key
			}
			return flag
		})
	}
}

// settingPath is the path of the setting that has a word as its flag, such as crf or audioCodec, or "".
func settingPath(word string) string {
	for _, s := range schema.Settings() {
		if spelling.Plain(s.Flag) == spelling.Plain(word) {
			return s.Path
		}
	}
	return ""
}
