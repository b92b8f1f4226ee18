package plan

import (
	"cmp"
	"fmt"
	"strings"

	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// toneMap is the filter chain that scales an HDR video and turns it into BT.709. It uses only filters
// that every ffmpeg has: zscale is missing from conda-forge's. Its curve is fixed for the whole video,
// so no brightness changes at a join.
func toneMap(source media.Video, filter, scale string, format media.PixelFormat) string {
	// Up to the knee, light keeps its ratio to white. From there it is squeezed, so that the source's peak becomes SDR's.
	const white, knee = hdrWhite, 0.5
	peak := 1000.0
	// From the signal, 0 to 1, to cd/m², by ITU-R BT.2100. HLG is shown as on a display of 1000 cd/m².
	light := "1000*pow(if(lte(ld(0),0.5),ld(0)*ld(0)/3,(exp((ld(0)-0.55991073)/0.17883277)+0.28466892)/12),1.2)"
	if hdr := source.HDR; source.Colour.Transfer == "smpte2084" {
		light = "st(0,pow(ld(0),1/78.84375));10000*pow(max(ld(0)-0.8359375,0)/(18.8515625-18.6875*ld(0)),1/0.1593017578125)"
		if hdr.Light != nil && hdr.Light.MaxContent > 0 {
			peak = float64(hdr.Light.MaxContent)
		} else if hdr.Display != nil && hdr.Display.MaxLuminance > 0 {
			peak = hdr.Display.MaxLuminance
		}
	}
	top := (min(max(peak, 400), 10000)/white - knee) / (1 - knee)
	curve := fmt.Sprintf("st(0,val/maxval);st(1,(%s)/%d);st(2,(ld(1)-%g)/%g);0.5+maxval*if(lt(ld(2),0),ld(1),min(1,%g+%g*ld(2)*(1+ld(2)/%.2f)/(1+ld(2))))",
		light, white, knee, 1-knee, knee, 1-knee, top*top)
	given := recipe.FilterColour(filter)
	matrix := cmp.Or(given.Matrix, scalerMatrices[source.Colour.Matrix], "bt2020")
	chain := []string{"scale=" + scale + ":in_color_matrix=" + matrix, "format=gbrp16le", eachPrimary(curve)}
	if cmp.Or(given.Primaries, source.Colour.Primaries) != "bt709" {
		// BT.2020's primaries in terms of BT.709's, in linear light. Colours beyond those are clipped.
		chain = append(chain, "colorchannelmixer=rr=1.6605:rg=-0.5876:rb=-0.0728:gr=-0.1246:gg=1.1329:gb=-0.0083:br=-0.0182:bg=-0.1006:bb=1.1187")
	}
	return strings.Join(append(chain, eachPrimary("0.5+maxval*pow(val/maxval,1/2.4)"),
		"setparams=color_primaries=bt709:color_trc=bt709", "scale=out_color_matrix=bt709:out_range=tv", "format="+string(format),
		"sidedata=delete:type=MASTERING_DISPLAY_METADATA", "sidedata=delete:type=CONTENT_LIGHT_LEVEL"), ",")
}

func eachPrimary(expression string) string {
	return fmt.Sprintf("lutrgb=r='%[1]s':g='%[1]s':b='%[1]s'", expression)
}
