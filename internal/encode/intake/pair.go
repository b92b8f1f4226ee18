package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"headroom/internal/encode/job"
	"headroom/internal/encode/library"
	"headroom/internal/encode/publish"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
	"headroom/internal/text/redact"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// pairing is a Batch in the making.
type pairing struct {
	Batch
	container *recipe.Container
	// objects are the sources in S3, and listings those below each prefix.
	objects  map[string]files.File
	listings map[string][]string
}

// Pair gives each source its output. What is wrong with one source is its item's error.
func Pair(ctx context.Context, site *publish.Site) (Batch, error) {
	p := pairing{Batch: Batch{Site: site}, objects: map[string]files.File{}, listings: map[string][]string{}}
	if err := p.pair(ctx); err != nil {
		return Batch{Site: site}, job.Refuse(diag.InvalidRequest, err)
	}
	// A file that is named twice, or lies in a directory that is named too, must not be replaced twice at once.
	seen := map[[2]string]bool{}
	p.Items = slices.DeleteFunc(p.Items, func(it Item) bool {
		key := [2]string{files.Entry(it.Source.Name), files.Entry(it.Output)}
		defer func() { seen[key] = true }()
		return seen[key]
	})
	return p.Batch, nil
}

func (p *pairing) pair(ctx context.Context) (err error) {
	if len(p.Sources) == 0 {
		return errors.New("no source given; name a file or a directory")
	}
	libraries := make([]bool, len(p.Sources))
	for i, source := range p.Sources {
		if libraries[i], err = p.isLibrary(ctx, source); err != nil {
			return diag.Errorf(diag.SourceUnreadable, "%s: %w", source, err)
		}
	}
	if p.container, p.Library, err = destination(p.Spec, len(p.Sources) > 1 || libraries[0], files.IsDir(p.Output)); err != nil {
		return err
	}
	_, err = p.Codec(p.container, media.Video{})
	if err = cmp.Or(err, diag.Wrap(diag.InvalidRecipe, p.Recipe.Fits(p.container))); err != nil {
		return err
	}
	if p.Replace && p.container.Streams() {
		return errors.New("`replace` swaps one file for another, and a stream is many; write it with `output`, and remove the source afterwards")
	}
	top := p.modelOfOutput()
	for i, source := range p.Sources {
		switch {
		case foreignURL(source):
			p.leave(redact.Name(source), job.Refuse(diag.InvalidRequest, errors.New("sources must be files, or objects in S3; download it first")))
		case libraries[i]:
			if err := p.addLibrary(ctx, source); err != nil {
				return err
			}
		case p.Library:
			p.add(ctx, source, files.Below(p.Output, library.Stem(filepath.Base(source))+"."+p.container.Name)).Folder = top
		default:
			p.add(ctx, source, p.Output).Folder = top
		}
	}
	return nil
}

// destination is the kind of file to write, and whether the output is a directory. Many says that there are several sources,
// and isDir that a directory has the output's name.
func destination(spec job.Spec, many, isDir bool) (_ *recipe.Container, directory bool, err error) {
	output, extension := spec.Output, filepath.Ext(spec.Output)
	named, err := recipe.FindContainer(extension)
	switch {
	case output == "", isDir, bucket.IsPrefix(output), os.IsPathSeparator(output[len(output)-1]), many && err != nil:
		named, err = recipe.FindContainer(cmp.Or(spec.Container, spec.Recipe.UsualContainer()))
		return named, true, err
	case len(spec.Sources) > 1:
		err = fmt.Errorf("%d sources cannot all become %s; give `output` a directory", len(spec.Sources), output)
	case many:
		err = fmt.Errorf("%s is a directory, and cannot become the one file %s; give `output` a directory", spec.Sources[0], output)
	case extension == "":
		err = fmt.Errorf("%s has no extension; end it in .mp4, .mkv, .webm, .mov, .m3u8 or .mpd, or in / for a directory", output)
	case spec.Container != "":
		if asked, _ := recipe.FindContainer(spec.Container); asked != named {
			err = fmt.Errorf("`container` %s disagrees with %s; leave it out unless `output` is a directory", spec.Container, output)
		}
	}
	return named, false, err
}

// modelOfOutput is what the directory of the named files' outputs is made like. It is open to all if any of them is.
func (p *pairing) modelOfOutput() files.Model {
	if slices.ContainsFunc(p.Sources, func(source string) bool { return files.ReadersOf(source, p.Output).Everyone() }) {
		return files.Model{}
	}
	return files.Model{Path: p.Sources[0]}
}

func (p *pairing) item(source, output string) Item {
	return Item{Target: publish.Target{Site: p.Site, Source: files.File{Name: source}, Output: output, Container: p.container}}
}

// leave adds an item that gets no output.
func (p *pairing) leave(source string, why error) {
	it := p.item(source, "")
	it.Err = why
	p.Items = append(p.Items, it)
}

// add adds a video. With no output named, the output takes the source's place.
func (p *pairing) add(ctx context.Context, source, output string) *Item {
	it := p.item(source, output)
	if it.Beside = output == "" || p.Output == ""; it.Beside {
		it.Output, it.Container = inPlace(p.Spec, p.container, source)
	}
	var err error
	if it.Source = p.objects[source]; it.Source.Name == "" {
		it.Source, err = p.Storage.Locate(ctx, source)
	}
	it.Source.Name = source
	p.Tree.AddSource(it.Source, p.Spec)
	it.Err = job.Refuse(diag.SourceUnreadable, checkSource(it.Source, err))
	p.Items = append(p.Items, it)
	return &p.Items[len(p.Items)-1]
}

// inPlace is the output that takes a source's place. It keeps the name where it can, so that the swap is one rename.
func inPlace(spec job.Spec, usual *recipe.Container, source string) (string, *recipe.Container) {
	own, err := recipe.FindContainer(filepath.Ext(source))
	if err == nil {
		_, err = spec.Codec(own, media.Video{})
	}
	if err == nil && (own == usual || spec.Container == "" && spec.Replace) {
		return source, own
	}
	return library.Stem(source) + "." + usual.Name, usual
}

// checkSource takes what Locate gave.
func checkSource(source files.File, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return diag.Errorf(diag.SourceNotFound, "no such file; check the path")
	case err != nil:
		return err
	case source.Info != nil && !source.Info.Mode().IsRegular():
		return errors.New("it is a pipe or a device, and chunks need to seek; save it to a file first")
	case source.Identity.Size == 0:
		return errors.New("not a video: the file is empty")
	case source.Info == nil:
		return nil
	}
	opened, err := os.Open(source.Name)
	if err != nil {
		return fmt.Errorf("cannot read it: %w", errors.Unwrap(err))
	}
	return opened.Close()
}
