package recipefile

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"headroom/api/v1alpha1"
	"headroom/internal/encode/job"
	"headroom/internal/text/yamlfile"
	"headroom/internal/video/codec"
	"headroom/internal/video/recipe"
)

type reader struct {
	dir   string
	flags Layer
	// plain says that the file has neither rules nor outputs, so that a fault in its settings lies in no one place.
	plain bool
	// work is the size of the stacks that have been worked out so far.
	work *int
}

// Each rule is stacked with each output, so a short file can ask for gigabytes. A layer counts as its JSON, and layerWork more.
const mostWork, layerWork = 16 << 20, 256

// layer is one mapping's settings.
type layer struct {
	apply     Layer
	container *recipe.Container
}

// stack puts a mapping's layers on some others: that of the ready recipe which it uses, and its own.
func (r reader) stack(below []layer, n *yaml.Node, s settings) (_ []layer, err error) {
	if s.Use != "" {
		if below, err = r.stackReady(below, s.Use); err != nil {
			return nil, yamlfile.Fault(entry(n, "use"), "%v", err)
		}
	}
	own := layer{apply: func(base recipe.Recipe) (recipe.Recipe, error) { return r.apply(n, s.Recipe, base) }}
	if s.Container != "" {
		if own.container, err = recipe.FindContainer(s.Container); err != nil {
			return nil, yamlfile.Fault(entry(n, "container"), "%v", err)
		}
	}
	if _, err = s.Plain(); err != nil && !r.plain {
		err = yamlfile.Fault(n, "%v", err)
	}
	return append(slices.Clone(below), own), err
}

func (r reader) stackReady(below []layer, name string) ([]layer, error) {
	ready, err := FindReady(name)
	if err != nil {
		return nil, err
	}
	var f file
	root, err := yamlfile.Only([]byte(ready.Text))
	if err == nil {
		err = yamlfile.Decoder{}.Decode(root, &f)
	}
	if err != nil {
		return nil, err
	}
	return r.stack(below, root, f.settings)
}

// apply reads a mapping into the settings below it, so that even "toneMap: false" goes over those.
func (r reader) apply(n *yaml.Node, own v1alpha1.Recipe, base recipe.Recipe) (recipe.Recipe, error) {
	over, _ := own.Plain() // stack has checked it
	if base = base.Under(over); changesCodec(base.Video, over.Video) {
		v := &base.Video
		v.Encoder, v.CRF, v.Preset, v.Tune, v.Profile, v.Params, v.FilmGrain = "", nil, "", "", "", "", 0
	}
	merged := new(v1alpha1.NewRecipe(base)).DeepCopy()
	others := func(reflect.Type, *yaml.Node, []string) error { return nil } // such as match
	if err := (yamlfile.Decoder{AnyCase: true, Unknown: others}).Decode(n, merged); err != nil {
		return base, err
	}
	return merged.Plain()
}

// changesCodec reports whether the settings below are on another encoder's scales than the one above.
func changesCodec(below, above recipe.Video) bool {
	was, _ := codec.Find(below.Codec)
	is, _ := codec.Find(above.Codec)
	return below.Codec != "" && above.Codec != "" && was != is
}

// locate takes a path as from the recipe's own directory, so that the two can move together.
func (r reader) locate(name string) string {
	if filepath.IsAbs(name) || strings.Contains(name, "://") || r.dir == "." {
		return name
	}
	return filepath.Join(r.dir, name)
}

// product works out a stack, of which so many layers are the file's own, and puts the flags on top.
func (r reader) product(layers []layer, common int) (p job.Product, err error) {
	var container *recipe.Container
	asksCopy := false
	for i, l := range layers {
		copied := p.Recipe.Video.Copies()
		if p.Recipe, err = l.apply(p.Recipe); err != nil {
			return p, err
		}
		text, _ := json.Marshal(p.Recipe) // plain data
		if *r.work += layerWork + len(text); *r.work > mostWork {
			return p, errors.New("the rules times the outputs come to too many settings; use fewer of either, or shorter lists")
		}
		container, asksCopy = cmp.Or(l.container, container), p.Recipe.Video.Copies() && (asksCopy || i >= common && !copied)
	}
	if container != nil {
		p.Container = container.Name
	}
	p.Recipe = p.Recipe.WithFiles(r.locate)
	// Flags for the encoder are for those outputs that have one.
	video := p.Recipe.Video
	if p.Recipe, err = r.flags(p.Recipe); asksCopy {
		video.Stream = p.Recipe.Video.Stream
		p.Recipe.Video = video
	}
	return p, err
}
