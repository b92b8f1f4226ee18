package inspect

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/dustin/go-humanize/english"

	"headroom/internal/encode"
	"headroom/internal/serve/resource"
	"headroom/internal/serve/runner"
	"headroom/internal/video/codec"
)

// sampledFiles is the number that a folder is estimated from.
const sampledFiles = 5

// Predict encodes a few seconds of a source, or of a few videos of a folder, and scales that up.
func (i *Inspector) Predict(ctx context.Context, request resource.Request) (resource.Prediction, error) {
	spec, err := i.begin(ctx, i.samplings, request)
	if err != nil {
		return resource.Prediction{}, err
	}
	defer i.samplings.Release(1)
	found, err := i.survey(ctx, spec, sampledFiles)
	if err != nil {
		return resource.Prediction{}, err
	}
	var report encode.Report
	if len(found.names) > 0 {
		report, err = i.engine.Submit(ctx, found.only(found.names[:min(len(found.names), sampledFiles)]...), nil).Wait()
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return resource.Prediction{}, blame("", err)
	}
	return found.predict(report.Results)
}

// trial is what one source's samples come to, over all its outputs. Each figure is 0 for a source that would get none.
type trial struct{ size, source, bytes, variance, seconds float64 }

// predict scales up from the sampled videos to the taken, and from those that were looked at to all.
func (s *survey) predict(results []encode.Result) (p resource.Prediction, _ error) {
	var trials []trial
	var sum trial
	var made, failed int
	for _, outputs := range bySource(results) {
		t := s.try(outputs, &p)
		if r := telling(outputs); t.source > 0 {
			made++
		} else if s.left = cmp.Or(s.left, &r); r.Err != nil {
			failed, s.left = failed+1, &r
		}
		trials = append(trials, t)
		sum = trial{sum.size + t.size, sum.source + t.source, sum.bytes + t.bytes, sum.variance + t.variance, sum.seconds + t.seconds}
	}
	if made == 0 && s.left != nil && s.left.Err != nil && (failed == len(trials) && failed > 0 || s.refused.files == s.seen.files) {
		return p, blame(s.left.Source, s.left.Err)
	}
	byCount, scale := ratio(s.videos.files, s.seen.files), ratio(s.videos.bytes, s.seen.bytes)*ratio(float64(s.taken.bytes), sum.size)
	each := byCount * ratio(s.taken.files, len(trials))
	p.Sampled, p.Files = len(trials), int(math.Round(each*float64(made)))
	p.Failures = min(s.videos.files-p.Files, int(math.Round(each*float64(failed)+byCount*float64(s.refused.files))))
	p.Skipped = s.excluded + s.videos.files - p.Files - p.Failures
	p.SourceBytes, p.Bytes, p.Seconds = int64(math.Round(scale*sum.source)), int64(math.Round(scale*sum.bytes)), scale*sum.seconds
	// The files differ too, which counts as far as some were not sampled.
	if n := float64(len(trials)); n > 1 {
		for _, t := range trials {
			off := t.bytes - t.size*ratio(sum.bytes, sum.size)
			sum.variance += off * off * n / (n - 1) * max(0, 1-1/scale)
		}
	}
	p.MarginBytes, p.Message = int64(2*scale*math.Sqrt(sum.variance)), s.basis(p, made)
	return p, nil
}

// try adds a source's outputs to the samples of a prediction.
func (s *survey) try(outputs []encode.Result, p *resource.Prediction) (t trial) {
	t.size = float64(outputs[0].SourceBytes)
	for i := range outputs {
		r := &outputs[i]
		if !r.Made() {
			continue
		}
		f := r.Forecast
		p.Samples = append(p.Samples, resource.Sampled{
			Source: resource.EscapePath(r.Source), Rule: runner.RuleOf(*r), Codec: r.Codec, SourceBytes: r.SourceBytes, Bytes: f.Bytes,
			Seconds: f.Time.Seconds(), Notes: r.Notes,
		})
		if r.Codec != codec.Copy.Name || s.spec.CopiesMustSave {
			r.End(s.spec.CheckSaving(r.SourceBytes, f.Bytes))
		}
		if r.Made() {
			t = trial{t.size, t.size, t.bytes + float64(f.Bytes), t.variance + math.Pow(float64(f.Spread), 2), t.seconds + f.Time.Seconds()}
		}
	}
	return t
}

func ratio[T int | int64 | float64](a, b T) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

// basis says what a prediction rests on.
func (s *survey) basis(p resource.Prediction, made int) string {
	var seen string
	if s.seen.files < s.videos.files {
		seen = fmt.Sprintf(" Only %d of the %d videos were looked at, so the counts are estimates too.", s.seen.files, s.videos.files)
	}
	switch {
	case made == 0:
		return "Nothing would be written: " + s.whyNone() + "." + seen
	case !s.folder:
		return "This is predicted from a few short samples."
	case p.Sampled == s.taken.files && seen == "":
		return "This is predicted from short samples of " + english.Plural(p.Sampled, "video", "") + "."
	}
	return "This is estimated from short samples of only " + english.Plural(p.Sampled, "video", "") + ", and others may differ." + seen
}

// whyNone says why no video that was looked at is encoded.
func (s *survey) whyNone() string {
	switch {
	case s.left == nil && s.excluded > 0:
		return "the rules leave every video alone"
	case s.left == nil:
		return "it holds no videos"
	}
	why := s.left.Skipped.Message
	if s.left.Err != nil {
		why = runner.Failure(s.left.Err).Message
	}
	if s.folder {
		return fmt.Sprintf("for example, %s: %s", resource.EscapePath(s.left.Source), why)
	}
	return why
}
