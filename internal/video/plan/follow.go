package plan

import (
	"slices"
	"sort"
	"time"

	"headroom/internal/video/recipe"
)

// Cuts are the times, on the source's clock, at which the tasks after the first start.
func (p *Plan) Cuts() []time.Duration {
	cuts := []time.Duration{}
	for _, t := range p.Tasks[1:] {
		cuts = append(cuts, p.SourceTime(t.First))
	}
	return cuts
}

// Apart says why the chunks cannot come from the ffmpeg that decodes for another output, or is empty.
func (p *Plan) Apart() string {
	v, named := p.Job.Recipe.Video, p.Job.Encoder.Named
	switch reach, filter := recipe.FilterReach(p.video().Chain()); {
	case v.Copies():
		return "its video is copied"
	case p.Budgeted():
		return "its chunks are steered to a bitrate or a size"
	case v.Quality != nil:
		return "its chunks are tried until they meet a quality"
	case named != nil && len(named.Command) > 0:
		return "its encoder is a program of its own"
	case p.Job.Encoder.Hardware != "":
		return "it is encoded on a GPU"
	case reach == recipe.WholeVideo:
		return "the filter " + filter + " needs it in one chunk"
	}
	return ""
}

// follow gives the cuts at some times of the source, as near as a fixed keyframe interval allows, in place of a plan's own.
// It keeps those where there are no times, or the plan cannot share its decoding.
func (p *Plan) follow(c *cutter, own []int, times []time.Duration) []int {
	if times == nil || p.Apart() != "" {
		return own
	}
	cuts := []int{0}
	for _, at := range times {
		cuts = append(cuts, sort.Search(p.Frames(), func(frame int) bool { return p.SourceTime(frame) >= at }))
	}
	return c.tidy(slices.Compact(cuts))
}

// Partner is the task of another plan that decodes the most of what a task does.
func (p *Plan) Partner(t Task, other *Plan) int {
	middle := p.SourceTime(t.First + t.Frames/2)
	return max(0, sort.Search(len(other.Tasks), func(i int) bool { return other.SourceTime(other.Tasks[i].First) > middle })-1)
}
