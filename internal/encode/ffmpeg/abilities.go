package ffmpeg

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"headroom/internal/video/codec"
)

// lists keeps what an ffmpeg has printed of its encoders and its filters, so that a library does not ask for each file.
type lists struct {
	mu      sync.Mutex
	printed map[string]string
}

// listed looks for a name in what an option prints.
func (t Tool) listed(ctx context.Context, option, name string) (bool, error) {
	known := t.lists
	if known == nil { // the tool did not come from Find
		known = &lists{printed: map[string]string{}}
	}
	known.mu.Lock()
	defer known.mu.Unlock()
	key := t.FFmpeg + option
	if _, asked := known.printed[key]; !asked {
		list, err := t.remembered([]string{option}, func() (string, error) {
			var list strings.Builder
			err := t.ffmpeg([]string{"-hide_banner", option}).Run(ctx, Anywhere, &list)
			return list.String(), err
		})
		if err != nil {
			return false, err
		}
		known.printed[key] = list
	}
	return strings.Contains(known.printed[key], " "+name+" "), nil
}

// HasVMAF reports whether the ffmpeg that scores was built with libvmaf.
func (t Tool) HasVMAF(ctx context.Context) bool {
	has, _ := t.Scoring().listed(ctx, "-filters", "libvmaf")
	return has
}

// RequireMetric says if the ffmpeg that scores cannot measure a quality, and what can.
func (t Tool) RequireMetric(ctx context.Context, metric string) error {
	needs := map[string][2]string{codec.VMAF: {"libvmaf", "a build with libvmaf"}, codec.XPSNR: {"xpsnr", "ffmpeg 7.1 or newer"}}[metric]
	if needs[0] == "" {
		return nil
	}
	has, err := t.Scoring().listed(ctx, "-filters", needs[0])
	if err == nil && !has {
		return fmt.Errorf("%s has no %s filter, so it cannot measure %s; pass %s with `scoreFFmpeg`, or give `recipe.video.targetQuality` an SSIM such as 0.98",
			t.Scoring().FFmpeg, needs[0], strings.ToUpper(metric), needs[1])
	}
	return err
}

// RequireFilters says if ffmpeg is known to lack one of some filters.
func (t Tool) RequireFilters(ctx context.Context, names []string) error {
	for _, name := range names {
		if has, err := t.listed(ctx, "-filters", name); err == nil && !has {
			return fmt.Errorf("`recipe.video.filter`: %s has no filter %q; 'ffmpeg -filters' lists those that it has", t.FFmpeg, name)
		}
	}
	return nil
}

// lacks reports whether ffmpeg is known to have no such encoder.
func (t Tool) lacks(ctx context.Context, encoder string) bool {
	has, err := t.listed(ctx, "-encoders", encoder)
	return err == nil && !has
}

// RequireAudio says if a build lacks an audio encoder.
func (t Tool) RequireAudio(ctx context.Context, build Build, encoder string) error {
	// Those of ffmpeg's own are in every build. One of a library comes with that, unless the build picks its encoders.
	configured := strings.Contains(build.configuration+" ", " --enable-"+encoder+" ") &&
		!strings.Contains(build.configuration, "--disable-encoder") && !strings.Contains(build.configuration, "--disable-everything")
	if strings.HasPrefix(encoder, "lib") && !configured && t.lacks(ctx, encoder) {
		return t.missing(encoder, "`recipe.audio.codec`")
	}
	return nil
}

// ErrNoEncoder matches the error for an ffmpeg that works, but was built without an encoder.
var ErrNoEncoder = errors.New("ffmpeg lacks the encoder")

type noEncoderError string

func (e noEncoderError) Error() string { return string(e) }
func (noEncoderError) Unwrap() error   { return ErrNoEncoder }

func (t Tool) missing(encoder, flag string) error {
	return noEncoderError(fmt.Sprintf("%s has no %s encoder; pass a build that has it with `ffmpeg`, or choose another %s", t.FFmpeg, encoder, flag))
}
