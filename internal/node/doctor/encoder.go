package doctor

import (
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"k8s.io/utils/cpuset"

	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/topology"
)

// Encoder is a running process that encodes video.
type Encoder struct {
	PID  int
	Name string
	Args []string
	// Threads is how many it has, and CPUs the online ones that any of them may run on.
	Threads int
	CPUs    cpuset.CPUSet
	// Quotas are those of its control group and of the groups above.
	Quotas []cgroup.Throttling
	Pod    cgroup.Pod
}

// Quota is the tightest of its quotas, in CPUs, or 0.
func (e Encoder) Quota() float64 {
	least := 0.0
	for _, q := range e.Quotas {
		if least == 0 || q.Quota < least {
			least = q.Quota
		}
	}
	return least
}

var encoderName = regexp.MustCompile(`(?i)^(ffmpeg|x264|x265|SvtAv1EncApp|SvtHevcEncApp|vpxenc|aomenc|rav1e|vvencF*app|kvazaar|` +
	`HandBrakeCLI|gst-launch|sample_enc)([-_.\d].*)?$`)

// Encodes reports whether a command line is that of a known video encoder at work.
func Encodes(name string, args []string) bool {
	if !encoderName.MatchString(name) {
		return false
	}
	if !strings.HasPrefix(strings.ToLower(name), "ffmpeg") {
		return true
	}
	// An ffmpeg may only be copying or decoding the video, or leaving it out. Options before its last input are for decoding.
	named, passed := false, false
	for i, arg := range args {
		switch {
		case arg == "-i":
			named, passed = false, false
		case arg == "-vn":
			passed = true
		case i == 0:
		case videoCodecFlag.MatchString(args[i-1]):
			named, passed = named || !uncoded.MatchString(arg), passed || uncoded.MatchString(arg)
		case args[i-1] == "-f":
			passed = passed || uncoded.MatchString(arg)
		case i == len(args)-1:
			passed = passed || uncoded.MatchString(strings.TrimPrefix(path.Ext(arg), "."))
		}
	}
	return named || !passed
}

var (
	videoCodecFlag = regexp.MustCompile(`^-(vcodec|(c|codec)(:v(:\d+)?)?)$`)
	// uncoded matches the codecs, formats and file endings that are not used for coded video without naming its encoder.
	uncoded = regexp.MustCompile(`^(copy|rawvideo|wrapped_avframe|null|nut|(frame)?(crc|md5|hash)|yuv4mpegpipe|y4m|yuv|` +
		`[fs]\d\d[lb]e|wav|flac|mp3|aac|adts|m4a|mka|opus|ac3|srt|vtt|ass)$`)
)

func needsEncoders(n Node) string { return unless(len(n.Encoders) > 0, "no encoder is running") }

func eachEncoder(find func(Node, Encoder) *Finding) func(Node) []Finding {
	return func(n Node) (found []Finding) {
		for _, e := range n.Encoders {
			if f := find(n, e); f != nil {
				f.PIDs = []int{e.PID}
				found = append(found, *f)
			}
		}
		return found
	}
}

func tooManyThreads(_ Node, e Encoder) *Finding {
	cpus, limit := e.CPUs.Size(), "may run on "+english.Plural(e.CPUs.Size(), "CPU", "")
	if quota := e.Quota(); quota > 0 && quota < float64(cpus) {
		cpus, limit = int(math.Ceil(quota)), fmt.Sprintf("sees %s, but has a quota of %.3g", english.Plural(cpus, "CPU", ""), quota)
	}
	// A well-sized ffmpeg has a pool each to decode, filter and encode, and a few threads that wait.
	// SVT-AV1 has a pool for each stage of its pipeline: version 1.4 has 23 threads for one CPU, and 114 for two.
	usual := 4*cpus + 12
	if strings.Contains(strings.ToLower(e.Name+strings.Join(e.Args, " ")), "svtav1") {
		if usual += 24; cpus > 1 {
			usual += 128
		}
	}
	if e.Threads <= usual {
		return nil
	}
	return &Finding{
		Severity: Warning, Summary: "An encoder has far more threads than CPUs",
		Evidence: fmt.Sprintf("%s has %d threads and %s. Sized for that, it would have at most %d.", e.Name, e.Threads, limit, usual),
		Cost: "The threads wait for each other, evict each other's cache, and each hold frames in memory. " +
			"MainConcept measured 20% more speed with threads equal to CPUs.",
		Fix: fmt.Sprintf("Tell the encoder its CPUs, as it counts the machine's: in ffmpeg, -threads %[1]d before both input and output and "+
			"-filter_threads %[1]d; for x265 also pools=%[1]d, and for SVT-AV1 lp. headroom encode does this itself.", cpus),
	}
}

func throttled(_ Node, e Encoder) *Finding {
	// A period is a tenth of a second, and a group that is just starting may overrun a few.
	const leastPeriods, leastPercent = 10, 10
	for _, q := range e.Quotas {
		if q.Throttled < leastPeriods || q.Throttled*100 < q.Periods*leastPercent {
			continue
		}
		return &Finding{
			Severity: Warning, Summary: "A CPU quota keeps stopping an encoder",
			Evidence: fmt.Sprintf("The control group %s has a quota of %.3g, and used it up in %d%% of its busy periods.",
				q.Group, q.Quota, q.Throttled*100/max(q.Periods, q.Throttled)),
			Cost: "Every thread stops for the rest of such a period, even while CPUs are idle. " +
				"A study of ffmpeg jobs on Kubernetes lost 10-20% to quotas, and up to 50% on a crowded host.",
			Fix: "Give it whole CPUs in place of a quota: a cpuset, or a Guaranteed pod under the static CPU manager. " +
				"Or remove the CPU limit and keep the request, or run no more threads than the quota.",
		}
	}
	return nil
}

const pinningGain = "MainConcept measured 10% more speed with each encoder pinned within one NUMA node."

// unpinned is for an encoder outside Kubernetes whose CPUs no node could hold.
func unpinned(n Node, e Encoder) *Finding {
	nodes := n.Only(e.CPUs).Count(topology.Node)
	if e.Pod.UID != "" || nodes < 2 || e.CPUs.Size() <= n.Largest(topology.Node) {
		return nil
	}
	return &Finding{
		Severity: Warning, Summary: "An encoder is not kept to one NUMA node",
		Evidence: fmt.Sprintf("%s may run on CPUs %s, in %d NUMA nodes.", e.Name, e.CPUs, nodes),
		Cost:     "Its threads read frames from another node's memory. " + pinningGain,
		Fix:      "Run several narrower encoders, each under taskset -c with a slot from 'headroom node plan'. headroom encode does this itself.",
	}
}

func needsPods(n Node) string {
	return unless(slices.ContainsFunc(n.Encoders, func(e Encoder) bool { return e.Pod.UID != "" }), "no encoder is seen to be in a pod")
}

func podNotPinned(n Node, e Encoder) *Finding {
	const (
		guarantee = "Set requests equal to limits, for CPU and memory, in every container of the pod, and give the encoder's a whole number of CPUs."
		static    = "Turn on the static CPU manager with 'headroom node config'."
	)
	f := &Finding{
		Severity: Warning, Summary: "A pod that encodes has no CPUs of its own",
		Cost: "It shares cores and caches with every other such pod, and moves between them. " + pinningGain,
	}
	off := n.Kubelet != nil && n.Kubelet.CPUState != nil && n.Kubelet.CPUState.Policy != staticPolicy
	switch {
	case n.pinsPod(e):
		return nil
	case e.Pod.QoS != cgroup.Guaranteed:
		f.Evidence, f.Fix = fmt.Sprintf("Pod %s is %s, and the kubelet pins only Guaranteed pods.", e.Pod.UID, e.Pod.QoS), guarantee
		if off {
			f.Fix += " " + static
		}
	case off:
		f.Evidence, f.Fix = fmt.Sprintf("Pod %s is Guaranteed, but the CPU manager's policy is %s.", e.Pod.UID, n.Kubelet.CPUState.Policy), static
	default:
		f.Evidence = fmt.Sprintf("Pod %s is Guaranteed, but runs in the shared pool.", e.Pod.UID)
		f.Fix = "Give the encoder's container a whole number of CPUs, on a node with the static CPU manager, and start the pod anew."
	}
	return f
}

// pinsPod also holds for an encoder outside Kubernetes, whose CPUs are its owner's choice.
func (n Node) pinsPod(e Encoder) bool {
	switch {
	case e.Pod.UID == "":
		return true
	case e.Pod.QoS != cgroup.Guaranteed:
		return false
	case n.Kubelet != nil && n.Kubelet.CPUState != nil:
		return e.CPUs.IsSubsetOf(n.Kubelet.CPUState.Pods[e.Pod.UID])
	default:
		// A pinned container's quota is its number of CPUs, or from Kubernetes 1.33 none.
		return e.Quota() == 0 || e.Quota() >= float64(e.CPUs.Size())
	}
}
