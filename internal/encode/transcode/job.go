package transcode

import (
	"fmt"
	"os"
	"sync"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/team"
	"headroom/internal/storage/store"
	"headroom/internal/video/loss"
	"headroom/internal/video/manifest"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// job is the making of one output from one source.
type job struct {
	run *run
	Result
	// file is the source, and weight its share of the pool and of the progress.
	file
	weight int64
	// queued lets the run plan the next source, once this one has its tasks in the pool.
	queued func()
	// unique sets this job's drafts apart from those of other machines, and team is set where they encode together.
	unique string
	team   *team.Member
	// seen is the source's header, where triage has read it.
	seen ffmpeg.Summary
	// mended is what ffmpeg opens in the source's place, if its clock jumps.
	mended    string
	container *recipe.Container
	// found says that a walk found the source. copyTo is its place in the mirror, should it be no video.
	found  bool
	copyTo string
	place
	// resumesSwap says that the output is this job's own, from a run that did not live to remove the source.
	resumesSwap bool
	// overwrites says that the file which has the output's name may go.
	overwrites bool
	store      *store.Dir
	commands   ffmpeg.Job
	// chunks has one entry for each task of the plan.
	chunks []chunk
	// tracks has a receipt for each of the plan's tracks that is made apart.
	tracks []store.Receipt
	// draft is the output from the join until it is published, and packed is what that holds if it is a ladder.
	draft  string
	packed manifest.Presentation
	// steering is set where the recipe has a bitrate or a size, and lessons, for each rendition, where it has a quality.
	steering *plan.Steering
	lessons  []plan.Lesson
	// joining is the join of a short video, which is started with its chunks.
	joining *ffmpeg.Ahead[ffmpeg.Command]
	// probing is the reading of the draft, which is started with the join, or with the plan of a short video.
	probing *ffmpeg.Ahead[*ffmpeg.Probed]
	// cues are those of the subtitles that wait for their task.
	cues cueCache
	// header is the source's, where this run has probed it.
	header      ffmpeg.Header
	stocktaking *stocktaking
	// losses are those announced beside the plan's.
	losses []loss.Loss
	// trials are the tasks of a run that samples.
	trials []plan.Trial
	meter  *meter
	// noting guards the notes, which tasks add to.
	noting sync.Mutex
}

func (j *job) pending() bool { return j.Err == nil && j.Skipped == "" }

// close ends a job, however far it has got, and tells of its result.
func (j *job) close() {
	j.stocktaking.end()
	j.unloadJoin()
	if j.draft != "" {
		_ = os.RemoveAll(j.draft) // a rerun writes over what stays
	}
	j.closeStore()
	if !j.run.DryRun {
		// The plans of a whole library would add up.
		j.Plan, j.commands, j.chunks, j.tracks, j.steering = nil, ffmpeg.Job{}, nil, nil, nil
		j.packed, j.probing, j.stocktaking, j.header = manifest.Presentation{}, nil, nil, ffmpeg.Header{}
	}
	j.run.progress.end(j.meter, j.weight, j.Result)
}

func (j *job) note(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	j.noting.Lock()
	defer j.noting.Unlock()
	j.Notes = append(j.Notes, note)
	j.run.progress.note(j.Source, note)
}
