package transcode

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"headroom/internal/encode/encoder"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/host"
	"headroom/internal/machine/pool"
	"headroom/internal/storage/files"
	"headroom/internal/storage/store"
	"headroom/internal/video/codec"
	"headroom/internal/video/recipe"
)

// run is what the jobs of one request share.
type run struct {
	Request
	tool     ffmpeg.Tool
	host     *host.Host
	encoders *encoder.Chooser
	progress *Progress
	// named is the codec of the request's encoder, if it has one.
	named *codec.Codec
	files *files.System
	remote
	tree tree
	// These are set in a stage, and fleet only in the one that plans.
	shared  *store.Shared
	scratch string
	fleet   *fleet
	// directory says that the output is one, and container is the kind of file to write.
	directory bool
	container *recipe.Container
	jobs      []*job
	sidecars  []sidecar
	// sources and sourceBytes count those that were not refused or skipped from the outset.
	sources     int
	sourceBytes int64
	workers
}

func newRun(request Request, progress *Progress) *run {
	r := &run{Request: request, progress: progress, tree: newTree()}
	r.objects, r.listings = map[string]files.File{}, map[string][]string{}
	r.files = files.Lazy(request.Bucket)
	return r
}

// guestPatience keeps a starved ffmpeg from being taken for a hung one.
const guestPatience = 30 * time.Minute

// prepare checks all that can be checked without reading a source.
func (r *run) prepare(ctx context.Context) (err error) {
	if r.Recipe, err = r.Recipe.Normalized(); err != nil {
		return err
	}
	if err := r.resolveEncoder(); err != nil {
		return err
	}
	if r.host, err = host.New(r.CPUs); err != nil {
		return err
	}
	if r.host.Borrow(r.Guest.CPUs, r.Guest.Memory); r.Guest.CPUs > 0 {
		r.StallTimeout = cmp.Or(r.StallTimeout, guestPatience)
	} else if !r.CPUs.IsEmpty() {
		pool.Narrow(r.CPUs)
	}
	if err := r.pair(ctx); err != nil {
		return err
	}
	if r.tool, err = ffmpeg.Find(r.FFmpeg); err != nil {
		return err
	}
	if r.tool, err = r.tool.WithScorer(r.ScoreFFmpeg); err != nil {
		return err
	}
	r.tool.StallTimeout, r.tool.Relay, r.FullCheck = cmp.Or(r.StallTimeout, r.tool.StallTimeout), r.files.Relay(), r.FullCheck || r.Replace
	r.encoders = encoder.NewChooser(r.tool, r.Recipe)
	return nil
}

func (r *run) resolveEncoder() (err error) {
	video := &r.Recipe.Video
	if r.Encoder == nil && video.Encoder == "" {
		return nil
	} else if r.Encoder == nil {
		return fmt.Errorf("the encoder %s is not defined here; give the file that defines it to `recipe.video.encoder`", video.Encoder)
	}
	if r.named, err = r.Encoder.Resolve(); err != nil {
		return fmt.Errorf("the encoder %s: %w", video.Encoder, err)
	}
	if video.Codec != "" && video.Codec != r.named.Name {
		return fmt.Errorf("the encoder %s writes %s, not %s; leave out `recipe.video.codec`", video.Encoder, r.named.Name, video.Codec)
	}
	video.Codec = r.named.Name
	return video.Check(r.named)
}

// codecFor is the recipe's codec for a container and a source.
func (r *run) codecFor(container *recipe.Container, highDynamicRange bool) (*codec.Codec, error) {
	c, err := r.Recipe.Video.CodecFor(container, highDynamicRange)
	return cmp.Or(r.named, c), err
}

// begin shares out the pool and the progress among the jobs that need work.
func (r *run) begin() {
	for _, j := range r.jobs {
		if j.pending() {
			r.sources, r.sourceBytes = r.sources+1, r.sourceBytes+j.identity.Size
			j.weight = j.identity.Size
		}
	}
	r.progress.begin(r.sourceBytes, len(r.jobs))
}

// writes reports whether the run leaves anything behind.
func (r *run) writes() bool { return !r.DryRun && !r.Sample }

func (r *run) results() (results []Result) {
	for _, j := range r.jobs {
		results = append(results, j.Result)
	}
	return results
}
