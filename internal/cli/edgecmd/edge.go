// Package edgecmd has the commands that put Varnish before a library of streams.
package edgecmd

import (
	"github.com/spf13/cobra"

	"headroom/internal/cli/opt"
)

// Edge is "headroom edge".
func Edge() *cobra.Command {
	return opt.Group(&cobra.Command{
		Use:     "edge",
		Short:   "Serve HLS and DASH through Varnish, on a machine without Kubernetes",
		Example: "  headroom edge config --origin /srv/videos -o video.vcl\n  headroom edge origin /srv/videos",
	}, edgeConfigCommand(), edgeOriginCommand())
}

// Documents has, for each of these commands with --json, a value of each type that it may print.
var Documents = map[string][]any{
	"edge config": {edgeDocument{}},
}
