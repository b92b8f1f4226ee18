package plan

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Costs are counted in the time it takes to encode an average frame.
const (
	// startCost is that of starting ffmpeg and filling the encoder's pipeline, in frames of 720p decoded.
	startCost = 100
	// keyframeCost is the time worth spending to save one keyframe, which takes the bits of tens of frames.
	keyframeCost = 80
)

// cutter weighs the places where a video could be cut. It counts the output's frames.
type cutter struct {
	source, output *media.Index
	frames         int
	// keyint is the encoder's own distance between keyframes. With grid set, cuts fall only on its multiples.
	keyint int
	grid   bool
	// cadence prefers those multiples.
	cadence bool
	// keys are the frames at which decoding can start, and scenes those of them that begin a new shot.
	keys, scenes []int
	// restarts says that the encoder writes a keyframe at each scene anyway, and counts keyint from there.
	restarts bool
	// work[n] is the cost of the frames before n.
	work []float64
	// decode is the cost of decoding a frame only to reach a later one, and start that of a process.
	decode, start float64
	// borrowCost is the codec's, and loan its LoanGain where the last chunks can use it.
	borrowCost, loan float64
	// longest bounds a chunk.
	longest int
}

func (p *Plan) newCutter(packets *media.Index, c *codec.Codec) *cutter {
	v, source, index := p.video(), p.Source.Video, p.outputIndex(packets)
	width, height := OutputSize(v, source)
	effort := c.Cost(p.Job.tuning(c)) * float64(width*height)
	cut := &cutter{
		source:     packets,
		output:     index,
		frames:     len(index.Frames),
		keyint:     keyint(c, v, p.StatedRate()),
		grid:       v.FixedKeyint,
		restarts:   c.DetectsScenes && !v.FixedKeyint,
		work:       work(index.Frames),
		decode:     float64(source.Width*source.Height) / effort,
		start:      startCost * 1280 * 720 / effort,
		borrowCost: c.BorrowCost,
		cadence:    c.KeepsCadence,
		longest:    longestChunk,
		keys:       keyframes(index),
	}
	if cut.scenes = withUnlikeGOPs(scenes(cut.keys), cut.keys, index.Frames); p.Estimates {
		cut.longest = min(longestChunk, cut.frames/steeredChunks)
	}
	return cut
}

// keyframes lists the frames at which decoding can start.
func keyframes(index *media.Index) []int {
	keys := []int{0}
	for _, key := range index.Keyframes {
		if frame := index.FrameAt(key.PTS); frame > keys[len(keys)-1] && frame < len(index.Frames) {
			keys = append(keys, frame)
		}
	}
	return keys
}

func keyint(c *codec.Codec, v recipe.Video, rate media.Rational) int {
	return c.Keyint(codec.Settings{Keyint: v.Keyint, Params: v.Params}, rate.Float())
}

// Pieces is the number of chunks that a video falls into without a keyframe being added.
func Pieces(c *codec.Codec, v recipe.Video, source media.Video, frames int) int {
	return ceilDiv(frames, keyint(c, v, source.FrameRate))
}

// work takes the source's own bits as the hint they are: busy frames take longer, but far from in proportion.
func work(frames []media.Frame) []float64 {
	const floor = 0.15
	var sizes []float64
	for part := range slices.Chunk(frames, block) {
		sizes = append(sizes, math.Sqrt(usualSize(part)))
	}
	sums, mean := make([]float64, len(frames)+1), sum(sizes)/float64(len(sizes))
	for i := range frames {
		sums[i+1] = sums[i] + floor + (1-floor)*sizes[i/block]/mean
	}
	return sums
}

// block is a second or so, in frames.
const block = 24

// usualSize leaves out the keyframes among some frames, and the smallest of their B-frames.
func usualSize(frames []media.Frame) float64 {
	frames = slices.SortedFunc(slices.Values(frames), func(a, b media.Frame) int { return cmp.Compare(a.Size, b.Size) })
	return float64(frames[len(frames)*2/3].Size) + 1
}

// withUnlikeGOPs adds to the scenes each keyframe after a long gap at which the frames change their size: shots can be of one length.
func withUnlikeGOPs(scenes, keys []int, frames []media.Frame) []int {
	for i, key := range keys[1:] {
		if key-keys[i] >= 4*block && key+block <= len(frames) &&
			math.Abs(math.Log(usualSize(frames[key-block:key])/usualSize(frames[key:key+block]))) > math.Log(1.6) {
			scenes = append(scenes, key)
		}
	}
	slices.Sort(scenes)
	return slices.Compact(scenes)
}

// scenes picks the keyframes that came early. The source's encoder had a reason for them: a cut.
func scenes(keys []int) []int {
	longest := 0
	for i := 1; i < len(keys); i++ {
		longest = max(longest, keys[i]-keys[i-1])
	}
	const jitter = 4 // open GOPs move a regular keyframe by a few B-frames
	var found []int
	for i := 1; i < len(keys); i++ {
		if keys[i]-keys[i-1] < longest-jitter {
			found = append(found, keys[i])
		}
	}
	return found
}

// cost is the time that the chunk of frames [from, to) takes.
func (c *cutter) cost(from, to int) float64 {
	key := c.keys[sort.SearchInts(c.keys, from+1)-1]
	return c.start + c.decode*float64(from-key) + c.work[to] - c.work[from]
}

// keyframes is how many the encoder pays for in the chunk [from, to).
func (c *cutter) keyframes(from, to int) float64 {
	at, onScene := slices.BinarySearch(c.scenes, from)
	if !c.restarts {
		if onScene {
			// The first frame of a scene is nearly as large whether or not it is a keyframe.
			return float64(ceilDiv(to-from, c.keyint)) - 0.7
		}
		return float64(ceilDiv(to-from, c.keyint))
	}
	count := 0
	for ; at < len(c.scenes) && c.scenes[at] < to; at++ {
		count += ceilDiv(c.scenes[at]-from, c.keyint)
		from = c.scenes[at]
	}
	return float64(count + ceilDiv(to-from, c.keyint))
}

// span is how long workers take over the chunks between cuts, each taking the longest that is left.
// At the end, the first to finish lends its CPUs to the last.
func (c *cutter) span(cuts []int, workers int) float64 {
	costs := make([]float64, len(cuts)-1)
	for i := range costs {
		costs[i] = c.cost(cuts[i], cuts[i+1])
	}
	slices.Sort(costs)
	loads := make([]float64, min(workers, 2*len(costs)))
	for _, cost := range slices.Backward(costs) {
		loads[slices.Index(loads, slices.Min(loads))] += cost
	}
	slices.Sort(loads)
	span := 0.0
	for i, load := range loads {
		lender := min(load, loads[len(loads)-1-i])
		span = max(span, lender+(load-lender)/(1+c.loan))
	}
	return span
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
