package recipefile

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"headroom/internal/encode/job"
	"headroom/internal/text/yamlfile"
	"headroom/internal/video/recipe"
)

type outputText struct {
	Name string `json:"name"`
	settings
}

// output is an item of a list of outputs.
type output struct {
	node   *yaml.Node
	name   string
	layers []layer
}

func (r reader) outputs(list *yaml.Node, texts []outputText) (all []output, err error) {
	for i, text := range texts {
		o := output{node: yamlfile.Items(list)[i]}
		if o.name, text.Container, err = splitName(text.Name, text.Container); err != nil {
			return nil, yamlfile.Fault(entry(o.node, "name"), "%v", err)
		}
		if o.layers, err = r.stack(nil, o.node, text.settings); err != nil {
			return nil, err
		}
		// Only the settings that outputs share are shared out between a ladder and a file.
		own, _ := text.Plain()
		if kind := o.layers[len(o.layers)-1].container; kind != nil && own.Fits(kind) != nil {
			return nil, yamlfile.Fault(o.node, "%v", own.Fits(kind))
		}
		all = append(all, o)
	}
	return all, nil
}

var extension = regexp.MustCompile(`(?i)\.[a-z][a-z0-9]{1,3}$`)

// splitName takes the container out of an output's name.
func splitName(name, container string) (stem, _ string, _ error) {
	named, unknown := recipe.FindContainer(path.Ext(name))
	asked, _ := recipe.FindContainer(container)
	_, after, _ := strings.Cut(name, job.Stem)
	switch {
	case name == "":
		return "", container, nil
	case strings.ContainsAny(strings.ReplaceAll(name, job.Stem, ""), "{}"):
		return "", "", fmt.Errorf("in the name %s, only %s may stand in braces", name, job.Stem)
	case !filepath.IsLocal(name) || path.Clean(name) != name || strings.Contains(name, `\`):
		return "", "", fmt.Errorf("%s is no file below the output directory; write it like %s-small.mp4 or web/%[2]s.mp4", name, job.Stem)
	case strings.Count(after, "/") > 1:
		return "", "", fmt.Errorf("the name %s has more than one directory after %s; write it like %[2]s/master.m3u8", name, job.Stem)
	case unknown != nil && container == "" && extension.MatchString(name):
		return "", "", unknown
	case named == nil:
		return name, container, nil
	case container != "" && asked != named:
		return "", "", fmt.Errorf("the name %s disagrees with the container %s; leave that out", name, container)
	case path.Base(name) == path.Ext(name):
		return "", "", fmt.Errorf("the name %s is only an extension; write it like %s%s", name, job.Stem, path.Ext(name))
	}
	return strings.TrimSuffix(name, path.Ext(name)), named.Name, nil
}

// products puts each output on a stack, or makes one of the stack alone. A fault lies in the output, or else at a node.
func (r reader) products(layers []layer, common int, outputs []output, at *yaml.Node) (all []job.Product, _ error) {
	if len(outputs) == 0 {
		outputs = []output{{node: at}}
	}
	for _, o := range outputs {
		p, err := r.product(slices.Concat(layers, o.layers), common)
		if err == nil && !r.plain {
			_, err = p.Recipe.Normalized()
		}
		switch {
		case err != nil && len(layers) > common && o.node != at:
			return nil, yamlfile.Fault(at, "with the output in line %d: %v", o.node.Line, err)
		case err != nil:
			return nil, yamlfile.Fault(o.node, "%v", err)
		}
		p.Name = o.name
		all = append(all, p)
	}
	return all, nil
}
