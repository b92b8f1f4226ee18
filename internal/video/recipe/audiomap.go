package recipe

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// AudioMap says which of a source's channels make each audio rendition of a stream, as in
// 1+2:eng,3+4+5+6+7+8:eng. A part is a stream's number, or one channel of it, as in 1.0.
type AudioMap string

// Group is one rendition of an AudioMap.
type Group struct {
	Parts    []Part
	Language string
}

// Part is one channel of a stream, or all of them.
type Part struct {
	Stream  int `json:"stream"`
	Channel int `json:"channel"`
}

// AllChannels is the Channel of a whole stream.
const AllChannels = -1

var partText = regexp.MustCompile(`^(\d{1,4})(?:\.(\d{1,3}))?$`)

// Groups reads the map.
func (m AudioMap) Groups() (groups []Group, _ error) {
	for _, term := range words(string(m)) {
		parts, code, named := strings.Cut(term, ":")
		if named && BaseLanguage(code) == "" {
			return nil, fmt.Errorf("`recipe.audio.map`: %q is no language; give a code such as eng or pt-BR", code)
		}
		group := Group{Language: code}
		for text := range strings.SplitSeq(parts, "+") {
			match := partText.FindStringSubmatch(text)
			if match == nil {
				return nil, fmt.Errorf("`recipe.audio.map`: %q is no stream number; write it like 1+2:eng,3+4:fra, or 1.0+1.1 for two channels of stream 1", text)
			}
			part := Part{Channel: AllChannels}
			if part.Stream, _ = strconv.Atoi(match[1]); match[2] != "" {
				part.Channel, _ = strconv.Atoi(match[2])
			}
			group.Parts = append(group.Parts, part)
		}
		groups = append(groups, group)
	}
	return groups, nil
}

// Streams lists those that the map takes a channel of.
func (m AudioMap) Streams() (numbers []int) {
	groups, _ := m.Groups() // a recipe's has been checked
	for _, group := range groups {
		for _, part := range group.Parts {
			numbers = append(numbers, part.Stream)
		}
	}
	return numbers
}
