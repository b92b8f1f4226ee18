package cli

import (
	"os"
	"strings"
	"unsafe"

	"headroom/internal/text/redact"
)

// hideSecrets masks those of URLs in what the kernel shows of this process to every user, and gives the arguments as they were.
// The strings of os.Args are the very bytes that /proc/PID/cmdline reads. It must run before anything else has kept one of them.
func hideSecrets(args []string) (whole []string) {
	for _, arg := range args {
		whole = append(whole, strings.Clone(arg))
	}
	for i, arg := range os.Args {
		if masked := redact.Name(arg); masked != arg {
			os.Args[i] = strings.Clone(arg)
			shown := unsafe.Slice(unsafe.StringData(arg), len(arg))
			copy(shown, masked+strings.Repeat("*", len(arg)))
		}
	}
	return whole
}
