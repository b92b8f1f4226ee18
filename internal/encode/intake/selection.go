package intake

import (
	"errors"
	"path/filepath"
	"slices"

	"headroom/internal/encode/job"
	"headroom/internal/encode/library"
	"headroom/internal/text/diag"
)

// concerns reports whether the rule of a video matters to the job. To learn it may take an ffprobe.
// Of those that a Selection leaves out, it does where they may clash with one of its videos, or name one of its sidecars.
func (p *pairing) concerns(video library.Entry) bool {
	if p.Only == nil {
		return true
	}
	family := library.Family(video.Name)
	return slices.ContainsFunc(p.Only.Names, func(name string) bool {
		return library.Stem(name) == video.Name || library.IsVideo(name) && library.Family(name) == family
	})
}

// narrow keeps the items of the job's Selection, and as bystanders those that may hold a name which one of them wants.
func (p *pairing) narrow(root string, entries []library.Entry) {
	selected, wanted := map[string]bool{}, map[string]bool{}
	for _, name := range p.Only.Names {
		path := filepath.Join(root, name)
		if selected[path] = true; !slices.ContainsFunc(entries, func(e library.Entry) bool { return e.Path == path }) {
			p.leave(path, job.Refuse(diag.SourceNotFound, errors.New("it is no longer in the library")))
		}
	}
	for _, it := range p.Items {
		if selected[it.Source.Name] && it.Output != "" {
			wanted[it.place()] = true
		}
	}
	p.Items = slices.DeleteFunc(p.Items, func(it Item) bool { return !selected[it.Source.Name] && (it.Output == "" || !wanted[it.place()]) })
	for _, items := range [][]Item{p.Items, p.Sidecars} {
		for i := range items {
			items[i].bystander = !selected[items[i].Source.Name]
		}
	}
}
