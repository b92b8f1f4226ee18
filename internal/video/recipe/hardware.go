package recipe

import (
	"errors"
	"fmt"
	"slices"

	"headroom/internal/video/codec"
)

// AnyHardware is the Hardware that takes the first kind of device that works, or else the CPU.
const AnyHardware = "auto"

// HardwareChoices lists the values of Video.Hardware.
func HardwareChoices() []string { return append(slices.Clone(codec.HardwareKinds), AnyHardware) }

// OnHardware is a codec on a kind of device, unless v asks for what that cannot do.
func (v Video) OnHardware(c *codec.Codec, kind string) (*codec.Codec, error) {
	for _, s := range []struct {
		flag  string
		asked bool
	}{
		{"`recipe.video.encoder`", v.Encoder != ""}, {"`recipe.video.tune`", v.Tune != ""}, {"`recipe.video.params`", v.Params != ""}, {"`recipe.video.filmGrain`", v.FilmGrain != 0},
		// A device writes its quantiser into the parameter sets, so chunks at different ones could not be joined.
		{"`recipe.video.targetQuality`", v.Quality != nil},
	} {
		if s.asked {
			return nil, errors.New("a hardware encoder does not take " + s.flag)
		}
	}
	h, err := c.OnHardware(kind)
	if err != nil {
		return nil, err
	}
	if v.PixelFormat != "" && !slices.Contains(h.PixelFormats, v.PixelFormat) {
		return nil, fmt.Errorf("%s does not take `recipe.video.pixelFormat` %s", h.Encoder, v.PixelFormat)
	}
	if _, err := h.Profile(v.Profile); v.Profile != "" && err != nil {
		return nil, fmt.Errorf("%s does not take `recipe.video.profile` %s", h.Encoder, v.Profile)
	}
	return h, nil
}
