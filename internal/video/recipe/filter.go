package recipe

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/media"
)

// Filters whose output for a frame depends on that frame and its time alone. A plan makes fps one of them.
var perFrameFilters = strings.Fields(`
	ass avgblur bilateral boxblur cas chromakey chromanr colorbalance colorchannelmixer colorcontrast colorcorrect
	colorkey colorlevels colormatrix colorspace colortemperature convolution copy crop curves deband deblock delogo
	drawbox drawgrid drawtext edgedetect eq exposure fillborders format fps gblur geq gradfun hflip hue lenscorrection
	limiter lut lut1d lut3d lutrgb lutyuv median monochrome negate nlmeans null overlay pad perspective removegrain rotate
	scale setdar setfield setparams setrange setsar smartblur subtitles tonemap transpose unsharp vflip vibrance zscale`)

// Filters that also read the frames just before and after.
var neighbourFilters = strings.Fields(`atadenoise bwdif estdif hqdn3d w3fdif yadif`)

// KeepsFramesBack reports whether a filter gives a frame only once it has seen a later one.
func KeepsFramesBack(name string) bool {
	return name == "fps" || slices.Contains(neighbourFilters, name)
}

// Filters that add, drop or move frames.
var retimingFilters = strings.Fields(`
	decimate detelecine fps framerate framestep interlace loop minterpolate mpdecimate pullup reverse select
	separatefields setpts telecine thumbnail tile tinterlace tpad trim untile weave zoompan`)

var (
	readingFilters = strings.Fields(`ass lut1d lut3d movie removelogo sendcmd subtitles`)
	deinterlacers  = strings.Fields(`bwdif estdif fieldmatch kerndeint nnedi w3fdif yadif`)
)

// countsFrames finds the expression variables, and the options, that count from the first frame a filter saw.
var countsFrames = regexp.MustCompile(`\b(?:n|N|in|on|frame_num|random|timecode)\b`)

// stillImage matches the options of a movie filter that reads one picture, which overlay then keeps up.
var stillImage = regexp.MustCompile(`(?i)^=[^%]*\.(?:png|jpe?g|bmp|tiff?)'?$`)

// Reach is how much of the video a filter chain needs to see to get one frame right.
type Reach int

// The reaches, from least to most.
const (
	OneFrame Reach = iota
	Neighbours
	WholeVideo
)

// CheckFilter refuses a chain whose frames a plan cannot foresee.
func CheckFilter(chain string) error {
	before, _, after := SplitAtRate(chain)
	for _, f := range slices.Concat(splitFilters(before), splitFilters(after)) {
		if f.name == "fps" {
			return errors.New("`recipe.video.filter` takes one fps filter, with only a rate, in a chain with no labels; or pass `recipe.video.fps`")
		} else if slices.Contains(retimingFilters, f.name) {
			return fmt.Errorf("the filter %s adds, drops or moves frames, which a plan cannot foresee; "+
				"use `recipe.start`, `recipe.end`, `recipe.video.fps` or `recipe.video.detelecine`, or run that step with ffmpeg first", f.name)
		}
	}
	return nil
}

// FilterNames lists the filters of a chain.
func FilterNames(chain string) (names []string) {
	for _, f := range splitFilters(chain) {
		if f.name != "" && f.name != "sws_flags" { // which is a graph's own option
			names = append(names, f.name)
		}
	}
	return names
}

// FilterReach gives a chain's reach, and the filter that sets it. One not known here counts as WholeVideo.
func FilterReach(chain string) (reach Reach, filter string) {
	for _, f := range splitFilters(chain) {
		own := WholeVideo
		switch {
		case countsFrames.MatchString(f.options):
		case slices.Contains(perFrameFilters, f.name) || f.name == "movie" && stillImage.MatchString(f.options):
			own = OneFrame
		case slices.Contains(neighbourFilters, f.name):
			own = Neighbours
		}
		if own > reach {
			reach, filter = own, f.name
		}
	}
	return reach, filter
}

// The options of each filter that set a range, and those that set a matrix, primaries or a transfer function.
var (
	rangeOptions = map[string]*regexp.Regexp{
		"scale": regexp.MustCompile(`out_range`), "setparams": regexp.MustCompile(`range=`), "setrange": anyOptions,
		"zscale": regexp.MustCompile(`\b(?:r|range)=`),
	}
	colourOptions = map[string]*regexp.Regexp{
		"colormatrix": anyOptions, "colorspace": anyOptions, "libplacebo": anyOptions, "tonemap": anyOptions,
		"scale": regexp.MustCompile(`out_(?:color_matrix|primaries|transfer)`), "setparams": regexp.MustCompile(`color`),
		"zscale": regexp.MustCompile(`\b(?:[mpt]|matrix|primaries|transfer)(?:in)?=`),
	}
	transferOptions = map[string]*regexp.Regexp{
		"colorspace": anyOptions, "libplacebo": anyOptions, "tonemap": anyOptions, "scale": regexp.MustCompile(`out_transfer`),
		"setparams": regexp.MustCompile(`color_trc`), "zscale": regexp.MustCompile(`\b(?:t|transfer)=`),
	}
	anyOptions = regexp.MustCompile(``)
)

func setsAny(chain string, options map[string]*regexp.Regexp) bool {
	return slices.ContainsFunc(splitFilters(chain), func(f filter) bool { return options[f.name] != nil && options[f.name].MatchString(f.options) })
}

// Converts reports whether a chain may leave the picture in another colour space.
func Converts(chain string) bool { return setsAny(chain, colourOptions) }

// Recolours reports whether a chain may leave the picture in another colour space or range.
func Recolours(chain string) bool { return Converts(chain) || setsAny(chain, rangeOptions) }

// ChangesTransfer reports whether a chain may leave the picture with another transfer function, as from HDR to SDR.
func ChangesTransfer(chain string) bool { return setsAny(chain, transferOptions) }

var (
	matrixOption    = regexp.MustCompile(`\b(?:out_color_matrix|colorspace|matrix|m)=\D*(709|601|470|170|2020)`)
	primariesOption = regexp.MustCompile(`\b(?:out_primaries|color_primaries|primaries|p)=\D*(709|2020)`)
)

// FilterColour has the matrix and the primaries that a chain names last, if it names any, as the scale filter spells them.
func FilterColour(chain string) (c media.Colour) {
	for _, f := range splitFilters(chain) {
		if colourOptions[f.name] == nil {
			continue
		}
		if match := matrixOption.FindStringSubmatch(f.options); match != nil {
			c.Matrix = "bt" + strings.Replace(match[1], "170", "601", 1)
		}
		if match := primariesOption.FindStringSubmatch(f.options); match != nil {
			c.Primaries = "bt" + match[1]
		}
	}
	return c
}

// Filters that leave each line where it is, and mix it with no other.
var lineFilters = strings.Fields(`
	ass copy drawbox drawgrid drawtext eq hflip hue limiter lut lutyuv movie negate null overlay setdar setfield setparams
	setrange setsar subtitles`)

var (
	topEdge      = regexp.MustCompile(`^=[^:=]+:[^:=]+:[^:=]+:(\d+)(?::[^:=]+)?$|[=:]y=(\d+)(?::|$)`)
	scalesFields = regexp.MustCompile(`\binterl=-?1\b`)
)

// KeepsFields reports whether a chain is known to leave the two fields of a frame apart, and in their order.
func KeepsFields(chain string) bool {
	return !slices.ContainsFunc(splitFilters(chain), func(f filter) bool {
		if edge := topEdge.FindStringSubmatch(f.options); edge != nil && (f.name == "crop" || f.name == "pad") {
			lines, _ := strconv.Atoi(edge[1] + edge[2])
			return lines%4 != 0 // each field of 4:2:0 has its own pairs of lines
		}
		return !slices.Contains(lineFilters, f.name) && (f.name != "scale" || !scalesFields.MatchString(f.options))
	})
}

// DeniesFields reports whether a chain says that the picture is progressive.
func DeniesFields(chain string) bool {
	return slices.ContainsFunc(splitFilters(chain), func(f filter) bool {
		return (f.name == "setfield" || f.name == "setparams") && strings.Contains(f.options, "=prog")
	})
}

// Deinterlaces reports whether a chain makes the picture progressive, or says that it is.
func Deinterlaces(chain string) bool {
	return DeniesFields(chain) || slices.ContainsFunc(splitFilters(chain), func(f filter) bool { return slices.Contains(deinterlacers, f.name) })
}

var formatOption = regexp.MustCompile(`^=(?:pix_fmts=)?(\w+)`)

// FilterFormat is the pixel format that a chain's last format filter names, if it has one.
func FilterFormat(chain string) (format media.PixelFormat) {
	for _, f := range splitFilters(chain) {
		if match := formatOption.FindStringSubmatch(f.options); f.name == "format" && match != nil {
			format = media.PixelFormat(match[1])
		}
	}
	return spelled(format)
}

// ReadsFiles reports whether a chain may read files of its own, whose content its text does not tell.
func ReadsFiles(chain string) bool {
	return slices.ContainsFunc(splitFilters(chain), func(f filter) bool {
		return slices.Contains(readingFilters, f.name) || strings.Contains(f.options, "file=")
	})
}
