package cli

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"headroom/internal/cli/opt"
	"headroom/internal/cli/setting"
	"headroom/internal/cli/show"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/video/codec"
)

// version is set by make, or else from what the go command recorded.
var version string

func init() {
	if version != "" {
		return
	}
	version = "dev" // outside a clone, it records "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		version = build.Main.Version[1:]
	}
}

// versionDocument is the JSON of version. Without an ffmpeg, its fields are empty.
type versionDocument struct {
	Version    string `json:"version"`
	FFmpeg     string `json:"ffmpeg"`
	FFmpegPath string `json:"ffmpeg_path"`
}

func versionCommand() *cobra.Command {
	var (
		program string
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of Headroom and ffmpeg",
		Example: "  headroom version",
		Args:    opt.OnlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var build ffmpeg.Build
			tool, err := ffmpeg.Find(program)
			if err == nil {
				build, err = tool.Try(cmd.Context(), codec.H264, "")
			}
			if build.Version == "" && program != "" {
				return err
			} else if asJSON {
				return show.JSON(cmd.OutOrStdout(), versionDocument{version, build.Version, tool.FFmpeg})
			}
			fmt.Fprintln(cmd.OutOrStdout(), "headroom", version)
			if build.Version == "" {
				show.Complain(cmd.ErrOrStderr(), setting.InFlags(err.Error()))
			} else {
				fmt.Fprintf(cmd.OutOrStdout(), "ffmpeg %s (%s)\n", build.Version, tool.FFmpeg)
			}
			return nil
		},
	}
	opt.FFmpeg(cmd.Flags(), &program)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document on standard output")
	return cmd
}
