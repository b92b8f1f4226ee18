package study

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"

	"headroom/internal/node/nodeconfig"
	"headroom/internal/text/spelling"
	"headroom/internal/video/recipe"
)

// Where is the place of a trial.
type Where string

// Limit is how a worker is held to its CPUs.
type Limit string

// Colocation is what runs beside a service.
type Colocation string

// The levels of those three factors.
const (
	OnMachine Where = "machine"
	OnCluster Where = "cluster"

	// Pinned gives a worker CPUs of its own, Quota their time on any CPU, Burst twice that, and None only their weight.
	Pinned Limit = "pinned"
	Quota  Limit = "quota"
	Burst  Limit = "burst"
	None   Limit = "none"

	Alone     Colocation = "alone"
	Plain     Colocation = "plain"
	Protected Colocation = "headroom"
)

// Setting is a level of every factor. Each zero value is the default.
type Setting struct {
	Where Where
	// Threads is 0 for one a CPU, and autoThreads for the encoder's own choice.
	Threads int
	// CPUs and Memory are each worker's, or the service's where there is no encode.
	CPUs   float64
	Memory int64
	// Concurrency is the number of workers, or fill.
	Concurrency, WorkersPerPod int
	Limit                      Limit
	Scattered, Discard, Many   bool
	// Poll, if not 0, is how often a worker that has finished is noticed.
	Poll       time.Duration
	Colocation Colocation
	// Threshold, if not 0, is the percentage of the node's CPU to which Headroom's agent holds the encodes.
	Threshold    int
	NodeSelector map[string]string
	Values       map[string]any
	// The load is wrk's where WrkThreads is not 0, and else an open loop of Rate requests a second.
	WrkThreads, WrkConnections, Rate int

	// minWorkers is how many it takes for each source to get a job.
	minWorkers int
}

const autoThreads, fill = -1, -1

// ThreadCount is 0 where the choice is the encoder's.
func (s Setting) ThreadCount() int {
	if s.Threads == 0 {
		return int(math.Ceil(s.CPUs))
	}
	return max(0, s.Threads)
}

// Ceiling is the quota of a worker, in CPUs, or 0 for none.
func (s Setting) Ceiling() float64 {
	return map[Limit]float64{Quota: s.CPUs, Burst: 2 * s.CPUs}[s.Limit]
}

// level is one value of a factor.
type level struct {
	label string
	apply func(*Setting)
}

// factor is one that a study may set.
type factor struct {
	name  string
	parse func(*yaml.Node) (level, error)
	// lacks says what the study must have for the factor to change anything, if it has not.
	lacks func(*Study) string
}

var factors = []factor{
	{"where", oneOf(func(s *Setting, v Where) { s.Where = v }, OnMachine, OnCluster), func(*Study) string { return "" }},
	{"threads", counted(func(s *Setting, n int) { s.Threads = n }, 4096, map[string]int{"auto": autoThreads, "cpus": 0}), takes("{threads}")},
	{"cpus", cpus, limits("{cpus}")},
	{"concurrency", counted(func(s *Setting, n int) { s.Concurrency = n }, maxWorkers, map[string]int{"fill": fill}), encodes},
	{"workersPerPod", counted(func(s *Setting, n int) { s.WorkersPerPod = n }, maxWorkers, nil), encodes},
	{"memory", memory, limits("{memory}")},
	{"limit", oneOf(func(s *Setting, v Limit) { s.Limit = v }, Pinned, Quota, Burst, None), starts},
	{"placement", oneOf(func(s *Setting, v string) { s.Scattered = v == "scattered" }, "aligned", "scattered"), starts},
	{"output", oneOf(func(s *Setting, v string) { s.Discard = v == "discarded" }, "written", "discarded"), takes("{output}")},
	{"sources", oneOf(func(s *Setting, v string) { s.Many = v == "many" }, "one", "many"), encodes},
	{"poll", poll, encodes},
	{"colocation", colocation, func(s *Study) string { return cmp.Or(encodes(s), serves(s)) }},
	{"nodeSelector", nodeSelector, func(*Study) string { return "" }},
	{"values", values, func(s *Study) string {
		return unless(s.Service != nil && s.Service.Chart != "", "a service with a chart")
	}},
	{"wrk", wrk, serves},
	{"rate", counted(func(s *Setting, n int) { s.Rate = n }, 10_000_000, nil), serves},
}

var ofBuiltin = []string{"where", "colocation", "nodeSelector", "wrk", "rate"}

const maxWorkers = 10_000

func unless(has bool, lack string) string {
	if has {
		return ""
	}
	return lack
}

func encodes(s *Study) string { return unless(s.Encode != nil, "an encode") }
func serves(s *Study) string  { return unless(s.Service != nil, "a service") }

func starts(s *Study) string {
	return unless(s.Encode != nil || s.Service.Command != nil, "an encode, or a service with a command")
}

// limits are applied from outside to a command, and reach a chart through its values.
func limits(placeholder string) func(*Study) string {
	return func(s *Study) string {
		if s.Encode == nil && s.Service.Chart != "" {
			return takes(placeholder)(s)
		}
		return starts(s)
	}
}

func takes(placeholder string) func(*Study) string {
	return func(s *Study) string {
		if e := s.Encode; e != nil {
			return unless(e.Command == nil || strings.Contains(fmt.Sprint(e.Command), placeholder), placeholder+" in the encode's command")
		}
		v := s.Service
		return unless(strings.Contains(fmt.Sprint(v.Command, v.Files, v.Values), placeholder), placeholder+" in the service's command, files or values")
	}
}

func oneOf[T ~string](set func(*Setting, T), choices ...T) func(*yaml.Node) (level, error) {
	return func(n *yaml.Node) (level, error) {
		names := make([]string, len(choices))
		for i, choice := range choices {
			names[i] = string(choice)
		}
		name, err := choose(n, "level", names)
		return level{name, func(s *Setting) { set(s, T(name)) }}, err
	}
}

func counted(set func(*Setting, int), most int, named map[string]int) func(*yaml.Node) (level, error) {
	return func(n *yaml.Node) (level, error) {
		if number, ok := named[spelling.Plain(n.Value)]; ok {
			return level{spelling.Plain(n.Value), func(s *Setting) { set(s, number) }}, nil
		}
		number, err := between(1, most)(n)
		if err != nil && named != nil {
			err = fmt.Errorf("%w, nor %s", err, strings.Join(slices.Sorted(maps.Keys(named)), " or "))
		}
		return level{strconv.Itoa(number), func(s *Setting) { set(s, number) }}, err
	}
}

func cpus(n *yaml.Node) (level, error) {
	number, milli := strings.CutSuffix(n.Value, "m")
	count, ok := recipe.ParseDecimal(number)
	if milli {
		count /= 1000
	}
	if count = math.Round(count*1000) / 1000; !ok || !(0.01 <= count && count <= 8192) {
		return level{}, fmt.Errorf("%q is not a number of CPUs from 0.01 to 8192, such as 2, 0.5 or 500m", n.Value)
	}
	return level{fmt.Sprint(count), func(s *Setting) { s.CPUs = count }}, nil
}

func memory(n *yaml.Node) (level, error) {
	if spelling.Plain(n.Value) == "none" {
		return level{"none", func(*Setting) {}}, nil
	}
	bytes, err := nodeconfig.ParseBytes(strings.TrimSuffix(plainNumber(n.Value), "B"))
	if err == nil && bytes < 4<<20 {
		err = fmt.Errorf("%s is %d bytes; give at least 4Mi, with its unit", n.Value, bytes)
	}
	return level{plainNumber(n.Value), func(s *Setting) { s.Memory = bytes }}, err
}

func poll(n *yaml.Node) (level, error) {
	if spelling.Plain(n.Value) == "none" {
		return level{"none", func(*Setting) {}}, nil
	}
	interval, err := atLeast(time.Millisecond)(n)
	return level{interval.String(), func(s *Setting) { s.Poll = interval }}, err
}

// colocation also takes a percentage, for the agent's mode Threshold.
func colocation(n *yaml.Node) (level, error) {
	number, threshold := strings.CutSuffix(plainNumber(n.Value), "%")
	if !threshold {
		return oneOf(func(s *Setting, v Colocation) { s.Colocation = v }, Alone, Plain, Protected)(n)
	}
	percent, err := between(1, 100)(&yaml.Node{Value: number})
	return level{fmt.Sprintf("%s to %d%%", Protected, percent), func(s *Setting) { s.Colocation, s.Threshold = Protected, percent }}, err
}

func nodeSelector(n *yaml.Node) (level, error) {
	selector, err := selector(n)
	return level{cmp.Or(labelText(selector), "any"), func(s *Setting) { s.NodeSelector = selector }}, err
}

// selector reads labels as a mapping, or as key=value,key=value.
func selector(n *yaml.Node) (map[string]string, error) {
	if n.Kind == yaml.MappingNode {
		return stringMap(n)
	} else if spelling.Plain(n.Value) == "any" {
		return nil, nil
	}
	set, err := labels.ConvertSelectorToLabelsMap(n.Value)
	if err != nil || len(set) == 0 {
		return nil, fmt.Errorf("%q is not labels such as disk=ssd,zone=a, nor any", n.Value)
	}
	return set, nil
}

// values reads NAME: VALUES.
func values(n *yaml.Node) (level, error) {
	if n.Kind != yaml.MappingNode || len(n.Content) != 2 {
		return level{}, errors.New("give each set of values a name, as in: values: [plain: {}, sriov: {sriov: {enabled: true}}]")
	}
	set, err := chartValues(n.Content[1])
	return level{n.Content[0].Value, func(s *Setting) { s.Values = set }}, err
}

var wrkShape = regexp.MustCompile(`^(\d{1,4})[xX×*](\d{1,6})$`)

func wrk(n *yaml.Node) (level, error) {
	if spelling.Plain(n.Value) == "none" {
		return level{"none", func(*Setting) {}}, nil
	}
	var threads, connections int
	if match := wrkShape.FindStringSubmatch(plainNumber(n.Value)); match != nil {
		threads, _ = strconv.Atoi(match[1])
		connections, _ = strconv.Atoi(match[2])
	}
	if threads < 1 || connections < threads {
		return level{}, fmt.Errorf("%q is not threads x connections, such as 4x20, with at least a connection a thread", n.Value)
	}
	return level{fmt.Sprintf("%dx%d", threads, connections), func(s *Setting) { s.WrkThreads, s.WrkConnections = threads, connections }}, nil
}
