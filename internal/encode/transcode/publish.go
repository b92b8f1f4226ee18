package transcode

import (
	"cmp"
	"context"
	"errors"

	"headroom/internal/encode/ladder"
	"headroom/internal/encode/seal"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/video/manifest"
)

// publish gives the joined file the output's name.
func (j *job) publish(ctx context.Context) error {
	if err := j.beforePublishing(ctx); err != nil {
		return err
	}
	if j.run.Replace {
		return j.swap(ctx)
	}
	if err := cmp.Or(j.seal(0), j.checkPrior(ctx)); err != nil {
		return err
	}
	if err := j.run.files.PublishFor(ctx, j.readers(), j.draft, j.Output, j.overwrites); err != nil {
		return err
	}
	j.checkExposure()
	return nil
}

// seal is the last change to the draft's bytes.
func (j *job) seal(source seal.Sum) (err error) {
	j.Bytes, err = seal.Write(j.draft, source)
	return j.blameDisk(err, j.draftDir())
}

// publishStream is publish for a ladder.
func (j *job) publishStream(ctx context.Context) error {
	if err := j.beforePublishing(ctx); err != nil {
		return err
	}
	r, made := j.run, j.packed
	if err := j.checkPrior(ctx); err != nil {
		return err
	}
	manifests, earlier, err := ladder.Publish(ctx, r.files, j.readers(), made, j.draft, j.Output, r.Recipe.Manifests(j.container), r.Overwrite)
	if err != nil {
		return j.blameDisk(err, j.draftDir())
	}
	j.Stream, j.Bytes = &Stream{Manifests: manifests, Directory: files.Beside(j.Output, made.Directory)}, made.Bytes
	for i, tracks := range [][]manifest.Track{made.Video, made.Audio, made.Subtitles} {
		for _, t := range tracks {
			j.Stream.Renditions = append(j.Stream.Renditions, Rendition{t, []string{"video", "audio", "subtitles"}[i], t.Peak(made.Target())})
		}
	}
	if j.checkExposure(); earlier != "" {
		j.note("the earlier segments stay in %s for those who are watching; remove it later", earlier)
	}
	return nil
}

// beforePublishing makes sure that the source is still the one that was encoded, and tells of any damage in it.
func (j *job) beforePublishing(ctx context.Context) error {
	j.passed = true
	if damage := j.firstDamage(); damage != nil {
		j.note("it is damaged %s; what can be read is kept", locate(damage, j.Plan.Source))
	}
	now, err := j.run.locate(ctx, j.Source)
	if err == nil && now.info != nil { // every read of an object has named its ETag
		now.identity.Sample, err = j.run.files.Sample(ctx, j.Source)
	} else {
		now.identity.Sample = j.identity.Sample
	}
	switch {
	case errors.Is(err, bucket.ErrUnavailable) || ctx.Err() != nil:
		return cmp.Or(ctx.Err(), err)
	case now.identity != j.identity:
		return errChanged
	}
	return nil
}

var errChanged = errors.New("it changed while it was being encoded; run again once nothing writes to it")
