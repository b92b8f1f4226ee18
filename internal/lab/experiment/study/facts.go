package study

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"headroom/internal/lab/experiment/record"
)

// Facts describe the workload. Paths are left out, so that a study may move.
func (s *Study) Facts() record.Facts {
	facts := record.Facts{}
	if e := s.Encode; s.Builtin {
		facts["workload"] = builtin
	} else if e != nil {
		facts["encode: command"], facts["encode: flags"] = strings.Join(e.Command, " "), shellquote.Join(e.Flags...)
		facts["encode: container"], facts["encode: jobs a worker"] = e.Container, fmt.Sprint(e.Jobs)
		if e.Frames > 0 {
			facts["encode: frames a source"] = fmt.Sprint(e.Frames)
		}
		var names []string
		for _, source := range e.Sources {
			names = append(names, filepath.Base(source))
		}
		if facts["encode: sources"] = strings.Join(names, ", "); len(names) == 0 {
			facts["encode: sources"] = fmt.Sprintf("generated, %dp, %s", e.Generate.Height, e.Generate.Length)
		}
	}
	if v := s.Service; v != nil {
		facts["service: url"], facts["service: command"], facts["service: image"] = v.URL, strings.Join(v.Command, " "), v.Image
		for name, text := range v.Files {
			facts["service: file "+name] = strings.Join(strings.Fields(text), " ")
		}
		if v.Chart != "" {
			facts["service: chart"], facts["service: values"] = filepath.Base(v.Chart), compact(v.Values)
		}
		l := s.Load
		facts["load: duration"], facts["load: warm-up"], facts["load: connections of the open loop"] = l.Duration.String(), l.Warmup.String(), fmt.Sprint(l.Connections)
		facts["load: CPUs"], facts["load: nodes"], facts["load: image"] = l.CPUs.String(), labelText(l.NodeSelector), l.Image
		facts["load: annotations"] = labelText(l.Annotations)
	}
	if len(s.Settings(OnCluster)) > 0 {
		if facts["cluster: image"] = s.Cluster.Image; s.Cluster.Nodes > 0 {
			facts["cluster: most nodes"] = fmt.Sprint(s.Cluster.Nodes)
		}
	}
	maps.DeleteFunc(facts, func(_, fact string) bool { return fact == "" })
	return facts
}

func compact(values map[string]any) string {
	if len(values) == 0 {
		return ""
	}
	text, _ := json.Marshal(values) // the parser has tried
	return string(text)
}

func labelText(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ",")
}
