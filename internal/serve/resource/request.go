// Package resource has the documents of the server's API. The queue stores them, the OpenAPI is made from them,
// and the command line reads them. Programs and stored queues rely on the JSON, so keep its keys.
package resource

import (
	"bytes"
	"encoding/json"
	"regexp"

	"headroom/internal/text/redact"
)

// Request asks for a job. Its fields have the names that errors give in backquotes.
type Request struct {
	Source string `json:"source" minLength:"1" maxLength:"8192" doc:"A file or a folder below a root, or a URL. A relative path starts at the first root."`
	Output string `json:"output,omitempty" maxLength:"8192" doc:"The file or the folder to write, below a root or in S3. A job that replaces needs none."`
	Recipe Recipe `json:"recipe,omitzero" doc:"What to make: the keys of a recipe file, the text of one, or the name of a ready recipe."`
	Policy
	Priority       Priority `json:"priority,omitempty" enum:"urgent,high,normal,low,idle" doc:"A job takes the CPUs from those of lower priority. The default is normal."`
	Paused         bool     `json:"paused,omitempty" doc:"It waits until it is resumed."`
	Webhook        string   `json:"webhook,omitempty" maxLength:"8192" doc:"A URL that is told of its end."`
	IdempotencyKey string   `json:"idempotencyKey,omitempty" maxLength:"255" doc:"A request that repeats this key gets the first one's job."`
}

// Recipe is a JSON object with the keys of a recipe file, or a JSON string: the text of such a file, or a ready recipe's name.
type Recipe struct{ json.RawMessage }

// Policy says what a job or a library may destroy or give up.
type Policy struct {
	Container     string   `json:"container,omitempty" maxLength:"16" doc:"The kind of file to write into a folder. The default is mkv."`
	Overwrite     bool     `json:"overwrite,omitempty" doc:"Replace an output that exists."`
	Verify        string   `json:"verify,omitempty" enum:"quick,full" doc:"With full, the output and the source are decoded and compared."`
	Replace       bool     `json:"replace,omitempty" doc:"Swap each source for its output, after a full verification."`
	MinSaving     *float64 `json:"minSaving,omitempty" maximum:"100" doc:"With replace, keep a source unless its output is smaller by this percentage. The default is 5."`
	AcceptLosses  []string `json:"acceptLosses,omitempty" maxItems:"32" doc:"With replace, the kinds of loss to accept, or all."`
	SkipSameCodec bool     `json:"skipSameCodec,omitempty" doc:"Leave alone the sources that are in the codec already."`
	KeepDamaged   bool     `json:"keepDamaged,omitempty" doc:"Encode what can be read of a damaged source."`
	Force         bool     `json:"force,omitempty" doc:"Encode Dolby Vision profile 5, although its colours will be wrong."`
}

// Priority is a job's class.
type Priority string

// The priorities. Urgent also ignores working hours, and Idle also gives way to other programs.
const (
	Urgent Priority = "urgent"
	High   Priority = "high"
	Normal Priority = "normal"
	Low    Priority = "low"
	Idle   Priority = "idle"
)

// Priorities lists them from the highest.
var Priorities = []Priority{Urgent, High, Normal, Low, Idle}

// Redacted is r without the secrets that its URLs may hold.
func (r Request) Redacted() Request {
	r.Source, r.Output, r.Webhook = redact.Name(r.Source), redact.Name(r.Output), redact.Origin(r.Webhook)
	r.Recipe = r.Recipe.Redacted()
	return r
}

// Redacted is r without the secrets in the URLs of its logos and subtitles.
func (r Recipe) Redacted() Recipe {
	var tree any
	if json.Unmarshal(r.RawMessage, &tree) != nil {
		return r
	}
	data, _ := json.Marshal(redactTree(tree)) // it came from JSON
	return Recipe{data}
}

var startsAsURL = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// redactText takes one setting, or a whole file. That may be JSON, which can escape any letter of a URL, as PHP's does each slash.
func redactText(text string) string {
	var tree map[string]any
	if startsAsURL.MatchString(text) {
		return redact.Name(text)
	} else if json.Unmarshal([]byte(text), &tree) != nil {
		return redact.URLs(text)
	}
	before, _ := json.Marshal(tree) // it came from JSON
	if after, _ := json.Marshal(redactTree(tree)); !bytes.Equal(before, after) {
		return string(after)
	}
	return text
}

func redactTree(node any) any {
	switch n := node.(type) {
	case string:
		return redactText(n)
	case []any:
		for i := range n {
			n[i] = redactTree(n[i])
		}
	case map[string]any:
		for key := range n {
			n[key] = redactTree(n[key])
		}
	}
	return node
}
