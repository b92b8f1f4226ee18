package plan

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// fitted is the width and the height to scale to: those asked for, but none over the picture's own without Upscale.
func fitted(v recipe.Video, source media.Video) (width, height int) {
	picture := source.Picture()
	switch wider, taller := v.Width > picture.Width, v.Height > picture.Height; {
	case v.Upscale || !wider && !taller:
		return v.Width, v.Height
	case (wider || v.Width == 0) && (taller || v.Height == 0):
		return 0, 0
	}
	return min(v.Width, max(2, picture.Width&^1)), min(v.Height, max(2, picture.Height&^1))
}

// scaleSize is written in terms of the input, since the user's filter may have changed its size.
func scaleSize(v recipe.Video, format media.PixelFormat, lines int) string {
	switch {
	case v.Width > 0 || v.Height > 0:
		return fmt.Sprintf("%d:%d", cmp.Or(v.Width, -2), cmp.Or(v.Height/lines*lines, -lines))
	case format.Chroma() == 444:
		return "iw:ih"
	default:
		return fmt.Sprintf("trunc(iw/2)*2:trunc(ih/%d)*%[1]d", lines)
	}
}

// OutputSize is about the size of the encoded picture.
func OutputSize(v recipe.Video, source media.Video) (width, height int) {
	picture := source.Picture()
	v.Width, v.Height = fitted(v, source)
	width = cmp.Or(v.Width, v.Height*picture.Width/picture.Height, picture.Width)
	height = cmp.Or(v.Height, v.Width*picture.Height/picture.Width, picture.Height)
	return width, height
}

// SteadyChain holds a source to one size, format, matrix and range. A picture of another shape keeps it, between black bars.
func SteadyChain(v media.Video) string {
	size, bars := fmt.Sprintf("%d:%d", v.Width, v.Height), ""
	if len(v.Reshapes) > 0 {
		// These go by time, because ffmpeg 9 does not tell its filters of a new pixel aspect.
		spans := append([]media.Reshape{{Shape: v.Shape()}}, v.Reshapes...)
		side := func(whole, step int, part func(shape float64) float64) string {
			return byTime(spans, func(shape float64) int {
				if part(shape) >= 1 {
					return whole
				}
				return min(whole, step*max(1, int(math.Round(float64(whole)*part(shape)/float64(step)))))
			})
		}
		size = fmt.Sprintf("w='%s':h='%s':eval=frame",
			side(v.Width, 2, func(shape float64) float64 { return shape / v.Shape() }),
			side(v.Height, 4, func(shape float64) float64 { return v.Shape() / shape }))
		// An offset of whole pairs of lines leaves each field in its place.
		bars = fmt.Sprintf(",pad=%d:%d:(ow-iw)/2:trunc((oh-ih)/8)*4:eval=frame", v.Width+v.Width&1, v.Height+v.Height&1)
	}
	if v.Surveyed && v.Interlaced() {
		size += ":interl=-1"
	}
	if len(v.Codings) > 0 && !v.PixelFormat.RGB() {
		// The scaler is to leave the levels as they are.
		size, bars = size+fmt.Sprintf(":in_range=%s:out_range=%[1]s", v.Colour.Range), ","+steadyColours(v)+bars
	}
	aspect := cmp.Or(v.PixelAspect, media.Rational{Num: 1, Den: 1})
	return fmt.Sprintf("scale=%s,format=%s%s,setsar=%s:max=65535", size, v.PixelFormat, bars, aspect)
}

// byTime is an expression for the value of the span that a frame lies in. It halves the list, since ffmpeg limits the nesting.
func byTime(spans []media.Reshape, value func(shape float64) int) string {
	half := len(spans) / 2
	if half == 0 {
		return fmt.Sprint(value(spans[0].Shape))
	}
	from := (spans[half].At - time.Millisecond/2).Seconds()
	return fmt.Sprintf("if(lt(t,%.6f),%s,%s)", from, byTime(spans[:half], value), byTime(spans[half:], value))
}

// noteSize tells where the output's size may not be the one that the user expects.
func (p *Plan) noteSize(format media.PixelFormat, lines int) {
	asked, v, source := p.Job.Recipe.Video, p.video(), p.Source.Video
	picture := source.Picture()
	if v.Width == 0 && v.Height == 0 && v.Filter == "" && format.Chroma() != 444 {
		if width, height := picture.Width&^1, picture.Height/lines*lines; width != picture.Width || height != picture.Height {
			p.note(diag.SizeAdjusted, "%dx%d is scaled to %dx%d, because %s needs whole pairs of pixels", picture.Width, picture.Height, width, height, format)
		}
	}
	switch upright := picture.Height > picture.Width; {
	case p.Job.Streams():
	case v.Width != asked.Width || v.Height != asked.Height:
		p.note(diag.SizeAdjusted, "the video is %dx%d, and is not enlarged; pass `recipe.video.upscale` for the size asked for", picture.Width, picture.Height)
	case upright && v.Width == 0 && v.Height > 0 && v.Height < picture.Height:
		p.note(diag.SizeAdjusted, "the video is portrait, so `recipe.video.height` %d is its long side; `recipe.video.width` %[1]d gives what a ladder calls %[1]dp", v.Height)
	}
	if len(source.Reshapes) > 0 {
		first := source.Reshapes[0]
		p.lose(loss.Video, source.Stream, "its video changes size or shape: the parts that are not %.2f:1, first at %s, are fitted into %dx%d "+
			"between black bars", source.Shape(), media.FormatTime(max(0, first.At-p.Source.Start)), source.Width, source.Height)
	}
}
