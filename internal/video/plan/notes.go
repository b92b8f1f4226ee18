package plan

import (
	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
)

func (p *Plan) note(code diag.Code, format string, args ...any) {
	p.Notes = append(p.Notes, diag.New(code, format, args...))
}

// lose notes a loss in a stream of the source, or in loss.WholeFile.
func (p *Plan) lose(kind loss.Kind, stream int, format string, args ...any) {
	if stream != loss.WholeFile {
		stream = p.Source.Number(stream)
	}
	lost := loss.New(kind, stream, format, args...)
	p.Losses, p.Notes = append(p.Losses, lost), append(p.Notes, lost.Notice())
}
