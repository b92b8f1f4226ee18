package plan

import (
	"headroom/internal/video/codec"
	"headroom/internal/video/loss"
)

// noteLosses names the metadata that the source's picture has and the output's will not.
func (p *Plan) noteLosses(c *codec.Codec, settings codec.Settings, mapped bool) {
	source := p.Source.Video
	if hdr10 := settings.HDR.Display != nil || settings.HDR.Light != nil; hdr10 && c.Name == codec.VP9.Name {
		p.lose(loss.HDR, source.Stream, "the HDR10 mastering metadata is left out, because vp9 cannot carry it; hevc and av1 can")
	} else if hdr10 && c.Hardware != "" {
		p.lose(loss.HDR, source.Stream, "the HDR10 mastering metadata may be left out by %s; the CPU's encoder keeps it", c.Encoder)
	} else if hdr10 && !c.KeepsHDR10() {
		p.lose(loss.HDR, source.Stream, "the HDR10 mastering metadata is left out, because the encoder's args lack {masterDisplay} or {maxCLL}")
	}
	for _, kind := range source.HDR.Dynamic {
		if !mapped {
			p.lose(loss.HDR, source.Stream, "the %s metadata is left out", kind)
		}
	}
}
