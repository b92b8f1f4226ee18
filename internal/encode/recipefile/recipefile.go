// Package recipefile reads the files that say how to encode: a recipe, and a named encoder.
// Their settings are written as in a cluster's resources, and are read into those types.
//
// A recipe's settings lie in layers, each over those before it: the file's own, a rule's, an output's, and the flags.
// Reading works out every way to stack them, so that a fault in a rule shows before a file meets that rule.
package recipefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"headroom/api/v1alpha1"
	"headroom/internal/encode/job"
	"headroom/internal/text/yamlfile"
	"headroom/internal/video/recipe"
)

// Named reports whether a name is that of a file which this package might read.
func Named(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// Recipe is all that a file asks for.
type Recipe struct {
	// Products are for the sources that no rule takes. There is at least one.
	Products []job.Product
	Rules    []job.Rule
}

// Layer puts some settings over others.
type Layer func(recipe.Recipe) (recipe.Recipe, error)

// Read gives the recipe in a file, or where there is no such file the ready one of that name, with flags over its settings.
func Read(path string, flags Layer) (Recipe, error) {
	data, err := os.ReadFile(path)
	if info, _ := os.Stat(path); err != nil && !strings.ContainsAny(path, `./\`) && (errors.Is(err, fs.ErrNotExist) || info != nil && info.IsDir()) {
		ready, err := FindReady(path)
		if err != nil {
			return Recipe{}, fmt.Errorf("there is no such file, and %w", err)
		}
		data = []byte(ready.Text)
	} else if err != nil {
		return Recipe{}, fmt.Errorf("cannot read the recipe %s (%w); check the path", path, errors.Unwrap(err))
	}
	r, err := Parse(data, filepath.Dir(path), flags)
	if err != nil {
		return r, fmt.Errorf("%s: %w (see docs/guides/recipes.md)", path, err)
	}
	return r, nil
}

// settings are what the file, each rule and each output may hold.
type settings struct {
	Use       string `json:"use"`
	Container string `json:"container"`
	v1alpha1.Recipe
}

type file struct {
	Version int          `json:"version"`
	Outputs []outputText `json:"outputs"`
	Rules   []ruleText   `json:"rules"`
	settings
}

// Parse is Read for the text of a file. The files that it names are looked for from a directory.
func Parse(data []byte, dir string, flags Layer) (r Recipe, _ error) {
	var f file
	root, err := yamlfile.Only(data)
	if root != nil {
		err = yamlfile.Decoder{AnyCase: true}.Decode(root, &f)
	}
	switch {
	case f.Version > recipe.Version:
		return r, fmt.Errorf("it is of version %d, and this Headroom reads version %d", f.Version, recipe.Version)
	case err != nil:
		return r, err
	case reflect.ValueOf(f).IsZero():
		return r, errors.New("it sets nothing")
	}
	reader := reader{dir: dir, flags: flags, plain: len(f.Outputs)+len(f.Rules) == 0, work: new(int)}
	common, err := reader.stack(nil, root, f.settings)
	if err != nil {
		return r, err
	}
	usual, err := reader.outputs(entry(root, "outputs"), f.Outputs)
	if err != nil {
		return r, err
	}
	if r.Products, err = reader.products(common, len(common), usual, root); err != nil {
		return r, err
	}
	for i, text := range f.Rules {
		if r.Rules, err = reader.addRule(r.Rules, yamlfile.Items(entry(root, "rules"))[i], text, common, usual); err != nil {
			return r, err
		}
	}
	return r, nil
}

// entry is the value of a key in any letter case, or an empty node.
func entry(n *yaml.Node, name string) *yaml.Node {
	for key, value := range yamlfile.Entries(n) {
		if strings.EqualFold(key.Value, name) {
			return yamlfile.Resolved(value)
		}
	}
	return new(yaml.Node)
}
