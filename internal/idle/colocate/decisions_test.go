package colocate

import (
	"maps"
	"reflect"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"headroom/api/v1alpha1"
	"headroom/test/testenv"
)

const gib = 1 << 30

var (
	lending = v1alpha1.ColocationPolicySpec{
		CPU:        v1alpha1.CPUPolicy{Mode: v1alpha1.Feedback},
		Overcommit: v1alpha1.OvercommitPolicy{Percentile: 95, WindowSeconds: 300, CPUMarginPercent: 10, MemoryMarginPercent: 20},
	}
	capacity = Capacity{Allocatable: Amounts{15000, 100 * gib}, SharedCPUs: 16, Limit: 16}
)

// feed gives the offer after some minutes of a use, and how often it changed.
func feed(o Offer, p v1alpha1.ColocationPolicySpec, minutes float64, use func(sample int) Amounts) (_ Offer, changes int) {
	for i := range int(12 * minutes) {
		before := o.Amounts
		if o = o.Next(p, capacity, use(i), 5*time.Second); o.Amounts != before {
			changes++
		}
	}
	return o, changes
}

func using(millis, gibibytes int64) func(int) Amounts {
	return func(int) Amounts { return Amounts{millis, gibibytes * gib} }
}

func TestAnOfferFallsSoonAndRisesLate(t *testing.T) {
	o, _ := feed(Offer{}, lending, 0.4, using(4000, 30))
	if o.Amounts != (Amounts{}) || o.Reason != Measuring {
		t.Errorf("unmeasured: %+v", o.Amounts)
	}
	for _, step := range []struct {
		name    string
		minutes float64
		use     func(int) Amounts
		want    Amounts
	}{
		{"measured", 5, using(4000, 30), Amounts{10400, 50 * gib}},
		{"a spike", 0.1, using(16000, 90), Amounts{10400, 50 * gib}},
		{"a rise", 0.35, using(9000, 60), Amounts{5400, 20 * gib}},
		{"a fall, still in the window", 5, using(1000, 10), Amounts{5400, 20 * gib}},
		{"a fall, for good", 1, using(1000, 10), Amounts{13400, 70 * gib}},
		{"full", 1, using(16000, 99), Amounts{}},
	} {
		if o, _ = feed(o, lending, step.minutes, step.use); o.Amounts != step.want {
			t.Errorf("%s: offers %+v, want %+v", step.name, o.Amounts, step.want)
		}
	}
	p := lending
	p.CPU = atThreshold(50)
	if o, _ = feed(Offer{}, p, 1, using(4000, 30)); o.CPU != 4000 {
		t.Errorf("under a threshold of 50%% it offers %d", o.CPU)
	}
}

func TestNoMoreIsOfferedThanWouldBeLeftInPeace(t *testing.T) {
	p, tight := lending, capacity
	p.Eviction.MemoryPercent, tight.Limit, tight.Memories = 70, 2, []Memory{{}, {50 * gib, 100 * gib}}
	if o := (Offer{}).Next(p, tight, Amounts{4000, 30 * gib}, time.Minute); o.Amounts != (Amounts{2000, 15 * gib}) {
		t.Errorf("offers %+v", o.Amounts)
	}
}

func TestAnOfferDoesNotFlap(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		base, noise := rapid.Int64Range(0, 15000).Draw(t, "use"), rapid.SliceOfN(rapid.Int64Range(0, 750), 1, 200).Draw(t, "noise")
		o, changes := feed(Offer{}, lending, 20, func(i int) Amounts { return Amounts{base + noise[i%len(noise)], 30 * gib} })
		if changes > 2 || o.CPU < 0 || o.CPU > max(0, 14400-base) {
			t.Fatalf("offers %d after %d changes", o.CPU, changes)
		}
	})
}

func TestWhichPodsAreBestEffort(t *testing.T) {
	const theirs = `{metadata: {labels: {koordinator.sh/qosClass: BE}}, spec: {containers: [{resources:
  {requests: {kubernetes.io/batch-cpu: 1k, kubernetes.io/batch-memory: 1Gi}, limits: {kubernetes.io/batch-memory: 2Gi}}}]}}`
	for name, c := range map[string]struct {
		pod                     string
		koordinator, bestEffort bool
		want                    Demand
	}{
		"no requests": {pod: `{spec: {containers: [{}]}}`, koordinator: true},
		"a sidecar adds, and an init container may be the most": {pod: `{spec: {containers: [{resources: {requests: {headroom.dev/batch-cpu: 500, headroom.dev/batch-memory: 1Gi}}}],
  initContainers: [{resources: {requests: {headroom.dev/batch-memory: 3Gi}}}, {restartPolicy: Always, resources: {requests: {headroom.dev/batch-cpu: 100}}}]}}`,
			bestEffort: true, want: Demand{Own: Amounts{600, 3 * gib}, MemoryLimit: 3 * gib}},
		"Koordinator's, not served":    {pod: theirs},
		"Koordinator's":                {theirs, true, true, Demand{Koordinator: Amounts{1000, gib}, MemoryLimit: 2 * gib}},
		"Koordinator's, with no limit": {`{spec: {containers: [{resources: {requests: {kubernetes.io/batch-memory: 1Gi}}}]}}`, true, true, Demand{Koordinator: Amounts{Memory: gib}}},
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte(c.pod), &pod); err != nil {
			t.Fatal(err)
		}
		if got, bestEffort := DemandOf(&pod, c.koordinator); got != c.want || bestEffort != c.bestEffort {
			t.Errorf("%s: got %+v, %v", name, got, bestEffort)
		}
	}
}

func TestBothSpellingsDrawOnOneOfferWhichGoesStale(t *testing.T) {
	type names = map[string]v1alpha1.Amount
	offer := NodeResources(Amounts{4000, 800}, []Demand{{Own: Amounts{1000, 100}}, {Koordinator: Amounts{500, 900}}}, true)
	want := names{"headroom.dev/batch-cpu": 3500, "headroom.dev/batch-memory": 0, "kubernetes.io/batch-cpu": 3000, "kubernetes.io/batch-memory": 700}
	zeros := names{"headroom.dev/batch-cpu": 0, "headroom.dev/batch-memory": 0, "kubernetes.io/batch-cpu": 0, "kubernetes.io/batch-memory": 0}
	offer["cpu"] = 1 // an agent cannot have the controller write anything else
	for _, c := range []struct {
		state v1alpha1.NodeState
		age   time.Duration
		want  names
	}{
		{v1alpha1.NodeActive, Heartbeat, want}, {v1alpha1.NodeActive, StaleAfter, zeros}, {v1alpha1.NodeFailed, 0, zeros},
		{v1alpha1.NodeDraining, 0, zeros}, {v1alpha1.NodeObserving, 0, nil}, {v1alpha1.NodePaused, 0, nil},
	} {
		if got := Published(v1alpha1.ColocationNodeStatus{State: c.state, Offer: offer}, c.age); !maps.Equal(got, c.want) {
			t.Errorf("%s for %v: got %v", c.state, c.age, got)
		}
	}
}

func TestEvictions(t *testing.T) {
	policy, now := v1alpha1.EvictionPolicy{MemoryPercent: 90, StarvedPercent: 10, StarvedSeconds: 300}, time.Now()
	for name, c := range map[string]struct {
		change    func(candidates []Candidate)
		used      int64
		available float64
		starved   time.Duration
		want      []Eviction
	}{
		"all is well":                    {used: 90, available: 3},
		"the lowest, then the largest":   {used: 93, available: 3, want: []Eviction{{2, MemoryPressure}, {1, MemoryPressure}}},
		"one that is leaving frees some": {change: func(t []Candidate) { t[1].Leaving = true }, used: 91, available: 3},
		"one that is refused frees none": {change: func(t []Candidate) { t[1].Refused = true }, used: 91, available: 3, want: []Eviction{{2, MemoryPressure}, {0, MemoryPressure}}},
		"over its limit":                 {change: func(t []Candidate) { t[0].OverLimit = true }, available: 3, want: []Eviction{{0, OverMemoryLimit}}},
		"starved, but not for long":      {available: 0.15, starved: time.Minute},
		"starved, until the rest fit":    {available: 0.15, starved: 5 * time.Minute, want: []Eviction{{2, Starved}, {0, Starved}}},
	} {
		cpu := Demand{Own: Amounts{CPU: 1000}}
		candidates := []Candidate{{Started: now, Demand: cpu, Memory: 5 * gib}, {Started: now.Add(-time.Hour), Demand: cpu, Memory: 8 * gib}, {Priority: -1, Demand: cpu, Memory: gib}}
		if c.change != nil {
			c.change(candidates)
		}
		if got := Evictions(policy, candidates, []Memory{{}, {c.used * gib, 100 * gib}}, c.available, c.starved); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
		if starving := Starvation(time.Minute, policy, candidates, c.available, time.Second) > 0; starving != (c.starved > 0) {
			t.Errorf("%s: starving is %v", name, starving)
		}
	}
}

func TestWhichPolicyAndState(t *testing.T) {
	policy := func(name string, spec v1alpha1.ColocationPolicySpec) *v1alpha1.ColocationPolicy {
		p := &v1alpha1.ColocationPolicy{Spec: spec}
		p.Name = name
		return p
	}
	web := map[string]string{"pool": "web"}
	paused, watching := policy("z", v1alpha1.ColocationPolicySpec{NodeSelector: web, Priority: 1, Paused: true}), policy("b", v1alpha1.ColocationPolicySpec{ObserveOnly: true})
	all := []*v1alpha1.ColocationPolicy{watching, paused, policy("a", v1alpha1.ColocationPolicySpec{})}
	got := []any{Select(all, web).Name, Select(all, nil).Name, Select(all[1:2], nil) == nil,
		State(all[2], false, 1), State(all[2], true, 0), State(paused, false, 1), State(watching, false, 1), State(watching, false, 0), State(nil, false, 1), State(nil, false, 0)}
	want := []any{"z", "a", true,
		v1alpha1.NodeActive, v1alpha1.NodePaused, v1alpha1.NodeDraining, v1alpha1.NodeDraining, v1alpha1.NodeObserving, v1alpha1.NodeDraining, v1alpha1.NodeOff}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}
