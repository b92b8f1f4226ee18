package jobs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/study"
	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/pool"
	"headroom/internal/machine/topology"
	"headroom/internal/video/codec"
)

// Description is a machine as a process on it finds it.
type Description struct {
	Facts   record.Facts
	Machine topology.Machine
	Allowed string
	// Memory is what is free, and Busy the percentage of CPU time that others are using.
	Memory int64
	Busy   float64
	// NoGroups says why cgroups cannot be made, if so.
	NoGroups string
	// Missing are those of the programs asked about that are not there.
	Missing []string
}

// Describe reads the hardware, the kernel and the versions of some programs.
func (m *Machine) Describe(ctx context.Context, programs []string, inPod bool) Description {
	d := Description{Facts: hardware(), Machine: m.topology, Allowed: pool.Allowed().String(), Memory: topology.AvailableMemory()}
	if d.Busy = background(inPod); !inPod {
		limits := cgroup.Find("/").Limits()
		if d.Facts["CPUs allowed"] = d.Allowed; limits.CPUs > 0 {
			d.Facts["CPU quota"] = fmt.Sprint(limits.CPUs)
		}
		if limits.Memory > 0 {
			d.Memory = min(d.Memory, limits.Memory)
		}
		box, err := newBox(study.Setting{CPUs: 1, Limit: study.Quota, Memory: 1 << 30})
		if box.Remove(); err != nil {
			d.NoGroups = err.Error()
		}
	}
	for _, program := range programs {
		path, err := exec.LookPath(program)
		if err != nil {
			d.Missing = append(d.Missing, program)
			continue
		}
		d.Facts[filepath.Base(program)] = identify(ctx, path)
	}
	return d
}

// BusyThreshold is the percentage of CPU time above which other work spoils a measurement.
const BusyThreshold = 25

// background is how busy the CPUs are. It waits a little for a quiet moment, since this process's own start may have stirred them.
func background(wholeNode bool) (busy float64) {
	for range 4 {
		timeline := watchCPUs(time.Now(), wholeNode)
		time.Sleep(150 * time.Millisecond)
		idle := timeline().Idle(0, 1)
		if idle == nil {
			return 0
		} else if busy = 100 - *idle; busy < BusyThreshold {
			break
		}
	}
	return busy
}

// identify gives ffmpeg's version, and any program's checksum: there is no one way to ask a vendor's encoder for its version.
func identify(ctx context.Context, path string) string {
	sum := sha256.New()
	if file, err := os.Open(path); err == nil {
		_, _ = io.Copy(sum, file)
		file.Close()
	}
	identity := fmt.Sprintf("SHA-256 %.6x", sum.Sum(nil))
	if filepath.Base(path) != "ffmpeg" {
		return identity
	}
	if build, _ := (ffmpeg.Tool{FFmpeg: path}).Try(ctx, codec.H264, ""); build.Version != "" {
		identity = build.Version + ", " + identity
	}
	return identity
}

func hardware() record.Facts {
	line := func(path string) string {
		data, _ := os.ReadFile(path)
		return strings.TrimSpace(string(data))
	}
	facts := record.Facts{"system": runtime.GOOS + "/" + runtime.GOARCH, "kernel": line("/proc/sys/kernel/osrelease"), "CPUs": fmt.Sprint(runtime.NumCPU())}
	if inv, err := topology.Survey(os.DirFS("/")); err == nil {
		facts["processor"], facts["CPUs"], facts["memory"] = inv.Model, fmt.Sprint(len(inv.CPUs)), humanize.IBytes(uint64(inv.Memory))
		facts["sockets, NUMA nodes, L3 caches, cores"] = fmt.Sprintf("%d, %d, %d, %d",
			inv.Count(topology.Socket), inv.Count(topology.Node), inv.Count(topology.L3), inv.Count(topology.Core))
		facts["transparent huge pages"], facts["isolated CPUs"] = inv.Tuning.TransparentHugePages, inv.Isolated.String()
		var governors, devices []string
		for governor := range inv.Tuning.Governors {
			governors = append(governors, strings.TrimSpace(governor.Name+" "+governor.Driver+" "+governor.Preference))
		}
		for _, device := range inv.Devices {
			if device.Address != "" {
				devices = append(devices, fmt.Sprint(device.Kind, " ", device.ID))
			}
		}
		facts["frequency governor"], facts["devices"] = Distinct(governors), Distinct(devices)
		facts["virtual machine"], facts["cgroups"] = "no", "v1"
		if strings.Contains(line("/proc/cpuinfo"), " hypervisor") {
			facts["virtual machine"] = "yes"
		}
		if cgroup.Root("/sys/fs/cgroup").V2 {
			facts["cgroups"] = "v2"
		}
	}
	maps.DeleteFunc(facts, func(_, fact string) bool { return fact == "" })
	return facts
}

// Distinct lists each value once.
func Distinct(values []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(values))), "; ")
}
