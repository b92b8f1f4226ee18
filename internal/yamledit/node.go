package yamledit

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

func entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

// Entry is the value of a key in a mapping. A key that is missing is added, with a zero node.
func Entry(mapping *yaml.Node, name string) *yaml.Node {
	_, value := entry(mapping, name)
	if value == nil {
		value = &yaml.Node{}
		mapping.Content = append(mapping.Content, Node(name), value)
	}
	return value
}

// Node is the YAML of strings, numbers, and lists, maps or structs of them.
func Node(value any) *yaml.Node {
	var node yaml.Node
	if err := node.Encode(value); err != nil {
		panic(err)
	}
	return &node
}

// Set gives a node a new value. A mapping keeps the keys that the new one lacks, and all keep their comments.
func Set(node, to *yaml.Node) {
	switch {
	case node.Kind == yaml.MappingNode && to.Kind == yaml.MappingNode:
		for i := 0; i+1 < len(to.Content); i += 2 {
			Set(Entry(node, to.Content[i].Value), to.Content[i+1])
		}
	case node.Kind == yaml.SequenceNode && to.Kind == yaml.SequenceNode:
		for i, item := range to.Content {
			if i == len(node.Content) {
				node.Content = append(node.Content, &yaml.Node{})
			}
			Set(node.Content[i], item)
		}
		Drop(node, func(item *yaml.Node) bool { return slices.Index(node.Content, item) >= len(to.Content) })
	default:
		if node.Kind != yaml.ScalarNode || node.ShortTag() != "!!str" || to.ShortTag() != "!!str" || node.Style == 0 {
			node.Style = to.Style
		}
		node.Kind, node.Tag, node.Value, node.Content = to.Kind, to.Tag, to.Value, to.Content
		if len(node.Content) > 0 && node.LineComment != "" {
			// The library drops a comment from the first line of a block.
			node.Content[0].HeadComment, node.LineComment = node.LineComment, ""
		}
	}
}

// Drop removes items from a list, though never the last one left. Their comments go to the item before.
func Drop(list *yaml.Node, unwanted func(item *yaml.Node) bool) {
	var kept []*yaml.Node
	for _, item := range list.Content {
		if len(kept) == 0 || !unwanted(item) {
			kept = append(kept, item)
			continue
		}
		heir := kept[len(kept)-1]
		for _, comment := range comments(item) {
			if heir.HeadComment != "" {
				heir.HeadComment += "\n"
			}
			heir.HeadComment += comment
		}
	}
	list.Content = kept
}

func comments(node *yaml.Node) []string {
	all := []string{node.HeadComment, node.LineComment}
	for _, child := range node.Content {
		all = append(all, comments(child)...)
	}
	return slices.DeleteFunc(append(all, node.FootComment), func(comment string) bool { return comment == "" })
}
