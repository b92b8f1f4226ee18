package study

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"go.yaml.in/yaml/v3"

	"headroom/internal/text/spelling"
	"headroom/internal/text/yamlfile"
	"headroom/internal/video/recipe"
)

// reader takes one value of the file into the study.
type reader func(*yaml.Node) error

// keys are those that a mapping may have.
type keys map[string]reader

func (k keys) read(n *yaml.Node) error {
	seen := map[string]bool{}
	return entries(n, func(key, value *yaml.Node) error {
		name, err := choose(key, "key", slices.Sorted(maps.Keys(k)))
		if err != nil {
			return err
		} else if seen[name] {
			return yamlfile.Fault(key, "%s is given twice; keep one", name)
		}
		seen[name] = true
		return located(key, name, k[name](value))
	})
}

// located gives a place and a name to an error that has none yet.
func located(n *yaml.Node, name string, err error) error {
	if err == nil || errors.As(err, new(*yamlfile.Error)) {
		return err
	}
	return yamlfile.Fault(n, "%s: %v", name, err)
}

func entries(n *yaml.Node, each func(key, value *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode && !yamlfile.Empty(n) {
		return errors.New("give keys and their values, indented below it")
	}
	for key, value := range yamlfile.Entries(n) {
		if err := each(key, value); err != nil {
			return err
		}
	}
	return nil
}

// choose gives the known word that a node means, or an error with the nearest.
func choose(n *yaml.Node, what string, known []string) (string, error) {
	if at := slices.IndexFunc(known, func(word string) bool { return spelling.Plain(word) == spelling.Plain(n.Value) }); at >= 0 {
		return known[at], nil
	}
	return "", yamlfile.Unknown(n, what, known...)
}

// into makes a reader of a function that parses a value.
func into[T any](target *T, parse func(*yaml.Node) (T, error)) reader {
	return func(n *yaml.Node) (err error) {
		*target, err = parse(n)
		return err
	}
}

func text(n *yaml.Node) (string, error) {
	if n.Kind == yaml.MappingNode && n.Style == yaml.FlowStyle {
		return "", errors.New("YAML takes a value that starts with { for a mapping; put it in quotes")
	} else if n.Kind != yaml.ScalarNode || n.Value == "" {
		return "", errors.New("give one value")
	}
	return n.Value, nil
}

func texts(n *yaml.Node) ([]string, error) { return listOf(n, text) }

func listOf(n *yaml.Node, parse func(*yaml.Node) (string, error)) ([]string, error) {
	var list []string
	for _, item := range yamlfile.Items(n) {
		one, err := parse(item)
		if err != nil {
			return nil, err
		}
		list = append(list, one)
	}
	return list, nil
}

func between(least, most int) func(*yaml.Node) (int, error) {
	return func(n *yaml.Node) (int, error) {
		number, err := strconv.Atoi(strings.TrimSuffix(n.Value, ".0"))
		if err != nil || number < least || number > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", n.Value, least, most)
		}
		return number, nil
	}
}

// atLeast reads a length of time, and a bare number as seconds.
func atLeast(least time.Duration) func(*yaml.Node) (time.Duration, error) {
	return func(n *yaml.Node) (time.Duration, error) {
		if length, err := time.ParseDuration(recipe.WithSeconds(plainNumber(n.Value))); err == nil && length >= least {
			return length, nil
		}
		return 0, fmt.Errorf("%q is not a length of time of at least %s, such as 10s or 2m", n.Value, least)
	}
}

// innerSpace is any but one between two digits, where 1 5 is no more 15 than 1.5.
var innerSpace = regexp.MustCompile(`(\D) +| +(\D)`)

func plainNumber(value string) string {
	return innerSpace.ReplaceAllString(innerSpace.ReplaceAllString(value, "$1$2"), "$1$2")
}

// splitCommand reads a command: a list, or a line that is split as a shell would, though no shell runs it.
func splitCommand(n *yaml.Node) ([]string, error) {
	list, err := texts(n)
	if err == nil && n.Kind == yaml.ScalarNode {
		if list, err = shellquote.Split(list[0]); err != nil {
			return nil, fmt.Errorf("%w; close the quote, or give the words as a list", err)
		}
		if at := slices.IndexFunc(list, func(word string) bool { return slices.Contains([]string{"|", "<", ">", "&&", ";", "2>&1"}, word) }); at >= 0 {
			return nil, fmt.Errorf("no shell runs it, so %s would be an argument; put the pipeline in a script, and name that", list[at])
		}
	}
	if err == nil && len(list) == 0 {
		err = errors.New("give a program and its arguments")
	}
	return list, err
}

func stringMap(n *yaml.Node) (map[string]string, error) {
	m := map[string]string{}
	return m, entries(n, func(key, value *yaml.Node) (err error) {
		m[key.Value], err = text(value)
		return err
	})
}

// chartValues are kept as JSON would have them, which is how Helm gets them.
func chartValues(n *yaml.Node) (map[string]any, error) {
	var values map[string]any
	if err := checkValues("values", n); err != nil {
		return nil, err
	} else if n.Decode(&values) != nil {
		return nil, errors.New(`give the chart's values, each key once, and "{cpus}" in quotes`)
	} else if _, err := json.Marshal(values); err != nil {
		return nil, errors.New(`a chart's keys are words, and its numbers finite; put "{cpus}" in quotes`)
	}
	return values, nil
}

var (
	// switchWord is true or false in a chart's own values.yaml, and text to this parser, which a template takes for true.
	switchWord = regexp.MustCompile(`^(y|Y|yes|Yes|YES|n|N|no|No|NO|on|On|ON|off|Off|OFF)$`)
	versionKey = regexp.MustCompile(`(?i)(tag|version)$`)
)

// checkValues refuses a value that the chart would not get as it is typed. The name is its key's.
func checkValues(name string, n *yaml.Node) error {
	for key, value := range yamlfile.Entries(n) {
		if err := checkValues(key.Value, value); err != nil {
			return err
		}
	}
	switch {
	case n.Kind == yaml.SequenceNode:
		for _, item := range yamlfile.Items(n) {
			if err := checkValues(name, item); err != nil {
				return err
			}
		}
	case n.Style == 0 && switchWord.MatchString(n.Value):
		return yamlfile.Fault(n, "%s: %s could be text or a switch; write true or false, or put it in quotes", name, n.Value)
	case n.Tag == "!!timestamp", n.Tag == "!!float" && versionKey.MatchString(name) && strings.HasSuffix(n.Value, "0"):
		return yamlfile.Fault(n, "%s: the chart would not get %s as it is typed; put it in quotes", name, n.Value)
	}
	return yamlfile.Octal(name, n)
}
