package transcode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"headroom/internal/encode/seal"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
)

// place is what a job knows of where its output goes.
type place struct {
	// folder says who may enter the directories that are made for it.
	folder files.Model
	// beside says that its name follows from the source's, and was not given.
	beside bool
	// prior is the file that it is to be written over. guarded says that no other may be, nor that one once it has changed.
	prior   *existing
	guarded bool
	// passed says that the draft has passed its checks.
	passed bool
}

func (j *job) readers() files.Readers { return files.ReadersOf(j.Source, j.Output) }

// overwrite settles that the output takes the place of a file that is there.
func (j *job) overwrite(out *existing) error {
	j.prior, j.overwrites = out, true
	if out.info != nil && !j.readers().Everyone() && files.StrangerOwns(out.info, j.info) {
		return inTheWay(j.Output, errors.New("belongs to another user, who would own the copy of a source that not everyone can read"))
	}
	return checkReplaceable(j.Output)
}

func checkReplaceable(name string) error {
	if bucket.IsURL(name) {
		return nil
	}
	return inTheWay(name, files.Replaceable(name))
}

// inTheWay words an error of package files about a file that has an output's name.
func inTheWay(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %w; remove it, or choose another output", name, err)
}

const edited = "was changed after Headroom made it"

// doubt says why a file with the output's name may hold something that is nowhere else. It is empty
// for one that is as Headroom made it, unless that was to replace a source other than this job's.
func (j *job) doubt(ctx context.Context, out *existing) string {
	const onlyCopy = "may be all that is left of another source"
	switch {
	case !out.stamped:
		return "is not known to be Headroom's"
	case j.run.Replace && !out.sameSource:
		return onlyCopy
	case !out.knowsContent:
		return "was made by an earlier release, whose stamp cannot show that it is unchanged"
	case j.container.Streams() || out.sealed:
		return ""
	}
	replaced, intact := j.checkSeal(ctx, out.file)
	if !intact {
		return edited
	}
	// A sample can miss where two files differ.
	if replaced != 0 {
		if sum, err := seal.Hash(j.Source); err != nil || sum != replaced {
			return onlyCopy
		}
	}
	out.sealed = true
	return ""
}

func (j *job) checkSeal(ctx context.Context, out file) (replaced seal.Sum, intact bool) {
	if out.info == nil {
		return seal.Check(j.run.files.Relay().Open(ctx, out.input))
	}
	opened, err := os.Open(out.input)
	if err != nil {
		return 0, false
	}
	defer opened.Close()
	return seal.Check(opened, out.info.Size())
}

// tryPlace finds out whether the new file can be given all that the one it replaces has, by a trial in the draft's directory.
func (j *job) tryPlace(dir string) error {
	switch {
	case j.run.Replace:
		if err := j.checkRemovable(); err != nil {
			return err
		}
		_, err := j.checkInherited(files.TryInherit(dir, j.Source))
		return err
	case j.prior != nil:
		_, err := files.TryInherit(dir, j.Output)
		return inTheWay(j.Output, err)
	}
	return nil
}

// checkPrior makes sure that a guarded file which is about to be written over is still as it was judged.
func (j *job) checkPrior(ctx context.Context) error {
	if !j.guarded || j.prior == nil || j.prior.itself {
		return nil
	}
	now, err := j.run.locate(ctx, j.Output)
	if err != nil {
		return files.IgnoreMissing(err)
	}
	same := now.identity.Revision == j.prior.identity.Revision && (now.info == nil || sameState(j.prior.info, now.info))
	if same && j.prior.sealed && now.info != nil {
		_, same = j.checkSeal(ctx, now)
	}
	if !same {
		return fmt.Errorf("%s changed during the encode, and is left as it is; rename or remove it, and run again", j.Output)
	}
	return checkReplaceable(j.Output)
}

func sameState(was, is fs.FileInfo) bool {
	return os.SameFile(was, is) && was.Size() == is.Size() && was.ModTime().Equal(is.ModTime())
}

// checkExposure tells of a file system that has one mode for all its files, as FAT has.
func (j *job) checkExposure() {
	if files.Exposed(j.Source, j.Output) {
		j.note("every user can read %s, because its file system keeps no permissions", j.Output)
	}
}

// checkOutsideTree is as much of judgeOutput as can be told by names, for a job that other machines will do.
// They see one source, and not the tree around it.
func (j *job) checkOutsideTree() error {
	if j.run.tree.files[files.Real(j.Output)] && !files.Same(j.Source, j.Output) && j.Source != j.Output {
		return errAmongSources(j.Output)
	}
	return j.run.tree.checkIntrusion(j.Output)
}
