package encodecmd

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"headroom/internal/encode"
	"headroom/internal/storage/files"
)

// previews are the paths of an output's poster, of its sprites' WebVTT, and of the sheets that this refers to.
type previews struct {
	Poster  string   `json:"poster,omitempty"`
	Sprites string   `json:"sprites,omitempty"`
	Sheets  []string `json:"sheets,omitempty"`
}

func newPreviews(r encode.Result) *previews {
	made := r.Details.Previews
	if len(made.Names()) == 0 {
		return nil
	}
	path := func(name string) string {
		if name == "" {
			return ""
		}
		return files.Beside(r.Output, name)
	}
	p := &previews{Poster: path(made.Poster), Sprites: path(made.Sprites)}
	for _, name := range made.Sheets {
		p.Sheets = append(p.Sheets, path(name))
	}
	return p
}

func (p *previews) String() string {
	var parts []string
	if p.Poster != "" {
		parts = append(parts, "the poster "+p.Poster)
	}
	if p.Sprites != "" {
		parts = append(parts, fmt.Sprintf("the sprites %s in %s", p.Sprites, english.Plural(len(p.Sheets), "sheet", "")))
	}
	return strings.Join(parts, " and ")
}
