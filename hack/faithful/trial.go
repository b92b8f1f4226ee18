package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"headroom/internal/video/codec"
)

// The ways to transcode a file, as the report names them.
const (
	chunked   = "Headroom, `--chunk 1s`"
	byDefault = "Headroom, default chunks"
	plain     = "Plain ffmpeg"
	segmented = "Segment and concat, 1 s"
)

var containers = []string{".mkv", ".mp4"}

type trial struct{ way, container string }

// result is what became of one source.
type result struct {
	name string
	// faults has every trial that was run, with nil for a faithful output.
	faults map[trial]error
	// efforts has the fault of each, or nil.
	efforts []error
	// slowPath is Headroom's reason for taking it, if it did.
	slowPath string
	// seconds is the length of the video, and oneChunk says that --chunk 1s did not cut it.
	seconds  float64
	oneChunk bool
	// lossless is how the lossless encode differs from the source, after any conversion that cannot be avoided.
	lossless   error
	conversion string
}

// try runs every trial on one source. It fails only if they cannot be run.
func try(ctx context.Context, number int, source, scratch string) (result, error) {
	r := result{name: filepath.Base(source), faults: map[trial]error{}}
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(dir)
	picture, err := probe(ctx, source)
	if err == nil {
		r.seconds, err = picture.seconds(ctx)
	}
	if err != nil {
		return r, fmt.Errorf("%s: %w", source, err)
	}
	judge := func(way string, write func(output string) error) {
		for _, container := range containers {
			output := filepath.Join(dir, strconv.Itoa(len(r.faults))+container)
			err := write(output)
			if err == nil {
				_, err = run(ctx, *checker, source, output)
			}
			r.faults[trial{way, container}] = err
		}
	}
	if *efforts {
		r.tryEfforts(ctx, picture, dir, number)
	}
	if !*presets {
		return r, ctx.Err()
	}
	judge(chunked, func(output string) error { return r.encode(ctx, source, output, append(settings(), "--chunk", "1s")) })
	judge(byDefault, func(output string) error { return r.encode(ctx, source, output, settings()) })
	output := filepath.Join(dir, "lossless.mkv")
	if r.lossless = r.encode(ctx, source, output, losslessSettings); r.lossless == nil {
		r.conversion, r.lossless = sameFrames(ctx, picture, output)
	}
	if *baselines {
		judge(plain, func(output string) error { return plainEncode(ctx, source, output) })
		list, err := encodeSegments(ctx, source, dir)
		judge(segmented, func(output string) error {
			if err != nil {
				return err
			}
			return concat(ctx, list, source, output)
		})
	}
	return r, ctx.Err()
}

// tryEfforts takes the codecs and the containers in turn, so that each meets every effort in some of the sources.
func (r *result) tryEfforts(ctx context.Context, p picture, dir string, number int) {
	source, codecs := p.path, codec.All
	if p.Transfer == "smpte2084" || p.Transfer == "arib-std-b67" { // the others give up HDR, or its metadata, with a warning
		codecs = []*codec.Codec{codec.HEVC, codec.AV1}
	}
	for effort := 1; effort <= codec.MostEffort; effort++ {
		c, container := codecs[(number+effort)%len(codecs)], containers[(number/len(codec.All)+effort)%len(containers)]
		output := filepath.Join(dir, "effort"+strconv.Itoa(effort)+container)
		err := r.encode(ctx, source, output, scaled("--effort", strconv.Itoa(effort), "--codec", c.Name, "--crf", strconv.Itoa(*crf), "--chunk", "1s"))
		if err == nil {
			_, err = run(ctx, *checker, source, output)
		}
		if err != nil {
			err = fmt.Errorf("effort %d, %s to %s: %w", effort, c.Name, container, err)
		}
		r.efforts = append(r.efforts, err)
	}
}

func settings() []string { return scaled("--preset", *preset, "--crf", strconv.Itoa(*crf)) }

func scaled(args ...string) []string {
	if *height > 0 {
		args = append(args, "--height", strconv.Itoa(*height))
	}
	return args
}

// encode runs Headroom, and notes how it went about the file.
func (r *result) encode(ctx context.Context, source, output string, flags []string) error {
	printed, err := run(ctx, *headroom, slices.Concat([]string{"encode", "--json", "-o", output}, flags, []string{"--", source})...)
	var summary struct {
		Outputs []struct {
			Chunks   int
			SlowPath string `json:"slow_path"`
		}
		Failures []struct{ Error string }
		Error    string
	}
	unreadable := json.Unmarshal([]byte(printed), &summary)
	switch {
	case summary.Error != "":
		return errors.New(summary.Error)
	case len(summary.Failures) > 0:
		return errors.New(summary.Failures[0].Error)
	case err != nil:
		return err
	case unreadable != nil || len(summary.Outputs) != 1:
		return fmt.Errorf("its JSON does not list one output: %.200s", printed)
	}
	if reason := summary.Outputs[0].SlowPath; reason != "" {
		r.slowPath = reason
	}
	r.oneChunk = r.oneChunk || slices.Contains(flags, "--chunk") && summary.Outputs[0].Chunks < 2
	return nil
}
