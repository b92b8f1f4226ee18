// Package chunks encodes a plan's chunks, and the tracks that are made apart, until the work directory holds them all.
// What is learned on the way, such as a chunk's CRF and its score, goes into receipts and never into the plan.
package chunks

import (
	"slices"

	"headroom/internal/encode/workdir"
	"headroom/internal/storage/store"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// Set is a plan's chunks and tracks, as far as they are made.
type Set struct {
	plan *plan.Plan
	// chunks has one entry for each of the plan's tasks, and tracks one for each of its tracks.
	chunks     []chunk
	tracks     []store.Receipt
	tracksMade bool
	// steering is set where the recipe has a bitrate or a size, and lessons, for each rendition, where it has a quality.
	steering *plan.Steering
	lessons  []plan.Lesson
}

type chunk struct {
	store.Receipt
	// rates has one for each rendition.
	rates []codec.Rate
	// estimating says that its estimate is to be made, and made that this pass has got to it.
	estimating, made bool
	// fresh says that this run encoded it, and reused that it took it from an earlier one.
	fresh, reused bool
	// played is set where the chunk came out wrong at a seam. It has the checksums that playing the source gives.
	played sums
}

// Unmade is the set of a plan before any work.
func Unmade(p *plan.Plan) Set {
	s := Set{plan: p, tracks: make([]store.Receipt, len(p.Tracks)), lessons: make([]plan.Lesson, len(p.Renditions))}
	for _, task := range p.Tasks {
		s.chunks = append(s.chunks, chunk{rates: task.Rates, estimating: p.Estimates, made: p.Copied(task)})
	}
	return s
}

func (s Set) key(i int) string {
	key := s.plan.ChunkKey(s.plan.Tasks[i], s.chunks[i].rates)
	switch {
	case s.plan.Copy != nil:
		return plan.EndKey(key)
	case s.chunks[i].estimating:
		return plan.EstimateKey(key)
	case s.chunks[i].played != nil:
		return plan.ReseekKey(key)
	}
	return key
}

// Keys are those of the chunks, in the order they play.
func (s Set) Keys() (keys []string) {
	for i := range s.chunks {
		keys = append(keys, s.key(i))
	}
	return keys
}

// where lists the chunks that meet a test.
func (s Set) where(test func(chunk) bool) (indexes []int) {
	for i, c := range s.chunks {
		if test(c) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (s Set) unmade() []int { return s.where(func(c chunk) bool { return !c.made }) }

// Reused counts the chunks that an earlier run left.
func (s Set) Reused() int { return len(s.where(func(c chunk) bool { return c.reused })) }

// Joinable reports whether all chunks share their parameter sets. With differing ones, every count
// would be right and the frames corrupt. The ends of a cut keep theirs apart.
func (s Set) Joinable() bool {
	return s.plan.Copy != nil || !slices.ContainsFunc(s.chunks, func(c chunk) bool { return c.Header != s.chunks[0].Header })
}

// StoredBytes is the space that the set takes in a directory.
func (s Set) StoredBytes(dir *workdir.Dir) (bytes int64) {
	for _, key := range s.Keys() {
		bytes += dir.Size(key)
	}
	for _, track := range s.plan.Tracks {
		if track.Apart() {
			bytes += dir.Size(s.plan.TrackKey(track))
		}
	}
	return bytes
}

// Damaged reports whether the source could not be decoded cleanly for a chunk.
func (s Set) Damaged(i int) bool { return s.chunks[i].Damage != nil }

// firstDamage is the earliest that the plan and the receipts know of.
func (s Set) firstDamage() *media.Damage {
	first := s.plan.Source.Damage
	consider := func(damage *media.Damage) {
		if damage != nil && (first == nil || damage.At < first.At) {
			first = damage
		}
	}
	for _, c := range s.chunks {
		consider(c.Damage)
	}
	for _, receipt := range s.tracks {
		consider(receipt.Damage)
	}
	return first
}
