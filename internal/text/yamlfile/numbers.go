package yamlfile

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// padded is a whole number with a leading zero, which the library reads as octal, as YAML 1.1 does.
var padded = regexp.MustCompile(`^([-+]?)0[0_]*(\d[\d_]*)$`)

func isNumber(n *yaml.Node) bool { return n.Tag == "!!int" || n.Tag == "!!float" }

// decimal is a node without the leading zeros of its number.
func decimal(n *yaml.Node) *yaml.Node {
	if !isNumber(n) || !padded.MatchString(n.Value) {
		return n
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: padded.ReplaceAllString(n.Value, "$1$2")}
}

// Octal refuses a number to which Kubernetes and Helm give another value than it seems to have, unless it is a file's mode.
// The name is its key's.
func Octal(name string, n *yaml.Node) error {
	var theirs, typed int64
	if strings.HasSuffix(strings.ToLower(name), "mode") || n.Tag != "!!int" {
		return nil
	} else if n.Decode(&theirs) == nil && decimal(n).Decode(&typed) == nil && theirs != typed {
		return Fault(n, "%s: Kubernetes reads %s as octal, which is %d; write it without the leading zero, or put text in quotes", name, n.Value, theirs)
	}
	return nil
}

// exact reports whether a whole number is the one that a node spells. The library cuts off a fraction, and
// takes a number with a point or an exponent through a float64.
func exact(n *yaml.Node, whole int64) bool {
	if n.ShortTag() != "!!float" {
		return true
	}
	typed, ok := new(big.Rat).SetString(strings.ReplaceAll(n.Value, "_", ""))
	return ok && typed.RatString() == strconv.FormatInt(whole, 10)
}
