package ffmpeg

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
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
	if _, asked := known.printed[option]; !asked {
		var list strings.Builder
		if err := t.ffmpeg([]string{"-hide_banner", option}).Run(ctx, Anywhere, &list); err != nil {
			return false, err
		}
		known.printed[option] = list.String()
	}
	return strings.Contains(known.printed[option], " "+name+" "), nil
}

// HasVMAF reports whether ffmpeg was built with libvmaf.
func (t Tool) HasVMAF(ctx context.Context) bool {
	has, _ := t.listed(ctx, "-filters", "libvmaf")
	return has
}

// RequireFilters says if ffmpeg is known to lack one of some filters.
func (t Tool) RequireFilters(ctx context.Context, names []string) error {
	for _, name := range names {
		if has, err := t.listed(ctx, "-filters", name); err == nil && !has {
			return fmt.Errorf("--vf: %s has no filter %q; 'ffmpeg -filters' lists those that it has", t.FFmpeg, name)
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
		return t.missing(encoder, "--audio-codec")
	}
	return nil
}

// ErrNoEncoder matches the error for an ffmpeg that works, but was built without an encoder.
var ErrNoEncoder = errors.New("ffmpeg lacks the encoder")

type noEncoderError string

func (e noEncoderError) Error() string { return string(e) }
func (noEncoderError) Unwrap() error   { return ErrNoEncoder }

func (t Tool) missing(encoder, flag string) error {
	return noEncoderError(fmt.Sprintf("%s has no %s encoder; pass a build that has it with --ffmpeg, or choose another %s", t.FFmpeg, encoder, flag))
}
