package workload

import (
	"cmp"
	"slices"

	"headroom/api/v1alpha1"
)

// Caps limit the active Transcodes: in all, and in one namespace, so that no team's can hold up every other's.
type Caps struct{ Total, PerNamespace int }

// Admit picks the queued Transcodes that may start now, the oldest first. One keeps its place until
// it is joined, so no new encode starts at the cost of a join.
func Admit(all []v1alpha1.Transcode, caps Caps) (admitted []*v1alpha1.Transcode) {
	var queued []*v1alpha1.Transcode
	total, active := 0, map[string]int{}
	for i := range all {
		switch t := &all[i]; {
		case t.DeletionTimestamp != nil:
		case t.Status.Phase.Active():
			total++
			active[t.Namespace]++
		case t.Status.Phase == v1alpha1.Queued && !t.Spec.Suspend:
			queued = append(queued, t)
		}
	}
	if total >= caps.Total {
		return nil
	}
	slices.SortFunc(queued, func(a, b *v1alpha1.Transcode) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
	for _, t := range queued {
		if total+len(admitted) < caps.Total && active[t.Namespace] < caps.PerNamespace {
			active[t.Namespace]++
			admitted = append(admitted, t)
		}
	}
	return admitted
}
