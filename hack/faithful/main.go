// Faithful is what "make faithful" runs. It transcodes every sample with Headroom and with two usual
// ways of using ffmpeg, has an outside checker judge each output, and prints the counts as Markdown.
// It exits 1 if Headroom falls short, and 2 if the sweep could not be run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	headroom  = flag.String("headroom", "bin/headroom", "the program to judge")
	checker   = flag.String("checker", "../shared/tools/check-transcode", "the judge")
	mediaDir  = flag.String("media", "../shared/media", "a directory of real files; empty for none")
	clipDir   = flag.String("clips", "", "a directory of generated clips (default: run hack/make-awkward-clips)")
	only      = flag.String("only", "", "take only the files whose names hold one of these texts, separated by commas")
	baselines = flag.Bool("baselines", true, "also run plain ffmpeg, and segment and concat")
	height    = flag.Int("height", 144, "scale to this height; 0 keeps the size")
	preset    = flag.String("preset", "superfast", "the encoders' preset")
	efforts   = flag.Bool("efforts", true, "also run each of Headroom's efforts, with each codec in turn")
	presets   = flag.Bool("presets", true, "run Headroom at the preset, and lossless")
	crf       = flag.Int("crf", 18, "the encoders' CRF")
	jobs      = flag.Int("jobs", runtime.NumCPU(), "files to work on at once")
	limit     = flag.Duration("limit", 5*time.Minute, "the longest that one command may take")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	results, err := sweep(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "faithful:", err)
		os.Exit(2)
	}
	if !report(os.Stdout, results) {
		os.Exit(1)
	}
}

func sweep(ctx context.Context) ([]result, error) {
	if flag.NArg() > 0 || *jobs < 1 {
		return nil, errors.New("it takes only flags, and at least one job; see -help")
	}
	// A missing program must not count against a baseline.
	versions, err := preflight(ctx)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "headroom-faithful")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	sources, err := findSources(ctx, scratch)
	if err != nil {
		return nil, err
	}
	fmt.Printf("%d files; %s; `%s`.\n\n", len(sources), versions, strings.Join(settings(), " "))
	var (
		group   errgroup.Group
		done    atomic.Int32
		results = make([]result, len(sources))
	)
	group.SetLimit(*jobs)
	for i, source := range sources {
		group.Go(func() (err error) {
			if results[i], err = try(ctx, i, source, scratch); err == nil {
				fmt.Fprintf(os.Stderr, "%d/%d %q\n", done.Add(1), len(sources), filepath.Base(source))
			}
			return err
		})
	}
	return results, group.Wait()
}

// preflight checks that the programs run, and names the ffmpeg among them.
func preflight(ctx context.Context) (string, error) {
	if _, err := run(ctx, *headroom, "version"); err != nil {
		return "", fmt.Errorf("%w; run make build", err)
	}
	// Without arguments the checker prints its usage.
	if _, err := run(ctx, *checker); err == nil || !strings.Contains(err.Error(), "faithful transcode") {
		return "", fmt.Errorf("the checker does not run: %w", err)
	}
	banner, err := run(ctx, "ffmpeg", "-version")
	version, _, _ := strings.Cut(banner, " Copyright")
	return version, err
}

func findSources(ctx context.Context, scratch string) ([]string, error) {
	clips := *clipDir
	if clips == "" {
		clips = filepath.Join(scratch, "clips")
		if _, err := run(ctx, filepath.Join("hack", "make-awkward-clips"), clips); err != nil {
			return nil, err
		}
	}
	var sources []string
	for _, dir := range []string{*mediaDir, clips} {
		if dir == "" {
			continue
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.IsDir() && entry.Name() != "README.md" && chosen(entry.Name()) {
				path, err := filepath.Abs(filepath.Join(dir, entry.Name()))
				if err != nil {
					return nil, err
				}
				sources = append(sources, path)
			}
		}
	}
	if len(sources) == 0 {
		return nil, errors.New("no file is left to try")
	}
	return sources, nil
}

func chosen(name string) bool {
	for text := range strings.SplitSeq(*only, ",") {
		if strings.Contains(name, text) {
			return true
		}
	}
	return false
}
