// Package recipe says what a user wants made, apart from where it is made.
// One Recipe serves flags, stored plans and any other way of asking.
package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"headroom/internal/video/codec"
	"headroom/internal/video/media"
)

// Version is the format of a stored Recipe.
const Version = 1

// Rate is the part of v that says how many bits to spend.
func (v Video) Rate() codec.Rate {
	return codec.Rate{CRF: v.CRF, Bitrate: v.Bitrate, MaxBitrate: v.MaxBitrate, Quality: v.Quality}
}

// Deinterlacer is the filter that v asks for, if any.
func (v Video) Deinterlacer() string {
	if v.FieldRate {
		return "bwdif=mode=send_field"
	} else if v.Deinterlace {
		return "bwdif=mode=send_frame:deint=interlaced"
	}
	return ""
}

// Chain is the filters that run before scaling: the deinterlacer, if asked for, and then the user's.
func (v Video) Chain() string { return strings.Trim(v.Deinterlacer()+","+Spliced(v.Filter), ",") }

// Tuning is the encoder's settings at an effort, in a version of its library. At effort 0 they are the preset's.
func (v Video) Tuning(c *codec.Codec, effort int, version string) codec.Tuning {
	if effort == 0 {
		return codec.Tuning{Preset: v.Preset}
	}
	return c.Tuning(effort, codec.Settings{Tune: v.Tune, Profile: v.Profile, Params: v.Params, Version: version, Averaged: v.Budgeted()})
}

// Budgeted reports whether the video's bitrate or the file's size is set.
func (v Video) Budgeted() bool { return v.Bitrate > 0 || v.TargetSize > 0 }

// EffortInUse is 0 where a preset, or an added encoder, takes the place of an effort.
func (v Video) EffortInUse() int {
	if v.Preset != "" || v.Encoder != "" {
		return 0
	}
	return cmp.Or(v.Effort, codec.DefaultEffort)
}

// Normalized returns r with names in their usual spelling, or says what is wrong with it.
// What depends on a codec that is still open waits for Video.Check.
func (r Recipe) Normalized() (Recipe, error) {
	r.Version = Version
	v := &r.Video
	if v.Profile = strings.ToLower(v.Profile); v.Encoder == "" {
		v.Preset, v.Tune = strings.ToLower(v.Preset), strings.ToLower(v.Tune)
	}
	v.PixelFormat = spelled(v.PixelFormat)
	if r.Chunk < 0 {
		return r, errors.New("`recipe.chunk` cannot be negative; give a length such as 10s")
	}
	var errStreaming, errQuality error
	if r.Streaming != nil {
		r.Streaming, errStreaming = r.Streaming.normalized()
	}
	if v.Quality != nil {
		if v.Quality, errQuality = v.Quality.Normalized(); errQuality != nil {
			errQuality = fmt.Errorf("`recipe.video.targetQuality`: %w", errQuality)
		}
	}
	if v.Hardware = strings.ToLower(v.Hardware); strings.EqualFold(v.Codec, CopyVideo) {
		v.Codec = CopyVideo
	}
	errEffort := v.checkEffort()
	if v.Effort == codec.DefaultEffort {
		v.Effort = 0
	}
	if err := cmp.Or(errStreaming, errQuality, errEffort, oneOf("Headroom", "hardware", v.Hardware, HardwareChoices()), v.checkRate(), v.checkShape(), CheckFilter(v.Filter), r.Audio.normalize(),
		r.checkRange(), v.normalizeTiming(), v.normalizePicture(),
		r.Audio.Tracks.normalize("`recipe.audio.tracks`"), r.Subtitles.normalize("`recipe.subtitles`")); err != nil || v.Codec == "" {
		return r, err
	} else if v.Copies() {
		return r, r.checkCopy()
	}
	c, err := codec.Find(v.Codec)
	if err != nil {
		return r, err
	}
	if v.Codec = c.Name; v.Encoder != "" {
		return r, nil
	}
	return r, v.Check(c)
}

// spelled adds the byte order that ffmpeg lets users leave out.
func spelled(format media.PixelFormat) media.PixelFormat {
	format = media.PixelFormat(strings.ToLower(string(format)))
	if slices.Contains(codec.HEVC.PixelFormats, format+"le") {
		return format + "le"
	}
	return format
}

var paramList = regexp.MustCompile(`^[\w-]+=(?:\\.|[^:\\])+(?::[\w-]+=(?:\\.|[^:\\])+)*$`)

// leastCap is in bits a second.
const leastCap = 10_000

func (v Video) checkEffort() error {
	switch {
	case v.Effort < 0 || v.Effort > codec.MostEffort:
		return fmt.Errorf("`recipe.video.effort` runs from 1 (fastest) to %d (smallest)", codec.MostEffort)
	case v.Effort != 0 && v.Preset != "":
		return errors.New("`recipe.video.effort` and `recipe.video.preset` each set the speed; give one of them")
	case v.Effort != 0 && v.Encoder != "":
		return fmt.Errorf("the encoder %s has no efforts; give it a `recipe.video.preset`", v.Encoder)
	}
	return nil
}

func (v Video) checkRate() error {
	switch {
	case v.TargetSize != 0 && (v.CRF != nil || v.Bitrate != 0 || v.MaxBitrate != 0 || v.Quality != nil):
		return errors.New("`recipe.video.targetSize` sets the rate; leave out `recipe.video.crf`, `recipe.video.bitrate`, `recipe.video.maxBitrate` and `recipe.video.targetQuality`")
	case v.CRF != nil && v.Bitrate != 0:
		return errors.New("`recipe.video.crf` and `recipe.video.bitrate` each set the rate; give one of them")
	case v.Bitrate != 0 && v.Bitrate < 1000:
		return fmt.Errorf("`recipe.video.bitrate` counts bits a second, and %d is too few; write it like 2500k or 4M", v.Bitrate)
	case v.Quality != nil && (v.CRF != nil || v.Bitrate != 0):
		return errors.New("`recipe.video.targetQuality` sets the rate of each chunk; leave out `recipe.video.crf` and `recipe.video.bitrate`")
	case v.MaxBitrate != 0 && v.Bitrate != 0:
		return errors.New("`recipe.video.maxBitrate` caps a quality, and `recipe.video.bitrate` sets an average; give one of them")
	case v.MaxBitrate != 0 && v.MaxBitrate < leastCap:
		return fmt.Errorf("`recipe.video.maxBitrate` counts bits a second, and %d is too few; write it like 2500k or 4M", v.MaxBitrate)
	}
	return nil
}

const longestKeyint = 1_000_000

func (v Video) checkShape() error {
	switch {
	case v.FilmGrain < 0 || v.FilmGrain > 50:
		return errors.New("`recipe.video.filmGrain` runs from 1 to 50; 8 suits most film")
	case min(v.Width, v.Height) < 0 || max(v.Width, v.Height) > media.MaxSide:
		return fmt.Errorf("`recipe.video.width` and `recipe.video.height` run from 2 to %d; leave one out to keep the shape", media.MaxSide)
	case v.Width%2 != 0 || v.Height%2 != 0:
		return errors.New("`recipe.video.width` and `recipe.video.height` must be even, because colour is stored for pairs of pixels")
	case v.ToneMap && ChangesTransfer(v.Filter):
		return errors.New("`recipe.video.toneMap` needs the source's own colours, and `recipe.video.filter` changes them; leave one of the two out")
	case v.Stream != nil && (*v.Stream < 0 || *v.Stream > math.MaxUint16):
		return errors.New("`recipe.video.track` takes a stream's number, as ffprobe shows it")
	case v.Keyint < 0 || v.Keyint > longestKeyint:
		return fmt.Errorf("`recipe.video.keyint` is a number of frames from 1 to %d", longestKeyint)
	case v.FixedKeyint && v.Keyint == 0:
		return errors.New("`recipe.video.fixedKeyint` needs `recipe.video.keyint`, the number of frames between keyframes")
	case v.Params != "" && !paramList.MatchString(v.Params):
		return fmt.Errorf("`recipe.video.params` %q is not of the form key=value:key=value", v.Params)
	}
	return nil
}

// Check says whether the codec can do what v asks.
func (v Video) Check(c *codec.Codec) error {
	owner := cmp.Or(v.Encoder, c.Name)
	if err := cmp.Or(
		v.checkNamed(c.Named),
		oneOf(owner, "preset", v.Preset, c.Presets),
		oneOf(owner, "tune", v.Tune, c.Tunes),
		oneOf(owner, "pixel format", v.PixelFormat, c.PixelFormats),
	); err != nil {
		return err
	}
	if v.FilmGrain != 0 && c.Encoder != codec.AV1.Encoder {
		return fmt.Errorf("`recipe.video.filmGrain` is a tool of AV1, and %s lacks it; pass `recipe.video.codec` av1, or leave it out", owner)
	}
	if crf := v.CRF; crf != nil {
		if !(c.MinCRF <= *crf && *crf <= c.MaxCRF) {
			return fmt.Errorf("`recipe.video.crf` %g is off the scale of %s; choose from %g (best) to %g", *crf, c.Name, c.MinCRF, c.MaxCRF)
		}
		if c.WholeCRF && *crf != math.Trunc(*crf) {
			return fmt.Errorf("`recipe.video.crf` %g: %s takes whole numbers only", *crf, c.Name)
		}
	}
	if v.Profile == "" {
		return nil
	}
	profile, err := c.Profile(v.Profile)
	if err == nil && v.PixelFormat != "" && !profile.Admits(v.PixelFormat) {
		return fmt.Errorf("profile %s cannot hold %s; leave out `recipe.video.profile` or `recipe.video.pixelFormat`", v.Profile, v.PixelFormat)
	}
	return err
}

// checkNamed refuses a setting that a named encoder would never be told of.
func (v Video) checkNamed(n *codec.Named) error {
	if n == nil {
		return nil
	}
	for _, s := range []struct {
		flag          string
		asked, passed bool
	}{
		{"`recipe.video.preset`", v.Preset != "", n.Takes("{preset}")}, {"`recipe.video.tune`", v.Tune != "", n.Takes("{tune}")},
		{"`recipe.video.profile`", v.Profile != "", n.Takes("{profile}")}, {"`recipe.video.crf`", v.CRF != nil, n.Takes("{crf}")},
		{"`recipe.video.bitrate`", v.Bitrate != 0, n.Takes("{bitrate}") || n.Takes("{kbps}")}, {"`recipe.video.params`", v.Params != "", false},
		{"`recipe.video.targetSize`", v.TargetSize != 0, n.Takes("{bitrate}") || n.Takes("{kbps}")},
		{"`recipe.video.maxBitrate`", v.MaxBitrate != 0, n.Caps()}, {"`recipe.video.targetQuality`", v.Quality != nil, n.Takes("{crf}")}, {"`recipe.video.filmGrain`", v.FilmGrain != 0, false},
		{"`recipe.video.keyint`", v.Keyint != 0, n.Takes("{keyint}")}, {"`recipe.video.fixedKeyint`", v.FixedKeyint, n.Takes("{fixedKeyint}")},
	} {
		if s.asked && !s.passed {
			return fmt.Errorf("the encoder %s does not take %s; leave that out, or add it to the encoder's args", v.Encoder, s.flag)
		}
	}
	return nil
}

func oneOf[T ~string](owner, what string, value T, known []T) error {
	if value == "" || slices.Contains(known, value) {
		return nil
	}
	names := make([]string, len(known))
	for i, name := range known {
		names[i] = string(name)
	}
	return fmt.Errorf("%s has no %s %q; choose one of %s", owner, what, value, strings.Join(names, ", "))
}

// CodecFor is the codec that v names, or the default for this container and source.
func (v Video) CodecFor(container *Container, highDynamicRange bool) (*codec.Codec, error) {
	if v.Copies() {
		return codec.Copy, container.checkCopy()
	}
	name := v.Codec
	if name == "" {
		name = container.Video[0]
		if highDynamicRange && !v.ToneMap && !container.Streams() && slices.Contains(container.Video, codec.HEVC.Name) {
			name = codec.HEVC.Name
		}
	}
	c, err := codec.Find(name)
	if err == nil && !slices.Contains(container.Video, c.Name) {
		return nil, fmt.Errorf(".%s cannot carry %s; write .mkv or .mp4, or choose `recipe.video.codec` %s",
			container.Name, c.Name, strings.Join(container.Video, " or "))
	}
	return c, err
}
