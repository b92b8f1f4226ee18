package codec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/media"
)

// Named is an encoder that an administrator adds: one of ffmpeg's, such as a plugin, or a program of its own.
// It is part of a stored plan, and of the Encoder resource.
type Named struct {
	// Codec is the format that it writes.
	Codec string `json:"codec"`
	// FFmpegEncoder is its name in ffmpeg. Args are then ffmpeg's output options.
	FFmpegEncoder string `json:"ffmpegEncoder,omitempty"`
	// Command is a program that reads Y4M on standard input, and writes an Annex B stream, or IVF, to {output}.
	Command []string `json:"command,omitempty"`
	// Args are lines of arguments with placeholders, such as "--crf {crf}". Each line is split at its
	// spaces, and is left out where one of its placeholders has no value.
	Args []string `json:"args,omitempty"`
	// Presets, from the fastest to the slowest, and Tunes are those that a recipe may name.
	Presets []string `json:"presets,omitempty"`
	Tunes   []string `json:"tunes,omitempty"`
	// PixelFormats are those it takes. The default is yuv420p alone.
	PixelFormats []string `json:"pixelFormats,omitempty"`
	// Version sets chunks apart that a change in the encoder's libraries makes unfit to be joined.
	Version string `json:"version,omitempty"`
}

// The placeholders that only a chunk has a value for.
const (
	OutputPlaceholder = "{output}"
	FramesPlaceholder = "{frames}"
)

var (
	placeholder  = regexp.MustCompile(`\{[A-Za-z]\w*\}`)
	placeholders = strings.Fields(`{output} {frames} {crf} {bitrate} {kbps} {maxBitrate} {maxKbps} {preset} {tune} {profile} {keyint} {fixedKeyint} {threads}
		{depth} {primaries} {transfer} {matrix} {range} {masterDisplay} {maxCLL}`)
	ratePlaceholder = regexp.MustCompile(`\{(crf|bitrate|kbps|maxBitrate|maxKbps)\}`)
)

// Check says what is wrong with a definition.
func (n *Named) Check() error {
	_, err := Find(n.Codec)
	switch {
	case err != nil:
		return err
	case (n.FFmpegEncoder == "") == (len(n.Command) == 0):
		return errors.New("an encoder needs either ffmpegEncoder or command; give one of them")
	case len(n.Command) > 0 && !n.Takes(OutputPlaceholder):
		return errors.New("its args do not say where to write; add a line such as: --output {output}")
	case n.FFmpegEncoder != "" && (n.Takes(OutputPlaceholder) || n.Takes(FramesPlaceholder)):
		return errors.New("{output} and {frames} are for a command; leave them out beside ffmpegEncoder")
	case n.Takes("{preset}") != (len(n.Presets) > 0) || n.Takes("{tune}") != (len(n.Tunes) > 0):
		return errors.New("{preset} in args goes with a list of presets, and {tune} with one of tunes; give both or neither")
	}
	for _, name := range placeholder.FindAllString(strings.Join(n.Args, " "), -1) {
		if !slices.Contains(placeholders, name) {
			return fmt.Errorf("its args hold the unknown placeholder %s; choose among %s", name, strings.Join(placeholders, " "))
		}
	}
	for _, line := range n.Args {
		if rate := ratePlaceholder.FindString(line); rate != "" && placeholder.MatchString(strings.ReplaceAll(line, rate, "")) {
			return fmt.Errorf("the line %q of its args would be left out whenever %s has no value; give that a line of its own", line, rate)
		}
	}
	for _, format := range n.PixelFormats {
		if !slices.Contains(HEVC.PixelFormats, media.PixelFormat(format)) {
			return fmt.Errorf("unknown pixel format %q; choose among %s", format, HEVC.PixelFormats)
		}
	}
	return nil
}

// Takes reports whether the arguments hold a placeholder.
func (n *Named) Takes(name string) bool {
	return slices.ContainsFunc(n.Args, func(line string) bool { return strings.Contains(line, name) })
}

// Resolve gives the format's codec with this encoder in place of the usual one.
// What the planner estimates of it, such as its memory, stays that of the usual one.
func (n *Named) Resolve() (*Codec, error) {
	if err := n.Check(); err != nil {
		return nil, err
	}
	usual, _ := Find(n.Codec)
	c := *usual
	c.Named, c.Encoder, c.Presets, c.Tunes, c.avx512 = n, n.FFmpegEncoder, n.Presets, n.Tunes, ""
	c.MinCRF, c.MaxCRF, c.WholeCRF, c.PixelFormats = 0, 255, false, nil
	for _, format := range n.PixelFormats {
		c.PixelFormats = append(c.PixelFormats, media.PixelFormat(format))
	}
	if len(c.PixelFormats) == 0 {
		c.PixelFormats = []media.PixelFormat{"yuv420p"}
	}
	c.args = func(s Settings) []string { return n.expand(false, settingValues(s)) }
	c.rateArgs = func(r Rate) []string { return n.expand(true, rateValues(r)) }
	return &c, nil
}

func settingValues(s Settings) map[string]string {
	hdr := map[string]string{}
	for pair := range strings.SplitSeq(hdrParams(s.HDR, "display", "light", 50000, 10000), ":") {
		key, value, _ := strings.Cut(pair, "=")
		hdr[key] = value
	}
	return map[string]string{
		OutputPlaceholder: OutputPlaceholder, FramesPlaceholder: FramesPlaceholder,
		"{preset}": s.Preset, "{tune}": s.Tune, "{profile}": s.Profile, "{threads}": strconv.Itoa(s.Threads),
		"{keyint}": when(s.Keyint > 0, strconv.Itoa(s.Keyint)), "{fixedKeyint}": when(s.FixedKeyint, strconv.Itoa(s.Keyint)),
		"{depth}": strconv.Itoa(cmp.Or(s.PixelFormat, "yuv420p").Depth()), "{range}": map[string]string{"pc": "full", "tv": "limited"}[s.Colour.Range],
		"{primaries}": s.Colour.Primaries, "{transfer}": s.Colour.Transfer, "{matrix}": s.Colour.Matrix,
		"{masterDisplay}": hdr["display"], "{maxCLL}": hdr["light"],
	}
}

func rateValues(r Rate) map[string]string {
	values := map[string]string{}
	bitrate := func(bits int64, name, inThousands string) {
		if bits > 0 {
			values[name], values[inThousands] = strconv.FormatInt(bits, 10), strconv.FormatInt((bits+500)/1000, 10)
		}
	}
	bitrate(r.Bitrate, "{bitrate}", "{kbps}")
	bitrate(r.MaxBitrate, "{maxBitrate}", "{maxKbps}")
	if r.CRF != nil && r.Bitrate == 0 {
		values["{crf}"] = strconv.FormatFloat(*r.CRF, 'f', -1, 64)
	}
	return values
}

// Caps reports whether the encoder is told of a cap on the bitrate.
func (n *Named) Caps() bool { return n.Takes("{maxBitrate}") || n.Takes("{maxKbps}") }

// expand fills in the lines that set the rate, or all the others. A value is never split, nor read for placeholders.
func (n *Named) expand(rate bool, values map[string]string) (args []string) {
	for _, line := range n.Args {
		unknown := func(name string) bool { return values[name] == "" }
		if ratePlaceholder.MatchString(line) != rate || slices.ContainsFunc(placeholder.FindAllString(line, -1), unknown) {
			continue
		}
		for word := range strings.FieldsSeq(line) {
			args = append(args, placeholder.ReplaceAllStringFunc(word, func(name string) string { return values[name] }))
		}
	}
	return args
}

// KeepsHDR10 reports whether the encoder writes the mastering metadata that it is given.
func (c *Codec) KeepsHDR10() bool {
	return c.Name != VP9.Name && c.Hardware == "" && (c.Named == nil || c.Named.Takes("{masterDisplay}") && c.Named.Takes("{maxCLL}"))
}
