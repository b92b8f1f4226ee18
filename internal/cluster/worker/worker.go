// Package worker runs one stage of a Transcode inside a pod.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/stage"
	"headroom/internal/encode/ladder"
	"headroom/internal/encode/outcome"
	"headroom/internal/encode/transcode"
	"headroom/internal/machine/pool"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/text/redact"
)

// Pod is where a worker finds itself.
type Pod struct {
	// Volumes has a directory for each claim.
	Volumes, Scratch string
	// Index is the pod's share of the chunks.
	Index int
}

// Run carries out a stage, and gives its report and the status to exit with.
func (p Pod) Run(ctx context.Context, name stage.Name, order stage.Order, progress *transcode.Progress) (stage.Report, int) {
	result, err := p.run(ctx, name, order, progress)
	// Users know a file by its URL.
	asURLs := strings.NewReplacer(p.Volumes+"/", v1alpha1.VolumeScheme)
	report := stage.Report{
		Skipped: result.Skipped != "", Codec: result.Codec, Frames: result.Frames, Chunks: result.Chunks, Reused: result.Reused,
		Duration: result.Duration, SourceBytes: result.SourceBytes, Bytes: result.Bytes,
		WorkerMemory: result.WorkerMemory, Threads: result.Threads, AllowedCPUs: pool.Allowed().Size(), Encoded: progress.Status().Encoded,
	}
	if err == nil {
		report.Details = outcome.Details(result)
		for _, note := range result.Notes {
			report.Notes = append(report.Notes, asURLs.Replace(note))
		}
		return report, 0
	}
	if report.Error = asURLs.Replace(err.Error()); order.Source != "" && !strings.HasPrefix(report.Error, string(order.Source)) {
		report.Error = string(order.Source) + ": " + report.Error
	}
	if report.Error = redact.URLs(report.Error); errors.Is(err, fs.ErrPermission) {
		report.Error += fmt.Sprintf(" (the pods run as user %d; see the chart's worker.runAsUser)", os.Getuid())
	}
	switch {
	case ctx.Err() != nil:
		report.Error = "it was told to stop"
		return report, stage.ExitStopped
	case errors.Is(err, errUnprotected):
		return report, stage.ExitStopped
	case transcode.Permanent(err) || errors.Is(err, errOutside):
		return report, stage.ExitPermanent
	}
	return report, 1
}

func (p Pod) run(ctx context.Context, name stage.Name, order stage.Order, progress *transcode.Progress) (transcode.Result, error) {
	paths, err := p.paths(order.Files())
	if err != nil {
		return transcode.Result{}, err
	}
	s := transcode.Stage{Scratch: p.Scratch, Request: transcode.Request{
		Sources: paths[:1], Output: paths[1], WorkDir: paths[2], Recipe: order.Recipe, Encoder: order.Encoder, Threads: order.Threads, Sessions: order.Sessions,
		Overwrite: order.Overwrite, FullCheck: order.Verify, KeepDamaged: order.KeepDamaged, Force: order.Force,
		Tuned: func(transcode.Work) transcode.Tuning {
			return transcode.Tuning{Threads: min(order.UsualThreads, order.CPUs), Chunk: order.UsualChunk}
		},
	}}
	if be := order.BestEffort; be != nil {
		if err := awaitProtection(ctx); err != nil {
			return transcode.Result{}, err
		}
		s.Guest, s.Bucket.DownloadRate = transcode.Guest{CPUs: order.CPUs, Memory: be.Memory}, be.DownloadRate
	}
	switch name {
	case stage.Plan:
		return s.Plan(ctx, order.Pods, order.CPUs, progress)
	case stage.Encode:
		return s.Encode(ctx, p.Index, order.Pods, progress)
	case stage.Join:
		result, err := s.Join(ctx, progress)
		if err == nil && order.Output.Staged() && !bucket.IsURL(s.Output) {
			handOver(result)
		}
		return result, err
	}
	err = errors.Join(s.Clean(ctx), discard(ctx, paths[3:]))
	if order.Output.Staged() { // whoever fetched it may have found the work directory in the way
		removeStaging(s.Output)
	}
	return transcode.Result{}, err
}

// handOver lets whoever fetches a staged output, who is not the pods' user, read and remove it.
func handOver(result transcode.Result) {
	paths := []string{result.Output}
	if stream := result.Stream; stream != nil {
		_ = os.Chmod(stream.Directory, 0o777) // as the staging directory is
		paths = slices.Clone(stream.Manifests)
		segments, _ := os.ReadDir(stream.Directory)
		for _, segment := range segments {
			paths = append(paths, filepath.Join(stream.Directory, segment.Name()))
		}
	}
	if _, private := stage.SecretDir(filepath.Dir(result.Output)); private {
		for _, path := range paths {
			_ = os.Chmod(path, 0o644) // a fetch that fails says so
		}
	}
}

var errOutside = errors.New("a link leads out of its volume; name the file itself")

// paths turns URLs into what the stages take.
func (p Pod) paths(urls []v1alpha1.URL) (paths []string, _ error) {
	for _, url := range urls {
		claim, name, onVolume := url.Volume()
		if !onVolume {
			paths = append(paths, string(url))
			continue
		}
		root := filepath.Join(p.Volumes, claim)
		path := filepath.Join(root, name)
		if !within(root, path) {
			return nil, fmt.Errorf("%s: %w", url, errOutside)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// within reports whether as much of a path as exists stays below a directory, links and all.
func within(root, path string) bool {
	realRoot, _ := filepath.EvalSymlinks(root)
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			rest, err := filepath.Rel(realRoot, resolved)
			return err == nil && filepath.IsLocal(rest)
		}
	}
	return false
}

// discard removes staged files, and their directory with the last of them.
func discard(ctx context.Context, paths []string) error {
	system := files.Lazy(bucket.Config{Patient: true})
	for _, path := range paths {
		if err := ladder.RemoveWithParts(ctx, system, path); err != nil {
			return err
		}
		removeStaging(path)
	}
	return nil
}

// removeStaging removes the directories that were made for a staged file, if they are empty.
func removeStaging(path string) {
	if bucket.IsURL(path) {
		return
	}
	_ = os.Remove(filepath.Dir(path))
	if secret, private := stage.SecretDir(filepath.Dir(path)); private {
		_ = os.Remove(secret)
	}
}

// Handler tells the controller how far the job is, and the kubelet that the pod is not frozen.
func Handler(progress *transcode.Progress) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+stage.ProgressPath, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(stage.Progress{Done: progress.Status().Done, AllowedCPUs: pool.Allowed().Size()}) // the asker has gone
	})
	return mux
}
