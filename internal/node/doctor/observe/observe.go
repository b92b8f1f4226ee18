// Package observe gathers from a machine the facts that the doctor judges.
package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"k8s.io/utils/cpuset"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/process"
	"headroom/internal/machine/topology"
	"headroom/internal/node/doctor"
	"headroom/internal/node/kubelet"
	"headroom/internal/node/nodeconfig"
	"headroom/internal/video/codec"
)

// Request is what to look at, besides what is found without being named.
type Request struct {
	// Sysroot holds another machine's sys/ and proc/. It is empty for this one.
	Sysroot string
	// Encoders and Caches are processes, by name or PID. NICs are those that the caches serve through.
	Encoders, Caches, NICs []string
	// Trials are sets to judge as if an encoder ran on each.
	Trials []cpuset.CPUSet
	// FFmpeg is the program to try, or empty for the one on PATH.
	FFmpeg string
}

func (r Request) root() string { return cmp.Or(r.Sysroot, "/") }

// Node looks at the processes and the ffmpeg of a machine.
func (r Request) Node(ctx context.Context, inv topology.Inventory) (n doctor.Node, err error) {
	n.Inventory, n.Trials = inv, r.Trials
	for _, cpus := range r.Trials {
		if absent := cpus.Difference(n.Online()); !absent.IsEmpty() {
			return n, fmt.Errorf("--cpus %s: this machine has no online %s; choose among %s", cpus, topology.CPUsText(absent), n.Online())
		}
	}
	if n.Encoders, err = r.encoders(n); err != nil {
		return n, err
	}
	if n.Caches, err = r.caches(n); err != nil {
		return n, err
	}
	if r.Sysroot == "" || r.FFmpeg != "" {
		n.FFmpeg = tryFFmpeg(ctx, r.FFmpeg)
	}
	return n, nil
}

// pick lists the processes that a flag names, or that are known without it.
func (r Request) pick(flag string, named []string, known func(process.Process) bool) (picked []process.Process, err error) {
	unseen := slices.Clone(named)
	for _, p := range process.All(r.root()) {
		is := func(name string) bool { return name == p.Name || name == strconv.Itoa(p.PID) }
		if (slices.ContainsFunc(named, is) || known(p)) && (r.Sysroot != "" || p.PID != os.Getpid()) {
			picked, unseen = append(picked, p), slices.DeleteFunc(unseen, is)
		}
	}
	if len(unseen) > 0 {
		return nil, fmt.Errorf("%s %s: no such process is running; give its PID, or its program's name without the directory", flag, unseen[0])
	}
	return picked, nil
}

func (r Request) encoders(n doctor.Node) (encoders []doctor.Encoder, err error) {
	picked, err := r.pick("--process", r.Encoders, func(p process.Process) bool { return doctor.Encodes(p.Name, p.Args) })
	for _, p := range picked {
		threads, cpus := p.Threads()
		if cpus = cpus.Intersection(n.Online()); threads > 0 && !cpus.IsEmpty() {
			groups := cgroup.Of(r.root(), p.PID)
			encoders = append(encoders, doctor.Encoder{
				PID: p.PID, Name: p.Name, Args: p.Args, Threads: threads, CPUs: cpus, Quotas: groups.Throttling(), Pod: groups.Pod,
			})
		}
	}
	return encoders, err
}

func (r Request) caches(n doctor.Node) (caches []doctor.Cache, err error) {
	var named []topology.Device
	for _, name := range r.NICs {
		nic, err := n.Device(name)
		if err != nil {
			return nil, fmt.Errorf("--nic: %w", err)
		}
		named = append(named, nic)
	}
	picked, err := r.pick("--cache", r.Caches, func(p process.Process) bool {
		return doctor.Caches(p.Name, func() int { threads, _ := p.Threads(); return threads })
	})
	for _, p := range picked {
		_, cpus := p.Threads()
		c := doctor.Cache{PID: p.PID, Name: p.Name, CPUs: cpus.Intersection(n.Online()), Pod: cgroup.Of(r.root(), p.PID).Pod}
		nics := named
		if c.Named = named != nil; !c.Named {
			nics, c.Hidden = servingNICs(n.Inventory, os.DirFS(p.Root()), os.DirFS(r.root()))
		}
		for _, nic := range nics {
			c.NICs = append(c.NICs, doctor.NIC{Device: nic, Interrupts: topology.Interrupts(os.DirFS(r.root()), nic)})
		}
		if !c.CPUs.IsEmpty() {
			caches = append(caches, c)
		}
	}
	return caches, err
}

// servingNICs are those with a link in a process's own root. A pod without one goes through the node's.
func servingNICs(inv topology.Inventory, own, node fs.FS) (nics []topology.Device, hidden bool) {
	if _, err := fs.Stat(own, "."); errors.Is(err, fs.ErrPermission) {
		return nil, true
	}
	if nics = inv.Linked(own); nics == nil {
		nics = inv.Linked(node)
	}
	return nics, false
}

// Kubelet reads the state of one that was found, or that could not be read. It is nil where there is none.
func Kubelet(found *kubelet.Installation, unreadable error) *doctor.Kubelet {
	if unreadable == nil && !found.Found() {
		return nil
	}
	k := &doctor.Kubelet{Config: found.Config, Flags: found.Flags, Unreadable: unreadable, Dir: found.Dir}
	k.UnreadDropIn, k.MissingDropIns = found.UnreadDropIn(), found.MissingDropIns()
	if u := found.Upgraded(); u != nil {
		k.Upgraded, k.Edited = &u.Config, u.Edited
	}
	var data []byte
	if data, k.StateUnreadable = found.State(nodeconfig.CPUStateFile); data != nil {
		k.CPUState, k.CPUDamage = nodeconfig.ParseCPUState(data)
	}
	data, err := found.State(nodeconfig.MemoryStateFile)
	if data != nil {
		k.MemoryState, k.MemoryDamage = nodeconfig.ParseMemoryState(data)
	}
	k.StateUnreadable = cmp.Or(k.StateUnreadable, err)
	return k
}

func tryFFmpeg(ctx context.Context, program string) *doctor.FFmpeg {
	tool, err := ffmpeg.Find(program)
	if err != nil {
		return &doctor.FFmpeg{Unusable: err}
	}
	tried := &doctor.FFmpeg{Path: tool.FFmpeg, Libraries: map[string]string{}}
	for _, c := range codec.All {
		build, err := tool.Try(ctx, c, "")
		if tried.Version = build.Version; err == nil {
			tried.Libraries[c.Name] = build.Library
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
