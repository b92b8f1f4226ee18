package transcode

import (
	"headroom/internal/video/codec"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// chooseCodec is the recipe's codec, or the default for this source.
func (j *job) chooseCodec(source media.Video) (*codec.Codec, error) {
	r := j.run
	c, err := r.codecFor(j.container, source.Colour.HighDynamicRange())
	if err != nil || !r.Replace {
		return c, err
	}
	return plan.Successor(c, r.Recipe.Video, j.container, source), nil
}

// checkGeneration refuses to trade a source for a file in an older codec that nobody named.
func (j *job) checkGeneration(c *codec.Codec, source media.Source) error {
	video := source.Video
	if j.run.Recipe.Video.Codec != "" || codec.Generation(c.Name) >= codec.Generation(video.Codec) {
		return nil
	}
	return j.checkLosses(loss.New(loss.Codec, source.Number(video.Stream),
		"%s becomes the older %s, since no newer codec fits the container and the settings given", video.Codec, c.Name))
}
