package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/video/media"
)

// The kinds of manifest.
const (
	HLS  = "hls"
	DASH = "dash"
)

// The limits on a ladder.
const (
	MostRungs      = 12
	lowestRung     = 32
	defaultSegment = 4 * time.Second
)

// Streams is the recipe's Streaming, or the zero one.
func (r Recipe) Streams() Streaming { return *cmp.Or(r.Streaming, &Streaming{}) }

// IsZero reports whether s leaves everything to the defaults.
func (s Streaming) IsZero() bool { return len(s.Ladder)+len(s.Manifests) == 0 && s.Segment == 0 }

// SegmentLength is Segment, or the default.
func (s Streaming) SegmentLength() time.Duration { return cmp.Or(s.Segment, defaultSegment) }

// ParseLadder reads auto, or a list such as 1080,720p,480:1200k,240:400k:crf=26.
func ParseLadder(text string) (ladder []Rung, _ error) {
	terms := words(text)
	if slices.Equal(terms, []string{"auto"}) {
		return nil, nil
	}
	for _, term := range terms {
		rung, err := parseRung(term)
		if err != nil {
			return nil, err
		}
		ladder = append(ladder, rung)
	}
	if len(ladder) == 0 {
		return nil, errors.New("give heights such as 1080,720,480, or auto")
	}
	return ladder, nil
}

func parseRung(text string) (Rung, error) {
	parts := strings.Split(text, ":")
	height, err := strconv.ParseUint(strings.TrimSuffix(parts[0], "p"), 10, 16)
	if err != nil {
		return Rung{}, fmt.Errorf("%q is no height; give heights such as 1080,720,480, or auto, or a recipe's .yaml file", parts[0])
	}
	rung := Rung{Height: int(height)}
	for _, part := range parts[1:] {
		switch number, isCRF := strings.CutPrefix(part, "crf="); {
		case isCRF && rung.CRF != nil, !isCRF && rung.MaxBitrate != 0:
			return Rung{}, fmt.Errorf("%q has more than a cap and a CRF; write it like 720:3M:crf=24", text)
		case isCRF:
			rung.CRF, err = ParseCRF(number)
		default:
			rung.MaxBitrate, err = ParseBitrate(part)
		}
		if err != nil {
			return Rung{}, err
		}
	}
	return rung, nil
}

// words splits a list at its commas and spaces, in small letters.
func words(list string) []string {
	return strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' })
}

func (s Streaming) normalized() (*Streaming, error) {
	s.Ladder = slices.SortedStableFunc(slices.Values(s.Ladder), func(a, b Rung) int { return b.Height - a.Height })
	s.Manifests = slices.Compact(slices.Sorted(slices.Values(words(strings.Join(s.Manifests, ",")))))
	for i, rung := range s.Ladder {
		switch {
		case rung.Height < lowestRung || rung.Height > media.MaxSide || rung.Height%2 != 0:
			return nil, fmt.Errorf("`recipe.streaming.ladder`: a rung's height is an even number from %d to %d, and %d is not", lowestRung, media.MaxSide, rung.Height)
		case i > 0 && rung.Height == s.Ladder[i-1].Height:
			return nil, fmt.Errorf("`recipe.streaming.ladder` names %d twice; give each height once", rung.Height)
		case rung.MaxBitrate != 0 && rung.MaxBitrate < leastCap:
			return nil, fmt.Errorf("`recipe.streaming.ladder` counts bits a second, and %d is too few; write it like %d:2500k", rung.MaxBitrate, rung.Height)
		}
	}
	for _, kind := range s.Manifests {
		if kind != HLS && kind != DASH {
			return nil, fmt.Errorf("`recipe.streaming.manifests`: there is no kind %q; give hls, dash or hls,dash", kind)
		}
	}
	switch {
	case len(s.Ladder) > MostRungs:
		return nil, fmt.Errorf("`recipe.streaming.ladder` has %d rungs, and the limit is %d; leave some out", len(s.Ladder), MostRungs)
	case s.Segment != 0 && (s.Segment < 500*time.Millisecond || s.Segment > time.Minute):
		return nil, fmt.Errorf("`recipe.streaming.segment` runs from 500ms to 1m, and %s is outside that; most use 2s to 6s", s.Segment)
	}
	return &s, nil
}

// Fits says why a recipe cannot be written to a kind of output, if so.
func (r Recipe) Fits(c *Container) error {
	v, manifests := r.Video, r.Streams().Manifests
	switch {
	case !c.Streams() && (r.Streaming != nil || r.Audio.Map != ""):
		return fmt.Errorf("`recipe.streaming.ladder`, `recipe.streaming.segment`, `recipe.streaming.manifests` and `recipe.audio.map` make a stream, and .%s is one file; end the output in .m3u8 or .mpd", c.Name)
	case !c.Streams():
		return nil
	case v.Width != 0 || v.Height != 0:
		return errors.New("the rungs set a stream's sizes; in place of `recipe.video.width` and `recipe.video.height`, give a `recipe.streaming.ladder` such as 720,480")
	case v.Bitrate != 0:
		return errors.New("a stream has a quality and a cap for each rung; in place of `recipe.video.bitrate`, give the caps, as in `recipe.streaming.ladder` 720:3M,480:1500k")
	case v.TargetSize != 0:
		return errors.New("a stream is many files, and has no one size; in place of `recipe.video.targetSize`, give the caps, as in `recipe.streaming.ladder` 720:3M,480:1500k")
	case r.Audio.Codec == CopyAudio:
		return errors.New("a stream's audio is encoded anew, so that it has no gaps; leave out `recipe.audio.codec` copy")
	case !slices.Contains([]int{0, 1, 2, 6}, r.Audio.Channels):
		return errors.New("players take 1, 2 or 6 channels; give `recipe.audio.channels` one of those")
	case len(manifests) > 0 && !slices.Contains(manifests, c.Manifest):
		return fmt.Errorf("a .%s file is %s, which `recipe.streaming.manifests` leaves out; pass hls,dash for both, or change the extension", c.Name, c.Manifest)
	}
	return nil
}

// Manifests lists the kinds of manifest to write for a stream, that of the output itself last.
func (r Recipe) Manifests(own *Container) (kinds []*Container) {
	for _, c := range Containers {
		if c != own && slices.Contains(r.Streams().Manifests, c.Manifest) {
			kinds = append(kinds, c)
		}
	}
	return append(kinds, own)
}

// UsualContainer is the kind of output to write into a directory.
func (r Recipe) UsualContainer() string {
	switch {
	case r.Streaming == nil:
		return "mkv"
	case slices.Equal(r.Streaming.Manifests, []string{DASH}):
		return "mpd"
	}
	return "m3u8"
}
