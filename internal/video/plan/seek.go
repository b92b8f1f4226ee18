package plan

import (
	"slices"
	"strings"
	"time"

	"headroom/internal/video/media"
)

// seeks lists where to start decoding for a frame: at its keyframe, or else at the one before, since
// with intra refresh a keyframe only begins the recovery of the picture. The file's first keyframe
// is never listed, because FLV gives nothing after a seek to it.
func seeks(source media.Source, index *media.Index, frame int) []time.Duration {
	var times []time.Duration
	nearest := index.KeyframeFor(frame)
	for k := nearest; (k > 0 || k == 0 && index.Entered) && k >= nearest-1; k-- {
		times = append(times, seekTime(source, index.Keyframes[k]))
	}
	return times
}

func seekTime(source media.Source, key media.Keyframe) time.Duration {
	base := source.Video.TimeBase
	switch {
	case strings.HasPrefix(source.Format, "mov") || source.Format == "nut":
		return base.Duration(key.PTS) + time.Microsecond
	case strings.HasPrefix(source.Format, "matroska") && source.Video.Reordered:
		// ffmpeg aims 3/23 s early where frames are reordered, and would decode a GOP for nothing.
		return base.Duration(key.PTS) + 131*time.Millisecond
	default:
		// MPEG-TS and others seek by decoding time, and would overshoot the keyframe's own.
		return base.Duration(key.DTS)
	}
}

// Range describes the frames that a recipe keeps of a source, unless it keeps all.
func (j Job) Range(source media.Source, index *media.Index) (*media.Range, error) {
	first, end, trim, err := j.Kept(source, index)
	if trim == nil {
		return nil, err
	}
	base := source.Video.TimeBase
	r := &media.Range{From: base.Duration(index.Frames[first].PTS), To: base.Duration(index.Frames[end-1].PTS + 1)}
	if near := seeks(source, index, first); len(near) > 0 && near[len(near)-1]-farBack > source.Start {
		r.Seek = new(near[len(near)-1] - farBack)
	}
	return r, nil
}

// farBack is longer than all but the rarest keyframe intervals.
const farBack = 30 * time.Second

// FromBefore is a task that starts decoding a time before its furthest seek, or at the start of the file if that is nearer.
func (p *Plan) FromBefore(t Task, back time.Duration) Task {
	if len(t.Seeks) == 0 {
		return t
	}
	at := t.Seeks[len(t.Seeks)-1] - back
	if t.Seeks = nil; at > p.Source.Start {
		t.Seeks = []time.Duration{at}
	}
	if t.Probe != nil {
		probe := *t.Probe
		probe.Seeks, t.Probe = t.Seeks, &probe
	}
	return t
}

// FromFarBack is a task that starts so early that its frames come out right, whatever the index says of keyframes.
func (p *Plan) FromFarBack(t Task) Task { return p.FromBefore(t, farBack) }

// WithFarSeek is a task with a last resort short of the start of the file, for an index that names false keyframes.
func (p *Plan) WithFarSeek(t Task) Task {
	t.Seeks = slices.Concat(t.Seeks, p.FromFarBack(t).Seeks)
	return t
}

// overlap is how many frames past a seam are compared too. A frame that decodes by itself need not be a keyframe:
// those after it may refer to earlier ones, and the first that can lies beyond a run of B-frames.
const overlap = 4

// SeamFrames lists the source's frames by which a task's decoding is held against that of its neighbours, in order.
func (p *Plan) SeamFrames(t Task) (frames []int) {
	for _, seam := range []int{t.First, t.First + t.Frames} {
		if seam < p.Frames() {
			from, _ := p.Window(Task{First: seam, Frames: 1})
			frames = append(frames, from, min(p.output.Shows(seam)+overlap, p.Input.Frames()-1))
		}
	}
	slices.Sort(frames)
	return slices.Compact(frames)
}

// ReseekKey names a chunk that was encoded again, because the one with this key was decoded from a false keyframe.
func ReseekKey(key string) string { return digest(key, "reseek") + ".nut" }
