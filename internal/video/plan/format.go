package plan

import (
	"cmp"
	"fmt"
	"slices"

	"headroom/internal/video/codec"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// fileVideo is the recipe's video, with what one file of this source needs in order to play rightly.
func (j Job) fileVideo(source media.Video) recipe.Video {
	v := j.Recipe.Video
	v.Width, v.Height = fitted(v, source)
	v.Deinterlace = v.Deinterlace || leavesFields(v.Filter, source) && !j.keepsFields(source)
	// In 8 bits, PQ and HLG have bands, and the players that need 8-bit H.264 show them washed out.
	if c, err := j.Encoder.Find(); err == nil && c.Name == codec.H264.Name && source.Colour.HighDynamicRange() && !recipe.ChangesTransfer(v.Filter) {
		format, _ := pixelFormat(c, v, source.PixelFormat) // planning reports a profile that does not fit
		v.ToneMap = v.ToneMap || format.Depth() == 8 && source.PixelFormat.Depth() > 8
	}
	return v
}

// leavesFields reports whether a source has fields that the user's filter does not deal with. No deinterlacer
// finds those of a picture that has been turned.
func leavesFields(filter string, source media.Video) bool {
	return source.Interlaced() && !recipe.Deinterlaces(filter) || source.FieldsMoved() && !recipe.DeniesFields(filter)
}

// keepsFields reports whether the output can be interlaced. Only x264 codes fields so that players find them, and it
// marks every frame so: for the sake of a few, players would deinterlace them all.
func (j Job) keepsFields(source media.Video) bool {
	e, v := j.Encoder, j.Recipe.Video
	return e.Codec == codec.H264.Name && e.Named == nil && e.Hardware == "" && v.Profile != "baseline" &&
		!source.FieldsMoved() && recipe.KeepsFields(v.Filter) &&
		source.Flagged != media.FewFrames && (!source.Surveyed || v.Height%4 == 0)
}

// ExpectsProgressive reports whether a frame that is flagged as interlaced would show the plan to be wrong.
func (p *Plan) ExpectsProgressive() bool {
	source := p.Source.Video
	return source.Flagged == media.NoFrames || !source.Interlaced() && !recipe.Deinterlaces(p.Renditions[0].Filter) && !p.Timing.Film
}

// pixelFormat is the one asked for, or else the smallest that keeps the most of the depth and colour that the source,
// or the user's filter, gives. Few devices decode more than 8-bit 4:2:0 in H.264, so there more has to be asked for.
func pixelFormat(c *codec.Codec, v recipe.Video, source media.PixelFormat) (media.PixelFormat, error) {
	if v.PixelFormat != "" {
		return v.PixelFormat, nil
	}
	if lossless := v.CRF != nil && *v.CRF == 0; c.Name == codec.H264.Name && v.Profile == "" && !lossless {
		source = "yuv420p"
	}
	source = cmp.Or(recipe.FilterFormat(v.Filter), source)
	formats := slices.Clone(c.PixelFormats)
	if v.Profile != "" {
		profile, err := c.Profile(v.Profile)
		if err != nil {
			return "", err
		}
		if formats = slices.DeleteFunc(formats, func(f media.PixelFormat) bool { return !profile.Admits(f) }); len(formats) == 0 {
			return "", fmt.Errorf("profile %s holds none of the encoder's pixel formats; leave out `recipe.video.profile`", v.Profile)
		}
	}
	return slices.MinFunc(formats, func(a, b media.PixelFormat) int {
		return cmp.Or(
			cmp.Compare(min(b.Depth(), source.Depth()), min(a.Depth(), source.Depth())),
			cmp.Compare(min(b.Chroma(), source.Chroma()), min(a.Chroma(), source.Chroma())),
			cmp.Compare(a.Depth(), b.Depth()), cmp.Compare(a.Chroma(), b.Chroma()))
	}), nil
}

// Successor is the codec for a file that is to replace its source, where the recipe names none. It is the usual one,
// unless another that the container and the recipe allow gives up less of the source's generation, depth and chroma.
func Successor(usual *codec.Codec, v recipe.Video, container *recipe.Container, source media.Video) *codec.Codec {
	if v.Codec != "" || v.Params != "" { // which are one encoder's
		return usual
	}
	if v.ToneMap && source.Colour.HighDynamicRange() {
		source.PixelFormat = "yuv420p"
	}
	kept := func(c *codec.Codec) []int {
		format, _ := pixelFormat(c, v, source.PixelFormat) // planning reports a profile that does not fit
		return []int{
			min(codec.Generation(c.Name), codec.Generation(source.Codec)),
			min(format.Depth(), source.PixelFormat.Depth()), min(format.Chroma(), source.PixelFormat.Chroma()),
		}
	}
	best := usual
	for _, c := range []*codec.Codec{codec.HEVC, codec.AV1} {
		if slices.Contains(container.Video, c.Name) && v.Check(c) == nil && slices.Compare(kept(c), kept(best)) > 0 {
			best = c
		}
	}
	return best
}

// noteFormat names the depth, the chroma and the fields that the output lacks, where the user did not ask for that.
func (p *Plan) noteFormat(c *codec.Codec, format media.PixelFormat, mapped bool) {
	asked, source := p.Job.Recipe.Video, p.Source.Video
	from := cmp.Or(recipe.FilterFormat(asked.Filter), source.PixelFormat)
	why := "the nearest that this codec and profile can hold"
	if c == codec.H264 && asked.Profile == "" || p.Job.Streams() {
		why = "which plays everywhere; `recipe.video.pixelFormat` keeps more"
	}
	if asked.PixelFormat == "" && (!mapped || !asked.ToneMap) {
		if format.Depth() < from.Depth() && !mapped {
			p.lose(loss.Depth, source.Stream, "%s becomes %s, with %d bits a sample, %s", from, format, format.Depth(), why)
		}
		if format.Chroma() < from.Chroma() {
			p.lose(loss.Chroma, source.Stream, "%s becomes %s, with coarser chroma, %s", from, format, why)
		}
	}
	if asked.PixelFormat == "" && (from == source.PixelFormat && source.Transparent() || from != source.PixelFormat && from.Alpha()) {
		p.lose(loss.Alpha, source.Stream, "the transparency is left out: %s becomes %s", from, format)
	}
	if mapped && !asked.ToneMap && !p.Job.Streams() {
		p.lose(loss.HDR, source.Stream, "the HDR video becomes SDR, because 8-bit H.264 cannot hold it; `recipe.video.codec` hevc keeps it")
	}
	if p.video().Deinterlace && asked.Deinterlacer() == "" && !p.Timing.Retimes() && !recipe.Deinterlaces(asked.Filter) {
		p.lose(loss.Interlacing, source.Stream, "the interlaced frames are deinterlaced, which halves their rate of motion; "+
			"pass `recipe.video.deinterlace` to ask for that, or `recipe.video.fieldRate` to keep it")
	}
}
