package cli

import (
	"errors"
	"regexp"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/utils/cpuset"

	"headroom/internal/codec"
	"headroom/internal/media"
	"headroom/internal/recipe"
	"headroom/internal/transcode"
)

func encodeFlags(cmd *cobra.Command, r *transcode.Request, asJSON, quiet *bool) {
	flags, video, audio := cmd.Flags(), &r.Recipe.Video, &r.Recipe.Audio
	flags.SortFlags = false
	flags.SetNormalizeFunc(dashes)

	flags.StringVarP(&r.Output, "output", "o", "", "the `file` to write (.mp4, .mkv, .webm, .mov), or a directory")
	flags.StringVar(&r.Container, "container", "", "the `kind` of file to write into a directory (default mkv)")
	flags.BoolVarP(&r.Overwrite, "overwrite", "y", false, "replace an output that exists")
	flags.StringArrayVarP(&r.Sources, "input", "i", nil, "a source `file`, for those used to ffmpeg")

	flags.StringVar(&video.Codec, "codec", "", "`name`: h264, hevc, av1 or vp9 (default h264; hevc for HDR; vp9 for .webm)")
	flags.StringVar(&video.Preset, "preset", "", "`speed`: ultrafast to placebo (h264, hevc), 13 to 0 (av1), 8 to 0 (vp9)")
	flags.Func("crf", "`quality` on the encoder's own scale; lower is better", parsed(&video.CRF, parseCRF))
	flags.Func("bitrate", "average video bit`rate`, such as 2500k or 4M, in place of --crf", parsed(&video.Bitrate, recipe.ParseBitrate))
	flags.IntVar(&video.Width, "width", 0, "scale to this width in `pixels`")
	flags.IntVar(&video.Height, "height", 0, "scale to this height in `pixels`; given alone, either keeps the shape")
	flags.StringVar(&video.Profile, "profile", "", "the codec's profile `name`, such as main or high")
	flags.StringVar(&video.Tune, "tune", "", "the encoder's tuning `name`, such as film or grain")
	flags.StringVar((*string)(&video.PixelFormat), "pix-fmt", "", "pixel `format`, such as yuv420p10le (default: the source's)")
	flags.StringVar(&video.Filter, "vf", "", "an ffmpeg filter `chain`, applied before scaling")
	flags.StringVar(&video.Params, "params", "", "encoder parameters, as `key=value:...`")
	flags.IntVarP(&video.Keyint, "keyint", "g", 0, "most `frames` from one keyframe to the next (default: the encoder's)")
	flags.BoolVar(&video.FixedKeyint, "fixed-keyint", false, "put keyframes exactly --keyint apart, and nowhere else")

	flags.StringVar(&audio.Codec, "audio-codec", "", "`name`: aac, opus, flac, ..., copy or none (default: copy what fits)")
	flags.Func("audio-bitrate", "bit`rate` of each sound track, such as 128k", parsed(&audio.Bitrate, recipe.ParseBitrate))
	flags.IntVar(&audio.Channels, "audio-channels", 0, "mix each sound track to this `number` of channels")

	flags.Func("cpus", "use only this `list` of CPUs, such as 0-7,16-23", parsed(&r.CPUs, parseCPUs))
	flags.IntVar(&r.Workers, "workers", 0, "`number` of encoders at once (default: one a core, as memory allows)")
	flags.IntVar(&r.Threads, "threads", 0, "`number` of CPUs for each encoder (default: one core's)")
	flags.Func("chunk", "`length` of a chunk, such as 10s (default: sized to end together)", parsed(&r.Recipe.Chunk, parseLength))
	flags.StringVar(&r.WorkDir, "work-dir", "", "`directory` for the chunks (default: beside the output)")
	flags.StringVar(&r.FFmpeg, "ffmpeg", "", "the ffmpeg `program` (default: the one on PATH)")

	flags.BoolVar(&r.DryRun, "dry-run", false, "show the plan, the slots and the commands; write nothing")
	flags.BoolVar(asJSON, "json", false, "print one JSON document on standard output")
	flags.BoolVarP(quiet, "quiet", "q", false, "print only notes and errors")

	cobra.CheckErr(errors.Join(flags.MarkHidden("input"), cmd.MarkFlagDirname("work-dir"), completeFlags(cmd, video)))
}

// completeFlags offers each flag's values to the shell, for the codec named so far.
func completeFlags(cmd *cobra.Command, video *recipe.Video) error {
	var errs []error
	for name, values := range map[string]func(*codec.Codec) []string{
		"codec":       func(*codec.Codec) []string { return codec.Names() },
		"audio-codec": func(*codec.Codec) []string { return recipe.AudioCodecs() },
		"container": func(*codec.Codec) []string {
			return names(recipe.Containers, func(c *recipe.Container) string { return c.Name })
		},
		"preset": func(c *codec.Codec) []string { return c.Presets },
		"tune":   func(c *codec.Codec) []string { return c.Tunes },
		"profile": func(c *codec.Codec) []string {
			return names(c.Profiles, func(p codec.Profile) string { return p.Name })
		},
		"pix-fmt": func(c *codec.Codec) []string {
			return names(c.PixelFormats, func(f media.PixelFormat) string { return string(f) })
		},
	} {
		errs = append(errs, cmd.RegisterFlagCompletionFunc(name, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			c, err := codec.Find(video.Codec)
			if err != nil {
				c = codec.H264
			}
			return values(c), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		}))
	}
	return errors.Join(errs...)
}

func names[T any](items []T, name func(T) string) []string {
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = name(item)
	}
	return list
}

func parsed[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*target, err = parse(text)
		return err
	}
}

func parseCRF(text string) (*float64, error) {
	crf, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, errors.New("give a number, such as 23")
	}
	return &crf, nil
}

// cpuList bounds the numbers, since a range is expanded as it is read.
var cpuList = regexp.MustCompile(`^\d{1,4}([-,]\d{1,4})*$`)

func parseCPUs(text string) (cpuset.CPUSet, error) {
	if cpuList.MatchString(text) {
		if cpus, err := cpuset.Parse(text); err == nil {
			return cpus, nil
		}
	}
	return cpuset.CPUSet{}, errors.New("give a list of CPU numbers, such as 0-7,16-23")
}

// parseLength reads 90s or 1m30s, and a bare number as seconds, as ffmpeg does.
func parseLength(text string) (time.Duration, error) {
	for _, spelling := range []string{text, text + "s"} {
		if length, err := time.ParseDuration(spelling); err == nil && length > 0 {
			return length, nil
		}
	}
	return 0, errors.New("give a length above zero, such as 10s or 2m")
}
