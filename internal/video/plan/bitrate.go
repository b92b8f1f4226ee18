package plan

import (
	"fmt"
	"math"
	"regexp"

	"github.com/dustin/go-humanize"

	"headroom/internal/video/codec"
)

// Tolerance is how far a video may be from its bitrate, and a file under its target size.
const Tolerance = 0.02

// Budget is the least and the most bytes that the video's packets should come to.
type Budget struct{ Low, High float64 }

func (b Budget) aim() float64 { return (b.Low + b.High) / 2 }

// miss is how far outside the budget a total is, as a part of it.
func (b Budget) miss(total float64) float64 { return max(0, b.Low-total, total-b.High) / b.aim() }

// Budgeted reports whether the recipe sets the video's bitrate or the file's size.
func (p *Plan) Budgeted() bool { return p.Job.Recipe.Video.Budgeted() }

// Budget is that of the recipe's bitrate, or of its size in a file that holds so many other bytes.
func (p *Plan) Budget(others int64) Budget {
	if size := float64(p.Job.Recipe.Video.TargetSize); size > 0 {
		return Budget{(1-Tolerance)*size - float64(others), size - float64(others)}
	}
	bytes := float64(p.Job.Recipe.Video.Bitrate) * p.At(p.Frames()).Seconds() / 8
	return Budget{(1 - Tolerance) * bytes, (1 + Tolerance) * bytes}
}

// ContainerBytes is about what a file takes beside the packets of its tracks.
func (p *Plan) ContainerBytes() int64 {
	packets := p.Frames()
	for _, t := range p.Tracks {
		packets += t.Packets
	}
	if p.Job.Container == "mkv" || p.Job.Container == "webm" {
		return 1200 + 7*int64(packets)
	}
	return 1500 + 12*int64(packets)
}

// leastBitrate is what every encoder can be asked for.
const leastBitrate = 1000

// sizeBitrate is about the bitrate that the target size leaves to the video.
func (p *Plan) sizeBitrate() int64 {
	left := p.Budget(p.ContainerBytes() + p.TrackBytes(func(Track) bool { return true })).aim()
	return int64(min(8*left/p.At(p.Frames()).Seconds(), 2e9))
}

func (p *Plan) checkSize() error {
	return p.CheckSize(p.ContainerBytes() + p.TrackBytes(func(Track) bool { return true }))
}

// CheckSize says if so many bytes beside the video leave no room for it.
func (p *Plan) CheckSize(others int64) error {
	size := p.Job.Recipe.Video.TargetSize
	if size == 0 || 8*p.Budget(others).aim()/p.At(p.Frames()).Seconds() >= leastBitrate {
		return nil
	}
	return fmt.Errorf("`recipe.video.targetSize` %s leaves no room for the video: the other tracks and the container take about %s; "+
		"give more, or pass `recipe.audio.bitrate` or `recipe.audio.tracks`", humanize.Bytes(uint64(size)), humanize.Bytes(uint64(others)))
}

// rateParam matches the parameters with which a user sets up the encoder's own rate control, as for a constant bitrate.
var rateParam = regexp.MustCompile(`(?:^|:)(?:vbv-[\w-]+|nal-hrd|strict-cbr|filler|\w*rate|ratetol|bufsize|crf|qp|pass|stats|zones|rc|tbr|mbr|pred-struct)=`)

// estimates reports whether a budget is shared out by a cheap pass over the video. Else each chunk has the same bitrate.
func (p *Plan) estimates(c *codec.Codec) bool {
	// A step of a whole CRF changes a size by about 5%, so it takes a few chunks to land between two steps.
	tooCoarse := c.WholeCRF && Pieces(c, p.video(), p.Source.Video, p.Frames()) < 3
	return p.Budgeted() && c.Named == nil && c.Hardware == "" && !tooCoarse && !rateParam.MatchString(p.Job.Recipe.Video.Params)
}

// estimateCRF is a guess at the one that the budget allows, since the chunks' sizes fall at different slopes from there.
// Footage of middling hardness takes about half the usual cap at the default CRF.
func (p *Plan) estimateCRF(c *codec.Codec) float64 {
	width, height := OutputSize(p.video(), p.Source.Video)
	usual := float64(c.UsualCap(width*height, p.fps())) / 2
	steps := math.Log(usual/float64(max(1, p.Tasks[0].Rates[0].Bitrate))) / c.SizePerCRF
	return c.DefaultCRF + math.Round(min(max(steps, -c.MaxCRF/5), c.MaxCRF/5))
}

// EstimateKey names the estimate of the chunk with this key.
func EstimateKey(key string) string { return digest(key, "estimate") + ".nut" }
