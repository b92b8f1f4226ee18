package plan

import (
	"fmt"

	"headroom/internal/video/loss"
)

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// lose notes a loss in a stream of the source, or in loss.WholeFile.
func (p *Plan) lose(kind loss.Kind, stream int, format string, args ...any) {
	if stream != loss.WholeFile {
		stream = p.Source.Number(stream)
	}
	p.note(format, args...)
	p.Losses = append(p.Losses, loss.New(kind, stream, format, args...))
}
