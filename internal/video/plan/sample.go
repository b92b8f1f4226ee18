package plan

import (
	"math"
	"time"

	"headroom/internal/video/codec"
	"headroom/internal/video/media"
)

// Samples spreads short tasks evenly over the video. Together they hold about a fifth of a short one.
// In a long one each is a whole keyframe interval, so that it has the bits of a part of the real encode.
func (p *Plan) Samples(c *codec.Codec, index *media.Index, count int) []Task {
	const shortest = 30
	video := p.video()
	cutter := p.newCutter(index, c)
	frames := min(p.Frames(), max(shortest, min(p.Frames()/(5*count), max(cutter.keyint, shortestUnit), longestChunk/4)))
	count = min(count, p.Frames()/frames)
	tasks := make([]Task, count)
	for i := range tasks {
		first := (2*i+1)*p.Frames()/(2*count) - frames/2
		tasks[i] = p.task(cutter, min(max(first, 0), p.Frames()-frames), frames, p.rates(c))
		if video.Quality != nil {
			tasks[i].Probe = p.probe(cutter, tasks[i])
		}
	}
	return tasks
}

// Trial is what one sample came to.
type Trial struct {
	Task
	Took time.Duration
	// Bytes are those of all its frames, and FirstBytes those of the keyframe that it starts with.
	Bytes, FirstBytes int64
}

// Forecast is what an encode is expected to come to.
type Forecast struct {
	// Work is the time that one worker would need.
	Work  time.Duration
	Bytes int64
	// Spread is the standard error of Bytes, from how the samples differ.
	Spread int64
}

// Predict scales the samples up to the whole plan.
func (p *Plan) Predict(c *codec.Codec, trials []Trial) Forecast {
	interval := keyint(c, p.video(), p.StatedRate())
	var cost, keyframes int
	for _, t := range p.Tasks {
		cost, keyframes = cost+t.Cost, keyframes+ceilDiv(t.Frames, interval)
	}
	var took time.Duration
	var tried, frames int
	var sum, squares float64
	for _, t := range trials {
		took, tried, frames = took+t.Took, tried+t.Cost, frames+t.Frames
		// A short sample has more than its share of keyframes, so they are counted apart.
		first := float64(t.FirstBytes)
		others := max(0, float64(t.Bytes)-first*float64(ceilDiv(t.Frames, interval))) / float64(max(1, t.Frames-ceilDiv(t.Frames, interval)))
		whole := first*float64(keyframes) + others*float64(p.Frames()-keyframes)
		sum, squares = sum+whole, squares+whole*whole
	}
	n := float64(len(trials))
	f := Forecast{Work: time.Duration(float64(took) * float64(cost) / float64(max(1, tried))), Bytes: int64(sum / n)}
	if n > 1 {
		f.Spread = int64(math.Sqrt(max(0, squares-sum*sum/n) / (n - 1) / n * (1 - float64(frames)/float64(p.Frames()))))
	}
	if video := p.VideoBytes(); video > 0 {
		f.Bytes, f.Spread = video, 0
	}
	f.Bytes += p.TrackBytes(func(Track) bool { return true })
	return f
}

// VideoBytes is the size of the video at the recipe's bitrate or size, or 0 where it has none.
func (p *Plan) VideoBytes() int64 {
	return int64(float64(p.Tasks[0].Rates[0].Bitrate) * p.At(p.Frames()).Seconds() / 8)
}

// TrackBytes is about the size of the tracks that pass a test.
func (p *Plan) TrackBytes(counts func(Track) bool) (bytes int64) {
	for _, t := range p.Tracks {
		switch {
		case !counts(t):
		case t.Mix != nil:
			bytes += int64(float64(t.Mix.Bitrate) * t.Mix.Length.Seconds() / 8)
		case t.EncodesAudio():
			bytes += int64(float64(p.AudioRate(t)) * (t.End - p.Origin()).Seconds() / 8)
		default:
			bytes += t.Bytes
		}
	}
	return bytes
}
