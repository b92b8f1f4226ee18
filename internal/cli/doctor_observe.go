package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"

	"headroom/internal/cgroup"
	"headroom/internal/codec"
	"headroom/internal/doctor"
	"headroom/internal/ffmpeg"
	"headroom/internal/nodeconfig"
	"headroom/internal/process"
)

// observe gathers what the doctor judges. Other systems than Linux show only their ffmpeg.
func (f doctorFlags) observe(ctx context.Context) (n doctor.Node, err error) {
	if n.Inventory, err = f.survey(); err != nil && (runtime.GOOS == "linux" || f.sysroot != "" || f.trials != nil) {
		return n, err
	}
	for _, cpus := range f.trials {
		if absent := cpus.Difference(n.Online()); !absent.IsEmpty() {
			return n, fmt.Errorf("--cpus %s: this machine has no online %s; choose among %s", cpus, cpusText(absent), n.Online())
		}
	}
	n.Trials = f.trials
	if n.Kubelet, err = f.observeKubelet(); err != nil {
		return n, err
	}
	if n.Encoders, err = f.observeEncoders(n); err != nil {
		return n, err
	}
	if f.sysroot == "" || f.ffmpeg != "" {
		n.FFmpeg = tryFFmpeg(ctx, f.ffmpeg)
	}
	return n, nil
}

func (f doctorFlags) observeEncoders(n doctor.Node) (encoders []doctor.Encoder, err error) {
	unseen := slices.Clone(f.processes)
	for _, p := range process.All(f.root()) {
		is := func(name string) bool { return name == p.Name || name == strconv.Itoa(p.PID) }
		if !slices.ContainsFunc(f.processes, is) && !doctor.Encodes(p.Name, p.Args) || f.sysroot == "" && p.PID == os.Getpid() {
			continue
		}
		unseen = slices.DeleteFunc(unseen, is)
		threads, cpus := p.Threads()
		if cpus = cpus.Intersection(n.Online()); threads > 0 && !cpus.IsEmpty() {
			groups := cgroup.Of(f.root(), p.PID)
			encoders = append(encoders, doctor.Encoder{
				PID: p.PID, Name: p.Name, Args: p.Args, Threads: threads, CPUs: cpus, Quotas: groups.Throttling(), Pod: groups.Pod,
			})
		}
	}
	if len(unseen) > 0 {
		return nil, fmt.Errorf("--process %s: no such process is running; give its PID, or its program's name without the directory", unseen[0])
	}
	return encoders, nil
}

func (f doctorFlags) observeKubelet() (*doctor.Kubelet, error) {
	found, unreadable, err := f.find(f.root())
	if err != nil || unreadable == nil && !found.Found() {
		return nil, err
	}
	k := &doctor.Kubelet{Config: found.Config, Flags: found.Flags, Unreadable: unreadable, Dir: found.Dir}
	var data []byte
	if data, k.StateUnreadable = found.State(nodeconfig.CPUStateFile); data != nil {
		k.CPUState, k.CPUDamage = nodeconfig.ParseCPUState(data)
	}
	if data, err = found.State(nodeconfig.MemoryStateFile); data != nil {
		k.MemoryState, k.MemoryDamage = nodeconfig.ParseMemoryState(data)
	}
	k.StateUnreadable = cmp.Or(k.StateUnreadable, err)
	return k, nil
}

func tryFFmpeg(ctx context.Context, program string) *doctor.FFmpeg {
	tool, err := ffmpeg.Find(program)
	if err != nil {
		return &doctor.FFmpeg{Unusable: err}
	}
	tried := &doctor.FFmpeg{Path: tool.FFmpeg}
	for _, c := range codec.All {
		build, err := tool.Try(ctx, c, "")
		if tried.Version = build.Version; err == nil {
			continue
		}
		if !errors.Is(err, ffmpeg.ErrNoEncoder) {
			tried.Unusable = err
			break
		}
		tried.Lacks = append(tried.Lacks, c)
	}
	return tried
}
