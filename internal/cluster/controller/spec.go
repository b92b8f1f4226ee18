//go:build linux

package controller

import (
	"context"
	"errors"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/workload"
	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
)

// invalidSpec is a fault of the spec.
type invalidSpec struct{ error }

// enqueue starts a run. A bad recipe fails here, without waiting for its turn.
func (p *pass) enqueue(ctx context.Context) error {
	t := p.t
	if !controllerutil.ContainsFinalizer(t, finalizer) {
		return p.setFinalizer(ctx, true)
	}
	t.Status = v1alpha1.TranscodeStatus{Phase: v1alpha1.Queued, Run: workload.Run(t), WorkDir: t.Status.WorkDir}
	p.memo.progress = poller{}
	encoder, err := p.encoder(ctx)
	if err != nil {
		return p.failIfInvalid(err)
	}
	var named *codec.Named
	if encoder != nil {
		named = encoder.Plain()
	}
	if _, err := workload.Check(t.Spec.Recipe, path.Ext(string(t.Spec.Outputs[0].URL)), named); err != nil {
		workload.Refuse(t, diag.Wrap(diag.InvalidRecipe, err), p.now)
	}
	return nil
}

func (p *pass) failIfInvalid(err error) error {
	if invalid := (invalidSpec{}); errors.As(err, &invalid) {
		workload.Refuse(p.t, invalid.error, p.now)
		return nil
	}
	return err
}

// encoder is the one that the recipe names, or nil. It is read live: it may have been applied a moment ago.
func (p *pass) encoder(ctx context.Context) (*v1alpha1.EncoderSpec, error) {
	name := string(p.t.Spec.Recipe.Video.Encoder)
	if name == "" {
		return nil, nil
	}
	var encoder v1alpha1.Encoder
	err := p.live.Get(ctx, types.NamespacedName{Name: name}, &encoder)
	if apierrors.IsNotFound(err) {
		err = invalidSpec{diag.Errorf(diag.InvalidRecipe, "the cluster has no Encoder %q; see 'kubectl get encoders', or have an administrator apply it", name)}
	}
	return &encoder.Spec, err
}
