package study

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"headroom/internal/text/yamlfile"
)

// path starts from the study's file, or in an override from the working directory. A URL stays as it is.
func (f File) path(n *yaml.Node) (string, error) {
	name, err := text(n)
	if err != nil || strings.Contains(name, "://") {
		return name, err
	} else if n.Line > 0 && !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(f.Path), name)
	}
	return filepath.Abs(name)
}

func (f File) paths(n *yaml.Node) ([]string, error) { return listOf(n, f.path) }

func command(placeholders ...string) func(*yaml.Node) ([]string, error) {
	return func(n *yaml.Node) ([]string, error) {
		list, err := splitCommand(n)
		if err != nil {
			return nil, err
		}
		for _, found := range placeholder.FindAllStringSubmatch(strings.Join(list, " "), -1) {
			// ${name} is a shell's, and %{name} a filter's.
			if name := found[2]; found[1] == "" && !slices.Contains(placeholders, name) {
				_, err := choose(&yaml.Node{Value: name, Line: n.Line}, "placeholder", placeholders)
				return nil, cmp.Or(err, yamlfile.Fault(n, "write {%s} in lower case", name))
			}
		}
		return list, nil
	}
}

var placeholder = regexp.MustCompile(`([$%]?)\{([A-Za-z]+)\}`)

func (f File) encode(n *yaml.Node) (*Encode, error) {
	e := &Encode{Generate: Clip{720, 10 * time.Second}, Container: "mp4", Jobs: 1}
	err := keys{
		"flags": into(&e.Flags, f.flags), "command": into(&e.Command, command("input", "output", "threads", "cpus")),
		"sources": into(&e.Sources, f.paths), "container": into(&e.Container, text), "jobs": into(&e.Jobs, between(1, 10_000)),
		"frames":   into(&e.Frames, between(1, 1<<30)),
		"generate": keys{"height": into(&e.Generate.Height, between(144, 1080)), "length": into(&e.Generate.Length, atLeast(time.Second))}.read,
	}.read(n)
	switch e.Container = strings.ToLower(strings.TrimPrefix(e.Container, ".")); {
	case err != nil:
		return nil, err
	case (e.Flags == nil) == (e.Command == nil):
		return nil, errors.New("give it either flags of headroom encode, or a command")
	case e.Generate.Height%18 != 0 || e.Generate.Length%time.Second != 0:
		return nil, errors.New("a generated clip is 16:9 and lasts whole seconds; give a height such as 180, 360, 720 or 1080")
	case e.Command != nil && !strings.Contains(fmt.Sprint(e.Command), "{input}"):
		return nil, errors.New("its command needs {input}, whose frames are counted")
	case !regexp.MustCompile(`^[a-z0-9]+$`).MatchString(e.Container):
		return nil, errors.New("its container is the outputs' extension, such as mkv or hevc")
	}
	return e, nil
}

func (f File) flags(n *yaml.Node) ([]string, error) {
	flags, known := []string{}, keys{}
	for _, name := range f.EncodeFlags {
		known[name] = func(n *yaml.Node) error {
			value, err := text(n)
			flags = append(flags, "--"+name+"="+value)
			return err
		}
	}
	if err := known.read(n); err != nil {
		return nil, err
	}
	return flags, f.CheckFlags(flags)
}

func (f File) service(n *yaml.Node) (*Service, error) {
	v := new(Service)
	err := keys{
		"url": into(&v.URL, text), "command": into(&v.Command, command("port", "host", "dir", "threads", "cpus")), "files": into(&v.Files, stringMap),
		"image": into(&v.Image, text), "chart": into(&v.Chart, f.path), "values": into(&v.Values, chartValues), "selector": into(&v.Selector, selector),
	}.read(n)
	if v.Command != nil {
		v.URL = cmp.Or(v.URL, "http://{host}:{port}/")
	}
	address, invalid := url.Parse(Expand(v.URL, map[string]string{"host": "localhost", "port": "80"}))
	switch {
	case err != nil:
		return nil, err
	case v.Command != nil && v.Chart != "":
		return nil, errors.New("give it either a command or a chart")
	case invalid != nil || address.Host == "" || address.Scheme != "http":
		return nil, errors.New("give it a url that starts with http://; the load generators are run without TLS")
	case address.User != nil:
		return nil, errors.New("the load generators send no password; take it out of the url")
	case v.Command == nil && (v.Files != nil || strings.Contains(v.URL, "{port}")):
		return nil, errors.New("files and {port} go with a command")
	case v.Chart == "" && (v.Values != nil || v.Selector != nil):
		return nil, errors.New("values and a selector go with a chart")
	case (v.Command != nil || v.Chart != "") != strings.Contains(v.URL, "{host}"):
		return nil, errors.New("the url of a command or a chart has {host} for its address, and no other url does")
	}
	for name := range v.Files {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("the file %q would lie outside {dir}; give a plain name", name)
		}
	}
	return v, nil
}

// Expand fills in placeholders, in one pass, so that a value which looks like one stays as it is.
func Expand(text string, values map[string]string) string {
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		if value, known := values[strings.Trim(found, "{}")]; known {
			return value
		}
		return found
	})
}

// ExpandCommand leaves out an argument whose placeholder has an empty value, with the option before it.
func ExpandCommand(command []string, values map[string]string) []string {
	var words []string
	for i, word := range command {
		empty := slices.ContainsFunc(placeholder.FindAllStringSubmatch(word, -1), func(found []string) bool {
			value, known := values[found[2]]
			return known && value == "" && found[1] == ""
		})
		switch {
		case !empty || i == 0:
			words = append(words, Expand(word, values))
		case !strings.HasPrefix(word, "-") && len(words) > 1 && strings.HasPrefix(command[i-1], "-") && !strings.Contains(command[i-1], "{"):
			words = words[:len(words)-1]
		}
	}
	return words
}

// Placeholders are those that come from the factors.
func (s Setting) Placeholders() map[string]string {
	number := func(v any) string {
		if text := fmt.Sprint(v); text != "0" {
			return text
		}
		return ""
	}
	return map[string]string{"threads": number(s.ThreadCount()), "cpus": number(s.CPUs), "memory": number(s.Memory)}
}
