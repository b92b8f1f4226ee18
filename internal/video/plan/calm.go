package plan

import (
	"sort"

	"headroom/internal/video/codec"
)

// calm reports whether the frames [from, to) can do with less searching, by their packets' sizes. Nothing is decoded.
// Fast motion cannot. Nor can a coarse source that moves: a search finds the frames that were coded best, and builds on them.
// Where the sizes tell nothing, as of ProRes, the frames are not calm.
func (p *Plan) calm(cutter *cutter, from, to int) bool {
	// The most that a frame may take of its keyframe's bytes, in a coarse source and in a fine one.
	const still, slow = 0.1, 0.35
	frames := cutter.output.Frames
	var all, predicted, keyframes float64
	for i := from; i < to; i++ {
		all += float64(frames[i].Size)
		if key := cutter.keys[sort.SearchInts(cutter.keys, i+1)-1]; key != i {
			predicted, keyframes = predicted+float64(frames[i].Size), keyframes+float64(frames[key].Size)
		}
	}
	width, height := OutputSize(p.video(), p.Source.Video)
	seconds := (p.At(to) - p.At(from)).Seconds()
	fine := 8*all > 2*float64(codec.H264.UsualCap(width*height, p.fps()))*seconds
	return predicted < still*keyframes || fine && predicted < slow*keyframes
}
