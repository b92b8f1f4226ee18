package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"sigs.k8s.io/yaml"

	"headroom/internal/encode/recipefile"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
	"headroom/internal/video/recipe"
)

// published is the OpenAPI as a client reads it.
type published struct {
	Paths map[string]map[string]struct {
		Responses map[string]struct {
			Content map[string]struct{ Schema *huma.Schema }
		}
	}
	Components struct{ Schemas map[string]*huma.Schema }
}

func (r *rig) published() published {
	return decoded[published](r.t, r.do("GET", "/openapi.json", ""), http.StatusOK)
}

func (p published) faults(s *huma.Schema, text []byte) []error {
	schemas := huma.NewMapRegistry(schemaPrefix, schemaName)
	maps.Copy(schemas.Map(), p.Components.Schemas)
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return []error{err}
	}
	var result huma.ValidateResult
	huma.Validate(schemas, s, huma.NewPathBuffer(nil, 0), huma.ModeReadFromServer, value, &result)
	return result.Errors
}

func TestAnswersAreAsTheOpenAPISays(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	document := r.published()
	failure := &diag.Notice{Code: diag.EncodeFailed, Message: "no"}
	id := r.finish(resource.Outcome{Error: failure, Failures: 1, Results: []resource.Result{{Source: "a", Error: failure}}}).ID
	for _, c := range []struct{ request, body, status string }{
		{"get /v1/server", "", "200"}, {"get /v1/cpus", "", "200"}, {"get /v1/recipes", "", "200"}, {"get /v1/settings", "", "200"},
		{"get /healthz", "", "200"}, {"get /readyz", "", "200"}, {"get /v1/jobs", "", "200"}, {"get /v1/jobs/{id}", "", "200"},
		{"post /v1/jobs", `{"source": "clip.mkv", "output": "a/", "recipe": {"video": {"crf": 20}}, "idempotencyKey": "a"}`, "201"},
		{"post /v1/jobs", `{"source": "clip.mkv", "output": "a/", "recipe": {"video": {"crf": 20}}, "idempotencyKey": "a"}`, "200"},
		{"post /v1/jobs", `{"source": "clip.mkv", "output": "a/", "recipe": null, "priority": null}`, "201"},
		{"post /v1/jobs/batch", `{"jobs": [{"source": "clip.mkv", "output": "b/", "recipe": "web"}]}`, "201"},
		{"post /v1/jobs/batch", `{"jobs": [{}]}`, "default"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		a := r.do(strings.ToUpper(method), strings.Replace(path, "{id}", id, 1), c.body)
		s := document.Paths[path][method].Responses[c.status].Content[a.Header.Get("Content-Type")].Schema
		if faults := document.faults(s, []byte(a.text)); len(faults) > 0 || c.status != "default" && !strings.HasPrefix(a.Status, c.status) {
			t.Errorf("%s gave %s %s: %v", c.request, a.Status, a.text, faults)
		}
	}
	schemas := document.Components.Schemas
	if schemas["Job"].AdditionalProperties != nil || schemas["JobRequest"].AdditionalProperties != false {
		t.Error("an answer may gain no key, or a request may have any")
	}
	for name, version := range map[string]string{"/openapi.json": "3.1", "/openapi-3.0.json": "3.0"} {
		text := r.do("GET", name, "").text
		for _, ref := range regexp.MustCompile(`"\$ref":"`+schemaPrefix+`(\w+)"`).FindAllStringSubmatch(text, -1) {
			if schemas[ref[1]] == nil {
				t.Errorf("%s lacks the schema %s", name, ref[1])
			}
		}
		if !strings.Contains(text, `"openapi":"`+version) || strings.Contains(text, "$schema") {
			t.Errorf("%s is not of version %s, or has huma's links", name, version)
		}
	}
}

func TestTheOpenAPIHasTheKeysOfARecipeFile(t *testing.T) {
	t.Parallel()
	document := newRig(t, "").published()
	schemas := document.Components.Schemas
	texts := map[string]string{}
	for _, ready := range recipefile.AllReady() {
		texts[ready.Name] = ready.Text
	}
	for _, name := range must(filepath.Glob("../../../examples/recipes/*.yaml")) {
		texts[name] = string(must(os.ReadFile(name)))
	}
	for name, text := range texts {
		if faults := document.faults(schemas["RecipeFile"], must(yaml.YAMLToJSON([]byte(text)))); len(faults) > 0 {
			t.Errorf("%s: %v", name, faults)
		}
	}
	if len(document.faults(schemas["Recipe"], []byte(`{"video": {"cfr": 20}}`))) == 0 || len(document.faults(schemas["Recipe"], []byte(`"web"`))) > 0 {
		t.Error("the schema takes any object, or no text")
	}

	// The reader lists the keys that it knows when it meets one that is like none of them.
	for name, text := range map[string]string{
		"RecipeFile": "zzzzzz: 1", "RecipeOutput": "outputs: [{zzzzzz: 1}]", "RecipeRule": "rules: [{zzzzzz: 1}]",
		"RecipeMatch": "rules: [{match: {zzzzzz: 1}}]", "RecipeBounds": "rules: [{match: {width: {zzzzzz: 1}}}]",
	} {
		_, err := recipefile.Parse([]byte(text), ".", func(r recipe.Recipe) (recipe.Recipe, error) { return r, nil })
		_, list, _ := strings.Cut(err.Error(), ", of ")
		if read, listed := slices.Sorted(strings.SplitSeq(list, ", ")), slices.Sorted(maps.Keys(schemas[name].Properties)); !slices.Equal(read, listed) {
			t.Errorf("%s has %v, but: %v", name, listed, err)
		}
	}
	for key, s := range schemas["RecipeVideo"].Properties {
		if s.Description == "" || strings.Contains(s.Description, "--") {
			t.Errorf("video.%s is described as %q", key, s.Description)
		}
	}
}
