package encode

import (
	"context"
	"errors"
	"slices"

	"headroom/internal/encode/intake"
	"headroom/internal/encode/job"
	"headroom/internal/encode/preview"
	"headroom/internal/encode/publish"
	"headroom/internal/storage/files"
	"headroom/internal/video/recipe"
)

// record writes down that the draft with a mark is about to be published.
func (s *source) record(mark string) error {
	s.noting.Lock()
	defer s.noting.Unlock()
	s.mark = mark
	p := publication{
		Source: []byte(s.Source.Name), Identity: s.Source.Identity, Output: []byte(s.Output), Container: s.Container.Name, Mark: mark,
		Replace: s.Site.Replace, Summary: s.result.Summary, Notes: s.result.Notes,
	}
	if v := s.Rule; v != nil {
		p.Rule = &ruling{v.Index, v.Rule.Name, v.Rule.Line}
	}
	if len(preview.Asked(s.Site.Recipe)) > 0 {
		p.Recipe = &s.Site.Recipe
	}
	return s.session.journal.write(entry{Publishing: &p})
}

// recoverPublished finds the outputs that earlier attempts have published, and does what those did not live to do.
// Each gets an item that needs no work, in the place of any that the files as they are now have given. It returns them by their outputs.
func (s *session) recoverPublished(ctx context.Context) (map[string]*publication, error) {
	if s.journal == nil {
		return nil, nil
	}
	sites := map[[2]string]*publish.Site{}
	for _, it := range s.Items {
		sites[[2]string{it.Source.Name, it.Output}] = it.Site
	}
	var items []intake.Item
	found, replaced := map[string]*publication{}, map[string]bool{}
	for _, p := range slices.Backward(s.journal.published) {
		if found[string(p.Output)] != nil {
			continue
		}
		it, err := p.item(s.Site, sites[[2]string{string(p.Source), string(p.Output)}])
		if err != nil {
			return nil, err
		} else if there, err := it.Holds(ctx, p.Mark); err != nil {
			return nil, err
		} else if !there {
			continue
		}
		if p.Replace {
			if err := it.FinishSwap(ctx); err != nil {
				it.Err = err
			}
		}
		items, found[it.Output], replaced[it.Source.Name] = append(items, it), &p, p.Replace
	}
	slices.Reverse(items)
	s.Items = slices.Concat(items, slices.DeleteFunc(s.Items, func(it intake.Item) bool {
		replacing, done := replaced[it.Source.Name]
		p := found[it.Output]
		return found[it.Source.Name] != nil || replacing || done && it.Output == "" || p != nil && string(p.Source) == it.Source.Name
	}))
	return found, nil
}

// item is the finished one that p stands for. own is the site that intake has given it now, if any.
func (p publication) item(usual, own *publish.Site) (intake.Item, error) {
	site := *usual
	if own != nil {
		site = *own
	}
	if site.Recipe.Poster, site.Recipe.Sprites = false, false; p.Recipe != nil {
		site.Recipe = *p.Recipe
	}
	container, err := recipe.FindContainer(p.Container)
	target := publish.Target{
		Site: &site, Source: files.File{Name: string(p.Source), Identity: p.Identity}, Output: string(p.Output), Container: container,
		FinishedBytes: p.Summary.Bytes,
	}
	return intake.Item{Target: target, Err: job.ErrFinished, Rule: p.Rule.verdict()}, err
}

// resume gives a source the result of the attempt that published its output.
func (s *source) resume(ctx context.Context, p *publication) {
	s.mark, s.result.Summary, s.result.Notes = p.Mark, p.Summary, p.Notes
	s.result.Replaced = p.Replace && errors.Is(s.Err, job.ErrFinished)
	if s.mayLackPreviews() && s.Container.Streams() { // whose previews are drawn from the source
		if located, err := s.Site.Storage.Locate(ctx, s.Source.Name); err == nil {
			s.Source.Info, s.Source.Input = located.Info, located.Input
		}
	}
}
