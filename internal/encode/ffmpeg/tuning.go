package ffmpeg

import (
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/cpu"

	"headroom/internal/video/codec"
)

// WorkerArgs is a copy of an encoder's options, tuned for this processor. VBMI2 marks the generations,
// from Ice Lake and Zen 4, that run AVX-512 without slowing the whole core for it.
func WorkerArgs(c *codec.Codec, args []string) []string {
	if cpu.X86.HasAVX512VBMI2 {
		return c.WithAVX512(args)
	}
	return slices.Clone(args)
}

// WorkerEnv tunes glibc's allocator for an encoder: pictures come from one heap that is backed by huge
// pages and never handed back, which spares page faults and TLB misses. The user's own tunables win.
func WorkerEnv() []string {
	if runtime.GOOS != "linux" {
		return nil
	}
	tunables := "glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=33554432:" +
		"glibc.malloc.trim_threshold=1073741824:glibc.malloc.top_pad=67108864"
	if own := os.Getenv("GLIBC_TUNABLES"); own != "" {
		tunables += ":" + own
	}
	return []string{"GLIBC_TUNABLES=" + tunables}
}
