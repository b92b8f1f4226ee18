package watch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"headroom/internal/serve/hours"
	"headroom/internal/serve/resource"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

const defaultSettleSeconds = 30.0

// admit checks some settings, and gives their library. Where those of an old one differ only in when it works, the disk is not asked,
// so that a library can be paused while its folder is away.
func (ls *Libraries) admit(ctx context.Context, s stored, old *library) (_ *library, err error) {
	if s.LibrarySettings, err = ls.normalized(s.LibrarySettings); err != nil {
		return nil, err
	}
	if old != nil && old.makesSameAs(s.LibrarySettings) {
		l := ls.newLibrary(s)
		l.rules = old.currentRules()
		return l, nil
	}
	admitted, err := ls.Bounds.Admit(request(s.LibrarySettings, s.Recipe))
	if err != nil {
		return nil, err
	}
	if name := ""; json.Unmarshal(s.Recipe.RawMessage, &name) == nil && !bytes.Equal(admitted.Recipe.RawMessage, s.Recipe.RawMessage) {
		s.Recipe, s.RecipeFile = resource.Recipe{}, name // as a job's may, it names a file
		return ls.admit(ctx, s, nil)
	}
	l := ls.newLibrary(s)
	if !files.IsDir(l.root) {
		return nil, diag.Errorf(diag.InvalidRequest, "`source` %s is a file; name a folder to watch, or send a job for that file", l.Source)
	}
	if err = l.checkAmong(ls.snapshot()); err == nil {
		l.rules, err = l.readRules(ctx)
	}
	return l, err
}

// normalized has absolute paths, and the defaults.
func (ls *Libraries) normalized(s resource.LibrarySettings) (_ resource.LibrarySettings, err error) {
	absolute := func(field, name string) string {
		path, failure := ls.Bounds.Path(field, name)
		err = cmp.Or(err, failure)
		return resource.EscapePath(path)
	}
	s.Source = absolute("source", s.Source)
	if s.Output != "" && !files.IsRemote(s.Output) {
		s.Output = absolute("output", s.Output)
	}
	if s.RecipeFile != "" {
		s.RecipeFile = absolute("recipeFile", s.RecipeFile)
	}
	if slices.Contains([]string{"null", `""`}, string(s.Recipe.RawMessage)) {
		s.Recipe = resource.Recipe{}
	}
	s.Name, s.Priority = cmp.Or(strings.TrimSpace(s.Name), filepath.Base(s.Source)), cmp.Or(s.Priority, resource.Low)
	switch s.SettleSeconds = cmp.Or(s.SettleSeconds, new(defaultSettleSeconds)); {
	case err != nil:
	case s.RecipeFile != "" && len(s.Recipe.RawMessage) > 0:
		err = diag.Errorf(diag.InvalidRequest, "`recipeFile` takes the place of `recipe`; give one of the two")
	case !slices.Contains(resource.Priorities, s.Priority):
		err = diag.Errorf(diag.InvalidRequest, "`priority` is urgent, high, normal, low or idle, not %q", s.Priority)
	default:
		_, err = hours.Parse(s.Hours)
	}
	return s, err
}

// request is that of a job for a whole library.
func request(s resource.LibrarySettings, recipe resource.Recipe) resource.Request {
	r := resource.Request{Source: s.Source, Recipe: recipe, Policy: s.Policy, Priority: s.Priority}
	if s.Output != "" {
		r.Output = strings.TrimSuffix(s.Output, "/") + "/"
	}
	return r
}

func (l *library) makesSameAs(s resource.LibrarySettings) bool {
	return l.Source == s.Source && l.Output == s.Output && l.RecipeFile == s.RecipeFile &&
		sameJSON([]any{l.Recipe.RawMessage, l.Policy}, []any{s.Recipe.RawMessage, s.Policy})
}

func sameJSON(a, b any) bool {
	var treeA, treeB any
	_, _ = json.Unmarshal([]byte(asJSON(a)), &treeA), json.Unmarshal([]byte(asJSON(b)), &treeB) // what is no JSON stays nil
	return reflect.DeepEqual(treeA, treeB)
}

// overlap reports whether one of two folders holds the other.
func overlap(a, b string) bool {
	holds := func(outer, inner string) bool {
		var area files.Area
		area.Add(outer)
		_, named := below(files.Real(outer), files.Real(inner)) // which serves for one that is not there
		return named || area.Holds(inner)
	}
	return a != "" && b != "" && (holds(a, b) || holds(b, a))
}

// below is the way from a folder to a path in it, which is empty for the folder itself.
func below(dir, path string) (name string, inside bool) {
	name, err := filepath.Rel(dir, path)
	if name == "." {
		return "", true
	}
	return name, err == nil && filepath.IsLocal(name)
}

// checkAmong refuses a library that would replace another's sources, or whose outputs would come back to it by way of others.
func (l *library) checkAmong(others []*library) error {
	others = slices.DeleteFunc(others, func(other *library) bool { return other.id == l.id })
	for _, other := range others {
		switch {
		case !overlap(l.root, other.root):
		case l.Replace || other.Replace:
			return diag.Errorf(diag.Conflict, "`source` shares files with the library %q, and one of the two would replace them; choose a folder apart from %s",
				other.Name, other.Source)
		case overlap(l.output, other.output):
			return diag.Errorf(diag.Conflict, "`output` and `source` both share files with the library %q; give each a destination of its own", other.Name)
		}
	}
	for reached := []*library{l}; len(reached) > 0; reached = reached[1:] {
		from := reached[0]
		if from != l && overlap(from.output, l.root) {
			return diag.Errorf(diag.Conflict, "`output` feeds the library %q, which writes into this one, so files would go round for ever; "+
				"choose a destination apart from the watched folders", from.Name)
		}
		others = slices.DeleteFunc(others, func(to *library) bool {
			feeds := overlap(from.output, to.root)
			if feeds {
				reached = append(reached, to)
			}
			return feeds
		})
	}
	return nil
}
