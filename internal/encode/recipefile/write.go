package recipefile

import (
	"encoding/json"
	"fmt"
	"slices"

	"headroom/api/v1alpha1"
	"headroom/internal/encode/job"
	"headroom/internal/video/recipe"
	"headroom/internal/video/rule"
)

// written is a file, a rule or an output, with only the keys that it needs.
type written struct {
	Name      string         `json:"name,omitempty"`
	Match     map[string]any `json:"match,omitempty"`
	Skip      bool           `json:"skip,omitempty"`
	Container string         `json:"container,omitempty"`
	v1alpha1.Recipe
	Outputs []written `json:"outputs,omitempty"`
	Rules   []written `json:"rules,omitempty"`
}

// JSON is a file that asks for the same. It has no layers: each output has all its settings, those of the flags too.
func (r Recipe) JSON() ([]byte, error) {
	var (
		f     written
		rules []rule.Rule
		kinds = map[bool]bool{}
	)
	note := func(products []job.Product) {
		for _, p := range products {
			kind, err := recipe.FindContainer(p.Container)
			kinds[err == nil && kind.Streams() || err != nil && p.Recipe.Streaming != nil] = true
		}
	}
	note(r.Products)
	for _, own := range r.Rules {
		note(own.Products)
	}
	mixed := len(kinds) > 1
	for _, own := range r.Rules {
		// A flag may take all the files of a rule, which a file could then not have.
		if len(rules) < rule.Most && rule.Check(append(slices.Clone(rules), own.Rule)) != nil {
			continue
		}
		if rules = append(rules, own.Rule); own.Name == "" {
			own.Name = fmt.Sprint("line ", own.Line)
		}
		f.Rules = append(f.Rules, written{Name: own.Name, Match: own.Keys(), Skip: own.Skip, Outputs: writeOutputs(own.Products, mixed)})
	}
	f.Outputs = writeOutputs(r.Products, mixed)
	// Settings at the top would also lie below those of the rules.
	if only := f.Outputs[0]; len(f.Outputs) == 1 && only.Name == "" && !slices.ContainsFunc(f.Rules, func(w written) bool { return !w.Skip }) {
		only.Rules = f.Rules
		f = only
	}
	return json.Marshal(f)
}

// writeOutputs shares the settings out, as intake would, if the recipe is mixed: if it makes both ladders and files.
func writeOutputs(products []job.Product, mixed bool) (all []written) {
	for _, p := range products {
		kind, err := recipe.FindContainer(p.Container)
		if err == nil && mixed && p.Recipe.Fits(kind) != nil {
			p.Recipe = p.Recipe.Beside(kind)
		}
		if err == nil && p.Name != "" {
			p.Name += "." + kind.Name
		}
		all = append(all, written{Name: p.Name, Container: p.Container, Recipe: v1alpha1.NewRecipe(p.Recipe)})
	}
	return all
}
