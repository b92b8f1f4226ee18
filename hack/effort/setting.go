package main

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/codec"
)

// setting is key=value pairs for an encoder, in a fixed order. The keys preset, shift (of the CRF), passes and
// moving are the fields of a codec.Tuning, ffmpeg names another build to encode with,
// and the rest are its Params. Empty, it is ffmpeg's defaults.
type setting string

func (s setting) pairs() map[string]string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(string(s), ":") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			pairs[key] = value
		}
	}
	return pairs
}

func joined(pairs map[string]string) setting {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if pairs[key] != "" {
			list = append(list, key+"="+pairs[key])
		}
	}
	return setting(strings.Join(list, ":"))
}

// with is s after a change. A key with no value goes back to the preset's.
func (s setting) with(change setting) setting {
	pairs := s.pairs()
	maps.Copy(pairs, change.pairs())
	return joined(pairs)
}

func (s setting) tuning() codec.Tuning {
	pairs := s.pairs()
	t := codec.Tuning{Preset: pairs["preset"], TwoPass: pairs["passes"] == "2", Moving: pairs["moving"]}
	t.Shift, _ = strconv.ParseFloat(pairs["shift"], 64) // none is 0
	t.Params = string(s.with("preset=:shift=:passes=:moving=:ffmpeg="))
	return t
}
