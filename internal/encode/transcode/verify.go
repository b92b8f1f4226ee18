package transcode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"headroom/internal/encode/verify"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// verify checks the joined file. The quick check reads its packets, which takes a small part of the time that decoding does.
func (j *job) verify(ctx context.Context) error {
	const what = "the joined file"
	probed, err := j.probing.Finish()
	if err != nil {
		return j.unpublished(what, err)
	}
	if got, want := probed.Source.Video.Codec, j.Plan.Job.Encoder.Codec; got != want {
		return j.unpublished(what, fmt.Errorf("its video is %s, not %s", got, want))
	}
	out := &verify.File{Probed: probed, Path: j.draft}
	if faults := verify.Quick(j.reference(0), out); len(faults) > 0 {
		return j.unpublished(what, faultsError(faults))
	}
	if err := j.reconcile(ctx, probed); err != nil || !j.checksFully() {
		return err
	}
	return j.unpublished(what, j.compareFully(ctx, j.reference(0), out))
}

// unpublished is the error, if any, of an output's check.
func (j *job) unpublished(what string, err error) error {
	if err == nil {
		return nil
	}
	return j.blameDisk(fmt.Errorf("%s failed its check, and was not published: %w", what, err), j.draftDir())
}

func (j *job) compareFully(ctx context.Context, ref *verify.Reference, out *verify.File) error {
	tool := j.run.tool
	if err := out.ReadFrames(ctx, tool); err != nil {
		return err
	}
	report, err := verify.Full(ctx, tool, ref, out)
	if err != nil {
		return err
	}
	for _, note := range report.Notes {
		j.note("%s", note)
	}
	j.Scores = report.Scores
	j.dropFaulty(report.Faults)
	return faultsError(report.Faults)
}

func faultsError(faults []verify.Fault) error {
	const most = 3
	if len(faults) == 0 {
		return nil
	}
	var messages []string
	for _, f := range faults[:min(most, len(faults))] {
		messages = append(messages, f.Message)
	}
	if len(faults) > most {
		messages = append(messages, fmt.Sprintf("and %d more", len(faults)-most))
	}
	return errors.New(strings.Join(messages, "; "))
}

// reference is what the plan says that the output holds, in one rendition.
func (j *job) reference(rendition int) *verify.Reference {
	p, r := j.Plan, j.Plan.Renditions[rendition]
	ref := &verify.Reference{
		Input: j.commands.Input(), Times: p.OutputTimes(), Slack: plan.OutputSlack,
		Filter: j.commands.Picture(rendition), Video: media.Video{PixelFormat: r.PixelFormat, Colour: r.Colour},
		Losses: slices.Concat(p.Losses, j.losses), Coarse: j.coarse(),
	}
	asked, source := p.Job.Recipe.Video, p.Source.Video
	if asked.Filter == "" { // which may crop or turn the picture
		ref.Video.Width, ref.Video.Height, ref.Video.PixelAspect = source.Width, source.Height, source.PixelAspect
	}
	if !p.Job.Streams() { // whose manifests label its tracks
		ref.Video.Labels = source.Labels
	}
	if asked.Params != "" { // which may set the colours
		ref.Video.Colour = media.Colour{}
	} else if r.Colour.HighDynamicRange() && j.commands.Codec.KeepsHDR10() {
		ref.Video.HDR = source.HDR
	}
	for i := range p.Tracks {
		ref.Tracks = append(ref.Tracks, j.expectTrack(i))
	}
	for i, task := range p.Tasks {
		if j.chunks[i].receipt.Damage != nil {
			ref.Damaged = append(ref.Damaged, verify.Span{From: p.At(task.First), To: p.At(task.First + task.Frames)})
		}
	}
	return ref
}

// coarse reports whether the quality that was asked for may be lower than the codec's default.
// The limits on blur and banding were measured there, and with the built-in encoders.
func (j *job) coarse() bool {
	asked, c := j.Plan.Job.Recipe.Video, j.commands.Codec
	return asked.CRF != nil && *asked.CRF > c.DefaultCRF || j.Plan.Budgeted() || asked.MaxBitrate > 0 || asked.Quality != nil ||
		asked.Params != "" || j.Plan.Job.Streams() || c.Hardware != "" || c.Named != nil
}

// dropFaulty removes the chunks that hold wrong pictures, so that a rerun does not join them again.
func (j *job) dropFaulty(faults []verify.Fault) {
	for i, task := range j.Plan.Tasks {
		from, to := j.Plan.At(task.First), j.Plan.At(task.First+task.Frames)
		if slices.ContainsFunc(faults, func(f verify.Fault) bool {
			return f.Kind == verify.Picture && f.Span != nil && f.Span.From < to && f.Span.To >= from
		}) {
			j.store.Drop(j.chunkKey(i))
		}
	}
}
