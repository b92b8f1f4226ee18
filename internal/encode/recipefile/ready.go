package recipefile

import (
	"embed"
	"fmt"
	"strings"

	"headroom/internal/text/spelling"
)

//go:embed ready/*.yaml
var readyFiles embed.FS

var readyNames = []string{"web", "message", "editor", "archive"}

// Ready is a recipe that comes with Headroom.
type Ready struct {
	Name string `json:"name"`
	// Text is its file, and Purpose the comment at the top of that.
	Purpose string `json:"purpose"`
	Text    string `json:"text"`
}

// FindReady gives the one of a name, in any letter case.
func FindReady(name string) (Ready, error) {
	name = strings.ToLower(name)
	text, err := readyFiles.ReadFile("ready/" + name + ".yaml")
	if err != nil {
		return Ready{}, fmt.Errorf("there is no ready recipe %q; %s", name, spelling.Hint(name, readyNames))
	}
	purpose, _, _ := strings.Cut(strings.TrimPrefix(string(text), "# "), "\n")
	return Ready{name, strings.TrimSpace(purpose), string(text)}, nil
}

// AllReady lists them.
func AllReady() (all []Ready) {
	for _, name := range readyNames {
		ready, _ := FindReady(name) // a test reads each
		all = append(all, ready)
	}
	return all
}
