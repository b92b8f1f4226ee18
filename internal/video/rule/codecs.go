package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"headroom/internal/text/spelling"
	"headroom/internal/video/recipe"
)

// codecs are ffprobe's names for those that videos are kept in.
var codecs = strings.Fields(`h264 hevc vvc av1 vp9 vp8 vp7 vp6 vp6a vp6f vp5 vp3 theora mpeg1video mpeg2video mpeg4 msmpeg4v1 msmpeg4v2 msmpeg4v3
	h261 h263 h263p flv1 vc1 wmv1 wmv2 wmv3 rv10 rv20 rv30 rv40 rv60 svq1 svq3 cinepak indeo2 indeo3 indeo4 indeo5 msvideo1 msrle qtrle rpza smc
	prores prores_raw dnxhd cfhd apv aic hap dxv notchlc hq_hqa hqx speedhq dvvideo mjpeg mjpegb jpeg2000 jpegls jpegxl png apng gif tiff dpx exr
	ffv1 ffvhuff huffyuv utvideo magicyuv lagarith rawvideo v210 v410 r210 dirac snow cavs avs2 avs3 evc
	tscc tscc2 cscd fraps zmbv vmnc flashsv flashsv2 mss1 mss2 g2m screenpresso binkvideo smackvideo amv`)

var otherNames = map[string]string{
	"avc": "h264", "x264": "h264", "h265": "hevc", "x265": "hevc", "h266": "vvc", "mpeg1": "mpeg1video", "mpeg2": "mpeg2video",
	"xvid": "mpeg4", "divx": "mpeg4", "dv": "dvvideo", "dnxhr": "dnxhd", "cineform": "cfhd",
}

// ParseCodec gives ffprobe's name for a codec, which may be written like H.265 or MPEG-2.
func ParseCodec(text string) (string, error) {
	name := strings.NewReplacer(".", "", "-", "").Replace(strings.ToLower(text))
	if name = cmp.Or(otherNames[name], name); !slices.Contains(codecs, name) {
		return "", fmt.Errorf("there is no video codec %q; %s", text, spelling.Hint(text, codecs))
	}
	return name, nil
}

// ParseLanguage gives the one name for a language's several codes. Audio that states none is und.
func ParseLanguage(text string) (string, error) {
	if base := recipe.BaseLanguage(text); base != "" {
		return base, nil
	}
	return "", fmt.Errorf("%q is no language; give a code such as en, fra or und", text)
}
