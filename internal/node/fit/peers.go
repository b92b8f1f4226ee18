package fit

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The rules here tie nodes together. They fix how many pods a domain, such as a zone, holds.
// Which of its nodes get them is up to the scheduler's scores; here they are dealt out evenly.

// domains groups the nodes by a label, and leaves out those without it.
func domains(counts []Count, key string) map[string][]*Count {
	groups := map[string][]*Count{}
	for i := range counts {
		if value, set := counts[i].node.Labels[key]; set {
			groups[value] = append(groups[value], &counts[i])
		}
	}
	return groups
}

func scheduled(domain []*Count) (sum int) {
	for _, c := range domain {
		sum += c.Scheduled
	}
	return sum
}

func holding(domain []*Count, wanted func(*corev1.Pod) bool) (sum int) {
	for _, c := range domain {
		for _, pod := range c.pods {
			if wanted(pod) {
				sum++
			}
		}
	}
	return sum
}

// ration holds a domain to at most so many pods, and reports whether it had more.
func ration(domain []*Count, most int, rule, reason string) bool {
	if scheduled(domain) <= most {
		return false
	}
	dealt := make([]int, len(domain))
	for i := 0; most > 0; i = (i + 1) % len(domain) {
		if dealt[i] < domain[i].Scheduled {
			dealt[i], most = dealt[i]+1, most-1
		}
	}
	for i, c := range domain {
		c.lower(dealt[i], rule, reason)
	}
	return true
}

// narrowed adds to a selector that a pod must share, or not share, some labels with the owner.
func narrowed(selector *metav1.LabelSelector, owner *corev1.Pod, keys []string, operator metav1.LabelSelectorOperator) *metav1.LabelSelector {
	for _, key := range keys {
		if value, set := owner.Labels[key]; set && selector != nil {
			selector = selector.DeepCopy()
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
	return selector
}

// means reports whether a term in one pod's affinity is about another.
func (c Cluster) means(owner *corev1.Pod, term corev1.PodAffinityTerm, other *corev1.Pod) bool {
	inScope := slices.Contains(term.Namespaces, other.Namespace)
	if term.NamespaceSelector != nil {
		set := map[string]string{corev1.LabelMetadataName: other.Namespace}
		if at := slices.IndexFunc(c.Namespaces, func(n corev1.Namespace) bool { return n.Name == other.Namespace }); at >= 0 {
			set = withDefaults(set, c.Namespaces[at].Labels)
		}
		inScope = inScope || selects(term.NamespaceSelector, set)
	} else if len(term.Namespaces) == 0 {
		inScope = owner.Namespace == other.Namespace
	}
	selector := narrowed(term.LabelSelector, owner, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
	return inScope && selects(narrowed(selector, owner, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn), other.Labels)
}

func antiAffinity(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		return a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

// keepApart applies required anti-affinity: that of the pods which are there, and the pod's own.
func (c Cluster) keepApart(pod *corev1.Pod, counts []Count) {
	const rule = "anti-affinity"
	shunned := map[string]map[string]string{} // by topology key and value, the pod that says so
	for _, count := range counts {
		for _, other := range count.pods {
			for _, term := range antiAffinity(other) {
				if value, set := count.node.Labels[term.TopologyKey]; set && c.means(other, term, pod) {
					shunned[term.TopologyKey] = withDefaults(shunned[term.TopologyKey], map[string]string{value: other.Name})
				}
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(shunned)) {
		groups := domains(counts, key)
		for value, other := range shunned[key] {
			for _, count := range groups[value] {
				count.exclude(rule, fmt.Sprintf("the pod %s keeps it from its %s", other, key))
			}
		}
	}
	for _, term := range antiAffinity(pod) {
		for _, domain := range domains(counts, term.TopologyKey) {
			if holding(domain, func(other *corev1.Pod) bool { return c.means(pod, term, other) }) > 0 {
				for _, count := range domain {
					count.exclude(rule, "a pod that it avoids runs in the same "+term.TopologyKey)
				}
			}
		}
	}
	for _, term := range antiAffinity(pod) {
		for _, domain := range domains(counts, term.TopologyKey) {
			if c.means(pod, term, pod) {
				ration(domain, 1, rule, "its anti-affinity allows one for each "+term.TopologyKey)
			}
		}
	}
}

// keepTogether applies required affinity. Pods that seek only each other all follow the first, here to where most fit.
func (c Cluster) keepTogether(pod *corev1.Pod, counts []Count) {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAffinity == nil {
		return
	}
	terms := pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	sought := func(other *corev1.Pod) bool {
		return !slices.ContainsFunc(terms, func(term corev1.PodAffinityTerm) bool { return !c.means(pod, term, other) })
	}
	for _, term := range terms {
		groups, open, roomiest := domains(counts, term.TopologyKey), map[string]bool{}, ""
		for _, value := range slices.Sorted(maps.Keys(groups)) {
			if holding(groups[value], sought) > 0 {
				open[value] = true
			} else if scheduled(groups[value]) > scheduled(groups[roomiest]) {
				roomiest = value
			}
		}
		if len(open) == 0 && sought(pod) {
			open[roomiest] = true
		}
		for i := range counts {
			if value, set := counts[i].node.Labels[term.TopologyKey]; !set || !open[value] {
				counts[i].exclude("affinity", "no pod that it seeks runs in the same "+term.TopologyKey)
			}
		}
	}
}

func strictSpreads(pod *corev1.Pod) []corev1.TopologySpreadConstraint {
	return slices.DeleteFunc(slices.Clone(pod.Spec.TopologySpreadConstraints),
		func(s corev1.TopologySpreadConstraint) bool { return s.WhenUnsatisfiable == corev1.ScheduleAnyway })
}

// spread lets no domain get more than maxSkew ahead of the one that fills up first.
func spread(pod *corev1.Pod, counts []Count) {
	const rule = "topology spread"
	constraints := strictSpreads(pod)
	unlabelled := map[*Count]bool{}
	for i := range counts {
		for _, s := range constraints {
			if _, set := counts[i].node.Labels[s.TopologyKey]; !set {
				unlabelled[&counts[i]] = true
				counts[i].exclude(rule, "the node has no label "+s.TopologyKey)
			}
		}
	}
	for changed := true; changed; {
		changed = false
		for _, s := range constraints {
			groups := domains(counts, s.TopologyKey)
			for value, domain := range groups {
				groups[value] = slices.DeleteFunc(domain, func(c *Count) bool {
					_, repelled := untolerated(c.node, pod)
					return unlabelled[c] || repelled && ptr.Deref(s.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor ||
						!prefers(pod, c.node) && ptr.Deref(s.NodeAffinityPolicy, "") != corev1.NodeInclusionPolicyIgnore
				})
			}
			maps.DeleteFunc(groups, func(_ string, domain []*Count) bool { return len(domain) == 0 })
			changed = level(pod, s, groups, rule) || changed
		}
	}
}

// level applies one constraint to the domains that count for it, and reports whether it lowered any.
func level(pod *corev1.Pod, s corev1.TopologySpreadConstraint, groups map[string][]*Count, rule string) (lowered bool) {
	selector := narrowed(s.LabelSelector, pod, s.MatchLabelKeys, metav1.LabelSelectorOpIn)
	counted := func(other *corev1.Pod) bool {
		return other.Namespace == pod.Namespace && other.DeletionTimestamp == nil && selects(selector, other.Labels)
	}
	own, there, least := counted(pod), map[string]int{}, math.MaxInt32
	for value, domain := range groups {
		there[value] = holding(domain, counted)
		if own {
			least = min(least, there[value]+scheduled(domain))
		} else {
			least = min(least, there[value])
		}
	}
	if len(groups) < int(ptr.Deref(s.MinDomains, 1)) {
		least = 0
	}
	reason := fmt.Sprintf("no %s may have over %d more than the emptiest, which has %d", s.TopologyKey, s.MaxSkew, least)
	for value, domain := range groups {
		if most := least + int(max(1, s.MaxSkew)) - there[value]; own || most < 0 {
			lowered = ration(domain, max(0, most), rule, reason) || lowered
		}
	}
	return lowered
}
