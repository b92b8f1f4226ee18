package job

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"headroom/internal/video/codec"
	"headroom/internal/video/recipe"
	"headroom/internal/video/rule"
)

// Product is one of the outputs that each source gets, before it has a place.
type Product struct {
	// Name is its place in the output directory. In it, Stem stands for the source's name without the extension.
	// If it is empty, the output is named as the source is.
	Name string
	// Container is the kind of file, unless its name or the job says that.
	Container string
	Recipe    recipe.Recipe
	// Encoder defines the one that the recipe names, if it names one.
	Encoder *codec.Named
}

// Stem is the part of a Product's name that differs from source to source.
const Stem = "{name}"

// Rule says what to make of the sources that it matches. One that skips them has no products.
type Rule struct {
	rule.Rule
	Products []Product
}

// Usual lists the products of a source that no rule takes.
func (s Spec) Usual() []Product {
	if len(s.Products) > 0 {
		return s.Products
	}
	return []Product{{Recipe: s.Recipe, Encoder: s.Encoder}}
}

// Recipes gives every product that the job may make, to be read or changed.
func (s *Spec) Recipes() iter.Seq[*Product] {
	return func(yield func(*Product) bool) {
		own := []Product{{Recipe: s.Recipe, Encoder: s.Encoder}}
		defer func() { s.Recipe, s.Encoder = own[0].Recipe, own[0].Encoder }()
		lists := [][]Product{own, s.Products}
		for _, r := range s.Rules {
			lists = append(lists, r.Products)
		}
		for _, products := range lists {
			for i := range products {
				if !yield(&products[i]) {
					return
				}
			}
		}
	}
}

// Cloned is s with products of its own, which can be changed without changing the caller's.
func (s Spec) Cloned() Spec {
	s.Products, s.Rules = slices.Clone(s.Products), slices.Clone(s.Rules)
	for i := range s.Rules {
		s.Rules[i].Products = slices.Clone(s.Rules[i].Products)
	}
	return s
}

// Making is the job of making one product alone, normalized.
func (s Spec) Making(p Product) (Spec, error) {
	s.Recipe, s.Encoder, s.named, s.Products, s.Rules, s.MoreOutputs = p.Recipe, p.Encoder, nil, nil, nil, nil
	s, err := s.Normalized()
	if s.Recipe.Video.Copies() && !s.CopiesMustSave {
		s.MinSaving = math.Inf(-1)
	}
	return s, err
}

// Outputs lists all that the job names, or an empty one if it names none.
func (f Files) Outputs() []string { return slices.Concat([]string{f.Output}, f.MoreOutputs) }

// Blame says which rule's settings an error is about.
func (r Rule) Blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", r.Title(), err)
}
