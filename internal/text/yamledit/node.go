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

// Set gives a node a new value. A mapping keeps the keys that the new one lacks, unless it is in a list,
// and all keep their comments.
func Set(node, to *yaml.Node) { set(node, to, false) }

func set(node, to *yaml.Node, whole bool) {
	switch {
	case node.Kind == yaml.MappingNode && to.Kind == yaml.MappingNode:
		for i := 0; i+1 < len(to.Content); i += 2 {
			set(Entry(node, to.Content[i].Value), to.Content[i+1], whole)
		}
		if whole {
			keepKeys(node, to)
		}
	case node.Kind == yaml.SequenceNode && to.Kind == yaml.SequenceNode:
		setItems(node, to)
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

// setItems gives each new item the place, and so the comments, of the old one that starts with the same entry.
func setItems(list, to *yaml.Node) {
	old := list.Content
	list.Content = nil
	for _, item := range to.Content {
		place := &yaml.Node{}
		if at := slices.IndexFunc(old, func(was *yaml.Node) bool { return alike(was, item) }); at >= 0 {
			place = old[at]
			old = slices.Delete(old, at, at+1)
		}
		set(place, item, true)
		list.Content = append(list.Content, place)
	}
	list.Content = append(list.Content, old...)
	Drop(list, func(item *yaml.Node) bool { return slices.Contains(old, item) })
}

func alike(was, item *yaml.Node) bool {
	if item.Kind != yaml.MappingNode || len(item.Content) == 0 {
		return was.Kind == item.Kind && was.Value == item.Value
	}
	_, value := entry(was, item.Content[0].Value)
	return value != nil && value.Value == item.Content[1].Value
}

// keepKeys removes the entries that another mapping lacks. Their comments go to the first that is left.
func keepKeys(mapping, like *yaml.Node) {
	var kept, dropped []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		if key, _ := entry(like, pair[0].Value); key != nil {
			kept = append(kept, pair...)
		} else {
			dropped = append(dropped, pair...)
		}
	}
	if mapping.Content = kept; len(kept) > 0 {
		inherit(kept[0], dropped...)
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
		inherit(kept[len(kept)-1], item)
	}
	list.Content = kept
}

func inherit(heir *yaml.Node, gone ...*yaml.Node) {
	for _, comment := range comments(&yaml.Node{Content: gone}) {
		if heir.HeadComment != "" {
			heir.HeadComment += "\n"
		}
		heir.HeadComment += comment
	}
}

func comments(node *yaml.Node) []string {
	all := []string{node.HeadComment, node.LineComment}
	for _, child := range node.Content {
		all = append(all, comments(child)...)
	}
	return slices.DeleteFunc(append(all, node.FootComment), func(comment string) bool { return comment == "" })
}
