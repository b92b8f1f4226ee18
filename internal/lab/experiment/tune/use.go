package tune

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"headroom/internal/encode/job"
	"headroom/internal/lab/profile"
	"headroom/internal/machine/host"
	"headroom/internal/video/recipe"
)

// Applies reports whether a run is of the kind that a profile was measured on: one rendition, in software.
// Workers, threads and chunks were measured together, so the user's replace all.
func Applies(r job.Spec) bool {
	container, err := recipe.FindContainer(cmp.Or(r.Container, strings.TrimPrefix(filepath.Ext(r.Output), "."), r.Usual()[0].Container))
	streams := r.Recipe.Streaming != nil || err == nil && container.Streams()
	several := len(r.MoreOutputs) > 0 || len(r.Products) > 1 || slices.ContainsFunc(r.Rules, func(rule job.Rule) bool { return !rule.Skip })
	return !streams && !several && r.Recipe.Video.Hardware == "" && r.Workers == 0 && r.Threads == 0
}

// Use has a run on this machine take the nearest of the profiles, once its source is known. used then hears which.
func Use(request *job.Spec, profiles []profile.Profile, used func(profile.Profile, profile.Choice)) {
	if len(profiles) == 0 {
		return
	}
	request.Tuned = func(work job.Work) job.Tuning {
		host, err := host.New(request.CPUs)
		if err != nil {
			return job.Tuning{}
		}
		p, found := profile.Nearest(profiles, profile.Here(host.Supply()), profile.NewWork(work.Codec, request.Recipe.Video, work.Width, work.Height))
		if !found {
			return job.Tuning{}
		}
		choice := p.For(work.Length)
		if request.Recipe.Chunk > 0 {
			choice.Chunk = 0
		}
		used(p, choice)
		if choice.Workers*choice.Threads == p.Machine.Usable {
			choice.Workers = 0 // which comes to the same, and lets the pool follow its CPUs if they shrink
		}
		return job.Tuning{Workers: choice.Workers, Threads: choice.Threads, Chunk: choice.Chunk}
	}
}
