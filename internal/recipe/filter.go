package recipe

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"headroom/internal/media"
)

// Filters whose output for a frame depends on that frame and its time alone.
var perFrameFilters = strings.Fields(`
	ass avgblur bilateral boxblur cas chromakey chromanr colorbalance colorchannelmixer colorcontrast colorcorrect
	colorkey colorlevels colormatrix colorspace colortemperature convolution copy crop curves deband deblock delogo
	drawbox drawgrid drawtext edgedetect eq exposure fillborders format gblur geq gradfun hflip hue lenscorrection
	limiter lut lut1d lut3d lutrgb lutyuv median monochrome negate nlmeans null pad perspective removegrain rotate
	scale setdar setfield setparams setrange setsar smartblur subtitles tonemap transpose unsharp vflip vibrance zscale`)

// Filters that also read the frames just before and after.
var neighbourFilters = strings.Fields(`atadenoise bwdif estdif hqdn3d w3fdif yadif`)

// Filters that add, drop or move frames.
var retimingFilters = strings.Fields(`
	decimate detelecine fps framerate framestep interlace loop minterpolate mpdecimate pullup reverse select
	separatefields setpts telecine thumbnail tile tinterlace tpad trim untile weave zoompan`)

var (
	colourFilters  = strings.Fields(`colormatrix colorspace libplacebo setparams setrange tonemap zscale`)
	readingFilters = strings.Fields(`ass lut1d lut3d movie removelogo sendcmd subtitles`)
	deinterlacers  = strings.Fields(`bwdif estdif fieldmatch kerndeint nnedi w3fdif yadif`)
)

// countsFrames finds the expression variables, and the options, that count from the first frame a filter saw.
var countsFrames = regexp.MustCompile(`\b(?:n|N|in|on|frame_num|random|timecode)\b`)

// Reach is how much of the video a filter chain needs to see to get one frame right.
type Reach int

// The reaches, from least to most.
const (
	OneFrame Reach = iota
	Neighbours
	WholeVideo
)

// CheckFilter refuses a chain that would break the frame-for-frame match of source and output.
func CheckFilter(chain string) error {
	for _, f := range splitFilters(chain) {
		if slices.Contains(retimingFilters, f.name) {
			return fmt.Errorf("the filter %s adds, drops or moves frames, and Headroom keeps every frame at its time; run that step with ffmpeg first", f.name)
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
		case slices.Contains(perFrameFilters, f.name):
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

// Recolours reports whether a chain may leave the picture in another colour space or range.
func Recolours(chain string) bool {
	return slices.ContainsFunc(splitFilters(chain), func(f filter) bool {
		return slices.Contains(colourFilters, f.name) || f.name == "scale" && strings.Contains(f.options, "out_")
	})
}

// Deinterlaces reports whether a chain makes the picture progressive.
func Deinterlaces(chain string) bool {
	return slices.ContainsFunc(splitFilters(chain), func(f filter) bool { return slices.Contains(deinterlacers, f.name) })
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

type filter struct{ name, options string }

var filterHead = regexp.MustCompile(`^\s*(?:\[[^\]]*\]\s*)*(\w*)`)

// splitFilters cuts a filter graph at the commas and semicolons that are neither quoted nor escaped.
func splitFilters(graph string) []filter {
	var filters []filter
	add := func(text string) {
		if head := filterHead.FindStringSubmatch(text); strings.TrimSpace(text) != "" {
			filters = append(filters, filter{head[1], text[len(head[0]):]})
		}
	}
	start, quoted := 0, false
	for i := 0; i < len(graph); i++ {
		switch c := graph[i]; {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == '\\':
			i++
		case c == ',' || c == ';':
			add(graph[start:i])
			start = i + 1
		}
	}
	add(graph[start:])
	return filters
}
