package cluster

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"headroom/api/v1alpha1"
	"headroom/internal/text/diag"
)

// ownerLabel holds a Submission's Owner.
const ownerLabel = v1alpha1.Group + "/job"

// ownedBy selects an owner's Transcodes, or with no owner those of any.
func ownedBy(owner string) metav1.ListOptions {
	if owner == "" {
		return metav1.ListOptions{LabelSelector: ownerLabel}
	}
	return metav1.ListOptions{LabelSelector: ownerLabel + "=" + owner}
}

// Suspend stops a Transcode's pods and keeps its chunks.
func (c *Client) Suspend(ctx context.Context, name string) error {
	return c.explain(c.patch(ctx, name, "suspend", true))
}

// Resume undoes Suspend.
func (c *Client) Resume(ctx context.Context, name string) error {
	return c.explain(c.patch(ctx, name, "suspend", false))
}

// Retry runs a failed Transcode again, from its chunks.
func (c *Client) Retry(ctx context.Context, name string) error {
	t, err := c.transcodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return c.explain(err)
	} else if t.Status.Phase != v1alpha1.Failed {
		return diag.Errorf(diag.Conflict, "%s has not failed, so there is nothing to retry; see 'headroom jobs'", name)
	}
	return c.explain(c.patch(ctx, name, "attempt", t.Spec.Attempt+1))
}

func (c *Client) patch(ctx context.Context, name, field string, value any) error {
	change := fmt.Appendf(nil, `{"spec": {%q: %v}}`, field, value)
	_, err := c.transcodes().Patch(ctx, name, types.MergePatchType, change, metav1.PatchOptions{FieldValidation: strict})
	return err
}

// SuspendOwned suspends the unfinished Transcodes of an owner, or with none given of all, that are wanted no more.
func (c *Client) SuspendOwned(ctx context.Context, owner string, unwanted func(owner string) bool) error {
	list, err := c.transcodes().List(ctx, ownedBy(owner))
	if err != nil {
		return c.explain(err)
	}
	for _, t := range list.Items {
		finished := t.Status.Phase.Finished() && t.Status.ObservedGeneration == t.Generation
		if finished || t.Spec.Suspend || !unwanted(t.Labels[ownerLabel]) {
			continue
		}
		if err := c.patch(ctx, t.Name, "suspend", true); err != nil && !apierrors.IsNotFound(err) {
			return c.explain(err)
		}
	}
	return nil
}

// CancelOwned deletes an owner's Transcodes, but for those named.
func (c *Client) CancelOwned(ctx context.Context, owner string, keep ...string) error {
	list, err := c.transcodes().List(ctx, metav1.ListOptions{LabelSelector: ownerLabel + "=" + owner})
	if err != nil {
		return c.explain(err)
	}
	for _, t := range list.Items {
		if slices.Contains(keep, t.Name) {
			continue
		} else if err := c.transcodes().Delete(ctx, t.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return c.explain(err)
		}
	}
	return nil
}

// Lends reports whether a node offers its idle CPU to best-effort pods.
func (c *Client) Lends(ctx context.Context) (bool, error) {
	var nodes v1alpha1.ColocationNodeList
	err := c.Own.Get().Resource("colocationnodes").Do(ctx).Into(&nodes)
	return slices.ContainsFunc(nodes.Items, func(n v1alpha1.ColocationNode) bool { return n.Status.State == v1alpha1.NodeActive }), c.explain(err)
}
