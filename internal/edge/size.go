package edge

import "fmt"

// MinMemory is what Varnish needs to compile its VCL and still hold a few segments.
const MinMemory = 192 << 20

// Sizes are Varnish's threads, in all its pools together, and its storage.
type Sizes struct {
	Pools   int   `json:"thread_pools"`
	Threads int   `json:"threads"`
	Storage int64 `json:"storage_bytes"`
}

// Size fits Varnish to some CPUs and at least MinMemory. The chart's start.sh has the same sums.
func Size(cpus int, memory int64) Sizes {
	// In MiB: the programs, their log and the transient store.
	const fixed = 96
	mib := memory >> 20
	// A viewer holds a thread while a segment is sent. With its stack and workspaces that is a
	// quarter of a MiB, so threads may take a quarter of the memory.
	threads := min(1000*int64(cpus), mib)
	// A quarter of the rest is left for what the allocator wastes, and for the sockets' buffers.
	storage := (mib - fixed - threads/4) * 3 / 4
	// More than one pool for each CPU only wastes memory, and Varnish's makers advise two.
	return Sizes{Pools: min(cpus, 2), Threads: int(threads), Storage: storage << 20}
}

// Flags are varnishd's.
func (s Sizes) Flags() []string {
	// Varnish checks the minimum against its default maximum of 5,000, and starts that many at once.
	const mostIdle = 500
	return []string{
		"-s", fmt.Sprintf("malloc,%dm", s.Storage>>20), "-s", "Transient=malloc,16m", "-p", "vsl_space=16m",
		// One segment may have to push out many manifests, and past this limit its transfer is cut short.
		"-p", "nuke_limit=10000",
		"-p", fmt.Sprint("thread_pools=", s.Pools),
		"-p", fmt.Sprint("thread_pool_min=", min(s.Threads/s.Pools/4, mostIdle)), "-p", fmt.Sprint("thread_pool_max=", s.Threads/s.Pools),
		// A crowd waits for threads to start, where the default of 20 would drop it.
		"-p", fmt.Sprint("thread_queue_limit=", s.Threads),
	}
}

// Allocator is a variable for varnishd. Without it, jemalloc keeps freed segments for each of hundreds of
// threads, and a small cache that turns over outgrows its limit.
func (s Sizes) Allocator() string { return fmt.Sprintf("MALLOC_CONF=narenas:%d,tcache:false", s.Pools) }
