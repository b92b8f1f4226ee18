package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"headroom/internal/serve/access"
	"headroom/internal/serve/resource"
)

const schemaPrefix = "#/components/schemas/"

// newDocument starts the OpenAPI. Unlike huma's own default it puts no $schema into answers, and has no page that loads from other hosts.
func newDocument(version string) *huma.OpenAPI {
	schemas := huma.NewMapRegistry(schemaPrefix, schemaName)
	describeRecipe(schemas)
	failure := &huma.Response{
		Description: "The request has failed.",
		Content:     map[string]*huma.MediaType{resource.ProblemType: {Schema: schemas.Schema(reflect.TypeFor[resource.Problem](), true, "")}},
	}
	return &huma.OpenAPI{
		Info: &huma.Info{Title: "Headroom", Version: version, Description: "The queue, the libraries and the files of a server that encodes video."},
		Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{"token": {
			Type: "http", Scheme: "bearer", Description: "The text of the file token in the server's data directory. That of token-read allows only GET and HEAD.",
		}}},
		Webhooks:       map[string]*huma.PathItem{"jobEnded": {Post: describeWebhook(schemas)}},
		Security:       []map[string][]string{{"token": {}}},
		OnAddOperation: []huma.AddOpFunc{func(_ *huma.OpenAPI, op *huma.Operation) { op.Responses["default"] = failure }},
	}
}

func describeWebhook(schemas huma.Registry) *huma.Operation {
	header := func(name, about string) *huma.Param {
		return &huma.Param{Name: name, In: "header", Required: true, Description: about, Schema: text("")}
	}
	return new(public(huma.Operation{
		OperationID: "job-ended", Summary: "A job has ended", Tags: []string{"jobs"},
		Description: "It goes to the job's webhook and to the server's own, signed as Standard Webhooks says.",
		Parameters: []*huma.Param{
			header("webhook-id", "It is the same in each attempt, so a receiver can tell a repeat."),
			header("webhook-timestamp", "The time of this attempt, in Unix seconds."),
			header("webhook-signature", "v1, a comma, and the HMAC-SHA256 of the ID, the time and the body, in Base64."),
		},
		RequestBody: &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
			"application/json": {Schema: schemas.Schema(reflect.TypeFor[resource.Notification](), true, "")},
		}},
		Responses: map[string]*huma.Response{"2XX": {Description: "It has arrived."}},
	}))
}

// schemaNames are for the types whose own say too little outside their packages.
var schemaNames = map[string]string{
	"resource.Request": "JobRequest", "diag.Notice": "Notice", "recipefile.Ready": "ReadyRecipe", "api.cpuList": "CPUList",
}

// schemaPrefixes keep the types of two packages apart. Any other package's name stands before those of its types.
var schemaPrefixes = map[string]string{"resource": "", "api": "", ".": "", "v1alpha1": "Recipe", "outcome": "Output"}

func schemaName(t reflect.Type, hint string) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if name, named := schemaNames[t.String()]; named {
		return name
	}
	from := path.Base(t.PkgPath())
	prefix, known := schemaPrefixes[from]
	if !known {
		prefix = strings.ToUpper(from[:1]) + from[1:]
	}
	// Generators give that ending to the types of their own that hold a status and a body.
	name, isResponse := strings.CutSuffix(huma.DefaultSchemaNamer(t, hint), "Response")
	if isResponse {
		name += "Answer"
	}
	return prefix + name
}

// component names a schema that no type stands for, and gives a reference to it.
func component(schemas huma.Registry, name string, s *huma.Schema) *huma.Schema {
	schemas.Map()[name] = s
	return &huma.Schema{Ref: schemaPrefix + name}
}

// openAnswers lets the objects that only the server writes have more keys, so that a strict client outlives a new field.
func openAnswers(document *huma.OpenAPI) {
	schemas := document.Components.Schemas
	requested := map[*huma.Schema]bool{}
	var mark func(*huma.Schema)
	mark = func(s *huma.Schema) {
		if s == nil || requested[s] {
			return
		}
		requested[s] = true
		unchecked, _ := s.Extensions["oneOf"].([]*huma.Schema)
		for _, inner := range slices.Concat(s.OneOf, unchecked, []*huma.Schema{s.Items, schemas.SchemaFromRef(s.Ref)}) {
			mark(inner)
		}
		for _, inner := range s.Properties {
			mark(inner)
		}
	}
	for _, item := range document.Paths {
		for _, op := range []*huma.Operation{item.Post, item.Put, item.Patch, item.Delete} {
			if op != nil && op.RequestBody != nil {
				for _, body := range op.RequestBody.Content {
					mark(body.Schema)
				}
			}
		}
	}
	for _, s := range schemas.Map() {
		if !requested[s] && s.AdditionalProperties == false {
			s.AdditionalProperties = nil
		}
	}
}

// registerDocument comes after the last route.
func registerDocument(mux *http.ServeMux, document *huma.OpenAPI) {
	openAnswers(document)
	for name, write := range map[string]func(huma.OpenAPI) ([]byte, error){
		"/openapi.json": func(d huma.OpenAPI) ([]byte, error) { return json.Marshal(&d) },
		"/openapi-3.0.json": func(d huma.OpenAPI) ([]byte, error) {
			d.Webhooks = nil
			return d.Downgrade()
		},
	} {
		mux.HandleFunc("GET "+name, func(w http.ResponseWriter, r *http.Request) {
			own := *document
			own.Servers = []*huma.Server{{URL: cmp.Or(access.From(r.Context()).Subpath(), "/")}}
			data, err := write(own)
			if err != nil {
				access.WriteProblem(w, err)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(data)
		})
	}
}
