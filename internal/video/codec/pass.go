package codec

import (
	"slices"
	"strings"
)

// Pass is the part that one run of an encoder has in making a chunk.
type Pass struct {
	Kind PassKind
	// Stats is the directory in which a first pass leaves what it learned for the second.
	Stats string
	// Moving is that of the Tuning, in the second pass over a chunk that is InMotion.
	Moving string
}

// Shift is that of a Tuning in this pass.
func (p Pass) Shift(usual float64) float64 {
	if p.Moving != "" {
		return movingShift
	}
	return usual
}

// PassKind tells the runs apart.
type PassKind int

const (
	// OnePass is a whole encode.
	OnePass PassKind = iota
	// Estimate is a cheap encode, whose size says how hard the chunk is. Where a codec has a SecondPass, it is the first.
	Estimate
	// FirstPass is the encoder's own analysis.
	FirstPass
	// SecondPass encodes by that.
	SecondPass
)

// PassArgs is args, as Args made them, for a pass.
func (c *Codec) PassArgs(args []string, pass Pass) []string {
	if pass.Kind == OnePass {
		return args
	}
	return c.passArgs(slices.Clone(args), pass)
}

// SecondPassLimit is the highest bitrate that the encoder's second pass may be given for frames of so many pixels.
// Above it the level in the header may rise, and the chunk would not join the others. It is 0 for an encoder
// whose second pass does not land on a size.
func (c *Codec) SecondPassLimit(pixels int, fps float64) (limit float64) {
	if c.levels == nil || c.Hardware != "" {
		return 0
	}
	for _, l := range c.levels {
		if limit = l.bitrate; float64(pixels) <= l.pixels && float64(pixels)*fps <= l.pixelRate {
			break
		}
	}
	return limit
}

// level is the most that a level of a format admits: pixels in a frame and in a second, and bits a second to ask the encoder for.
type level struct{ pixels, pixelRate, bitrate float64 }

// x26xPasses gives the passArgs of x264 or x265, from the parameters that make a first pass cheap, and those of a second.
func x26xPasses(first, second string) func([]string, Pass) []string {
	return func(args []string, pass Pass) []string {
		own := params("pass=1", first)
		if pass.Kind == SecondPass {
			own = params("pass=2", second)
		}
		own = params(own, "stats="+paramEscape(pass.Stats+"/log"))
		return withParams(args, own, func(pairs []string, pair string) []string { return append(pairs, pair) })
	}
}

// paramEscape keeps a path whole in a list of parameters.
var paramEscape = strings.NewReplacer(`\`, `\\`, `:`, `\:`, `=`, `\=`, `'`, `\'`, ` `, `\ `).Replace
