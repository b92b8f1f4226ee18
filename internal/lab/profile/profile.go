// Package profile keeps what "headroom tune" found: a file for each machine and kind of work.
package profile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
	"headroom/internal/video/codec"
	"headroom/internal/video/recipe"
)

// Version is the format of a stored Profile.
const Version = 1

// Profile is a choice, and all that it holds for.
type Profile struct {
	Version  int       `json:"version"`
	Measured time.Time `json:"measured"`
	Machine  Machine   `json:"machine"`
	Work     Work      `json:"work"`
	Choice
	// KeyframeInterval is the encoder's, at the sample's frame rate. FPS is the choice's speed on the sample.
	KeyframeInterval time.Duration `json:"keyframe_interval_ns"`
	FPS              float64       `json:"fps"`

	// Path is where it is stored.
	Path string `json:"-"`
}

// Choice is what tune chooses. A Chunk of 0 leaves the cuts to the planner.
type Choice struct {
	Workers int           `json:"workers"`
	Threads int           `json:"threads"`
	Chunk   time.Duration `json:"chunk_ns"`
}

// Machine is a computer, and the share of it that was measured.
type Machine struct {
	Host      string `json:"host"`
	Processor string `json:"processor"`
	// Layout is a hash of which CPUs share a core, a cache and a node.
	Layout string `json:"layout"`
	// CPUs is a list, and Usable how many of them a quota lets run at once.
	CPUs   string `json:"cpus"`
	Usable int    `json:"usable_cpus"`
}

// Here describes the machine that a supply is of.
func Here(supply placement.Supply) Machine {
	host, _ := os.Hostname()
	inventory, _ := topology.Survey(os.DirFS("/")) // without sysfs, the name and the CPUs have to do
	return Machine{host, inventory.Model, digest(supply.Machine.Only(supply.Allowed)), supply.Allowed.String(), supply.CPUs()}
}

// Work is what decides how an encoder uses its CPUs. The rate does not.
type Work struct {
	Codec  string `json:"codec"`
	Preset string `json:"preset"`
	// Settings are the rest of the recipe that counts, as flags.
	Settings string `json:"settings"`
	// Width and Height are the output's.
	Width  int `json:"width"`
	Height int `json:"height"`
}

// NewWork names the preset of a built-in encoder, if the recipe leaves that out.
func NewWork(name string, v recipe.Video, width, height int) Work {
	if c, err := codec.Find(name); err == nil && v.Preset == "" && v.Encoder == "" {
		v.Preset = c.Presets[slices.IndexFunc(c.Presets, func(preset string) bool { return c.Cost(codec.Tuning{Preset: preset}) == c.Cost(codec.Tuning{}) })]
	}
	if v.Effort == codec.DefaultEffort {
		v.Effort = 0
	}
	var settings []string
	for _, flag := range []struct {
		name  string
		value any
	}{
		{"encoder", v.Encoder}, {"effort", v.Effort}, {"tune", strings.ToLower(v.Tune)}, {"params", v.Params}, {"vf", v.Filter},
		{"deinterlace", v.Deinterlace}, {"tonemap", v.ToneMap}, {"keyint", v.Keyint}, {"fixed-keyint", v.FixedKeyint}, {"film-grain", v.FilmGrain},
	} {
		if flag.value == true {
			settings = append(settings, "--"+flag.name)
		} else if !slices.Contains([]any{"", 0, false}, flag.value) {
			settings = append(settings, fmt.Sprintf("--%s=%v", flag.name, flag.value))
		}
	}
	return Work{name, strings.ToLower(v.Preset), strings.Join(settings, " "), width, height}
}

func (w Work) String() string {
	return strings.Join(slices.DeleteFunc([]string{w.Codec, w.Preset, fmt.Sprintf("%d×%d", w.Width, w.Height), w.Settings}, func(s string) bool { return s == "" }), " ")
}

// Nearest finds the profile of the same work on the same machine. Its pictures may be larger or smaller by half,
// so that one of 1080p serves a film cropped to 800 lines, but not 720p.
func Nearest(all []Profile, machine Machine, work Work) (nearest Profile, found bool) {
	least := math.Log(1.5)
	for _, p := range all {
		apart := math.Abs(math.Log(float64(p.Work.Width*p.Work.Height) / float64(work.Width*work.Height)))
		like := p.Work
		if like.Width, like.Height = work.Width, work.Height; p.Machine == machine && like == work && apart <= least {
			nearest, found, least = p, true, apart
		}
	}
	return nearest, found
}

// For is as much of the choice as suits one video of a length, which is 0 for many videos or an unknown one.
// Long chunks would leave workers idle on a short video, and many workers would fill it with keyframes.
func (p Profile) For(length time.Duration) Choice {
	const few = 4
	choice, workers := p.Choice, time.Duration(p.Workers)
	if length < workers*p.Chunk {
		choice.Chunk = 0
	}
	if length > 0 && workers > few && length < workers*p.KeyframeInterval {
		return Choice{}
	}
	return choice
}

// Values are those of the chart charts/headroom.
func (p Profile) Values() string {
	// A pod is as near to the chart's usual size as whole encoders make it.
	const usualCPUs = 4
	cpus := max(1, min(usualCPUs, p.Machine.Usable)/p.Threads) * p.Threads
	chunk := ""
	if p.Chunk > 0 {
		chunk = p.Chunk.Round(time.Millisecond).String()
	}
	remark := fmt.Sprintf("# Measured for %q on %q.\n", p.Work, p.Machine.Processor)
	if p.Workers*p.Threads > p.Machine.Usable {
		remark += "# The profile runs more threads than there are CPUs, which a pod does not.\n"
	}
	return fmt.Sprintf("%sworker:\n  cpu: %d\n  threads: %d\n  chunk: %q\n", remark, cpus, p.Threads, chunk)
}

func digest(parts ...any) string {
	data, _ := json.Marshal(parts) // they are plain data
	return fmt.Sprintf("%.6x", sha256.Sum256(data))
}
