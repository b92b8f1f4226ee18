//go:build linux

package agent

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"headroom/api/v1alpha1"
	"headroom/internal/idle/colocate"
)

func TestOnlyAFreshOfferIsInherited(t *testing.T) {
	ago := func(d time.Duration) *metav1.Time { return &metav1.Time{Time: time.Now().Add(-d)} }
	offer := map[string]v1alpha1.Amount{string(v1alpha1.BatchCPU): 1500, string(v1alpha1.BatchMemory): 1 << 30}
	for name, c := range map[string]struct {
		state  v1alpha1.NodeState
		readAt *metav1.Time
		want   colocate.Amounts
	}{
		"fresh":      {v1alpha1.NodeActive, ago(0), colocate.Amounts{CPU: 1500, Memory: 1 << 30}},
		"stale":      {v1alpha1.NodeActive, ago(colocate.StaleAfter + time.Second), colocate.Amounts{}},
		"never read": {v1alpha1.NodeActive, nil, colocate.Amounts{}},
		"failed":     {v1alpha1.NodeFailed, ago(0), colocate.Amounts{}},
	} {
		if got := previousOffer(v1alpha1.ColocationNodeStatus{State: c.state, ReadAt: c.readAt, Offer: offer}); got != c.want {
			t.Errorf("%s: inherited %+v, want %+v", name, got, c.want)
		}
	}
}
