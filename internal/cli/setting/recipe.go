package setting

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"headroom/internal/cli/opt"
	"headroom/internal/cli/show"
	"headroom/internal/encode/recipefile"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Recipe are a recipe's flags: one for each field of a recipe file, under that field's name.
type Recipe struct {
	recipe *recipe.Recipe
	flags  *pflag.FlagSet
	// file is what --recipe names, and given are the flags that go over it.
	file  *string
	given []string
}

// RecipeFlags adds --recipe, and a flag for each field of r.
func RecipeFlags(cmd *cobra.Command, r *recipe.Recipe) *Recipe {
	o := &Recipe{recipe: r, flags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	o.flags.SortFlags = false
	videoFlags(o.flags, &r.Video)
	o.streamingFlags()
	trackFlags(o.flags, r)
	opt.Duration(o.flags, &r.Chunk, "chunk", "`duration` of a chunk, such as 10s (default: sized to end together)")
	o.flags.VisitAll(func(flag *pflag.Flag) { opt.KeepGiven(flag, &o.given) })

	cmd.Flags().Func("recipe", "a YAML `file` with the settings from --codec to --chunk, as in a Transcode; flags take precedence", func(path string) error {
		o.file = &path
		return nil
	})
	cmd.Flags().AddFlagSet(o.flags)
	cobra.CheckErr(completeRecipe(cmd, &r.Video))
	return o
}

func videoFlags(flags *pflag.FlagSet, video *recipe.Video) {
	flags.StringVar(&video.Codec, "codec", "", "the codec's `name`: h264, hevc, av1 or vp9 (default h264; hevc for HDR; vp9 for .webm; with --replace, none older than the source's)")
	flags.StringVar(&video.Encoder, "encoder", "", "an added encoder: its `name`, or the YAML file that defines it")
	flags.Func("effort", "`level` of work, from 1 (fastest) to 5 (smallest); 3 has the quality and size of ffmpeg's defaults (default 3)", opt.Parsed(&video.Effort, parseEffort))
	flags.StringVar(&video.Preset, "preset", "", "the encoder's own `speed`, in place of --effort: ultrafast to placebo (h264, hevc), 13 to 0 (av1), 8 to 0 (vp9)")
	flags.Func("crf", "`quality` on the encoder's own scale; lower is better", opt.Parsed(&video.CRF, recipe.ParseCRF))
	flags.Func("bitrate", "average `bitrate` of the video, such as 2500k or 4M, in place of --crf", opt.Parsed(&video.Bitrate, recipe.ParseBitrate))
	flags.Func("target-size", "fill a file of at most this `size`, such as 25MB, with its audio", opt.Parsed(&video.TargetSize, recipe.ParseSize))
	flags.Func("max-bitrate", "cap the video at this `bitrate`, whatever the quality asks for", opt.Parsed(&video.MaxBitrate, recipe.ParseBitrate))
	flags.Func("target-quality", "choose each chunk's CRF to meet this `score`: a VMAF such as 93, an SSIM such as 0.98, or xpsnr:38", opt.Parsed(&video.Quality, codec.ParseQuality))
	flags.Func("width", "scale down to this width in `pixels`", opt.Parsed(&video.Width, opt.ParseWhole))
	flags.Func("height", "scale down to this height in `pixels`; given alone, either keeps the shape", opt.Parsed(&video.Height, opt.ParseWhole))
	flags.BoolVar(&video.Upscale, "upscale", false, "let --width and --height enlarge the picture")
	flags.StringVar(&video.Profile, "profile", "", "the codec's profile `name`, such as main or high")
	flags.StringVar(&video.Tune, "tune", "", "the encoder's tuning `name`, such as film or grain")
	flags.StringVar((*string)(&video.PixelFormat), "pix-fmt", "", "pixel `format`, such as yuv420p10le (default: yuv420p for h264, else the source's)")
	flags.StringVar(&video.Filter, "vf", "", "an ffmpeg filter `chain`, applied before scaling")
	flags.BoolVar(&video.Deinterlace, "deinterlace", false, "make one whole picture of each interlaced frame")
	flags.BoolVar(&video.ToneMap, "tonemap", false, "turn HDR10 and HLG into SDR (BT.709)")
	flags.StringVar(&video.Params, "params", "", "encoder parameters, as `key=value:...`")
	flags.FuncP("keyint", "g", "most `frames` from one keyframe to the next (default: the encoder's)", opt.Parsed(&video.Keyint, opt.ParseWhole))
	flags.BoolVar(&video.FixedKeyint, "fixed-keyint", false, "put keyframes exactly --keyint apart, and nowhere else")
	flags.Func("film-grain", "have AV1's decoder add grain of this `strength`, from 1 to 50", opt.Parsed(&video.FilmGrain, opt.ParseWhole))
	flags.StringVar(&video.Hardware, "hardware", "", "encode on this `kind` of GPU: nvenc, qsv or vaapi, or auto for any that works")
}

func parseEffort(text string) (int, error) {
	effort, err := opt.ParseWhole(text)
	if err != nil || effort < 1 || effort > codec.MostEffort {
		return 0, fmt.Errorf("give a whole number from 1 (fastest) to %d (smallest)", codec.MostEffort)
	}
	return effort, nil
}

func (o *Recipe) streamingFlags() {
	streaming := func() *recipe.Streaming {
		o.recipe.Streaming = cmp.Or(o.recipe.Streaming, &recipe.Streaming{})
		return o.recipe.Streaming
	}
	o.flags.Func("ladder", "a stream's `rungs`: heights such as 1080,720:3M,480:crf=26, or a recipe file (default auto)", func(text string) (err error) {
		if s := streaming(); recipefile.Named(text) {
			o.file = &text
		} else {
			s.Ladder, err = recipe.ParseLadder(text)
		}
		return err
	})
	o.flags.Func("manifests", "the `kinds` to write over the same segments: hls, dash or hls,dash (default: the output's)", func(text string) error {
		streaming().Manifests = []string{text}
		return nil
	})
	o.flags.Func("segment", "`duration` of a stream's segments (default 4s)", func(text string) (err error) {
		streaming().Segment, err = recipe.ParseLength(text)
		return err
	})
}

func trackFlags(flags *pflag.FlagSet, r *recipe.Recipe) {
	audio := &r.Audio
	flags.StringVar(&audio.Codec, "audio-codec", "", "the audio's codec `name`: aac, opus, flac, ..., copy or none (default: copy what fits)")
	flags.Func("audio-bitrate", "`bitrate` of each audio track, such as 128k", opt.Parsed(&audio.Bitrate, recipe.ParseBitrate))
	flags.Func("audio-channels", "mix each audio track to this `number` of channels", opt.Parsed(&audio.Channels, opt.ParseWhole))
	flags.StringVar((*string)(&audio.Map), "audio-map", "", "the streams that make each audio of a ladder, as a `list` such as 1+2:eng,3+4+5+6+7+8:eng")
	flags.Func("video-track", "the stream `number` of the picture (default: the largest)", opt.Optional(&r.Video.Stream, opt.ParseWhole))
	flags.StringVar((*string)(&audio.Tracks), "audio-tracks", "", "the audio to keep: a `list` of languages or stream numbers, or none (default all)")
	flags.StringVar((*string)(&r.Subtitles), "subtitles", "", "the subtitles to keep: a `list` as for --audio-tracks (default all)")
}

// Load reads the file, if there is one, and then the flags again, so that even --deinterlace=false goes over it.
func (o *Recipe) Load() error {
	if o.file == nil {
		return nil
	}
	stored, err := recipefile.Read(*o.file)
	if err != nil {
		return err
	}
	// Each of these groups is several ways to set one thing.
	v := o.recipe.Video
	if v.CRF != nil || v.Bitrate != 0 || v.Quality != nil || v.TargetSize != 0 {
		stored.Video.CRF, stored.Video.Bitrate, stored.Video.Quality, stored.Video.TargetSize = nil, 0, nil, 0
	}
	if v.Effort != 0 || v.Preset != "" {
		stored.Video.Effort, stored.Video.Preset = 0, ""
	}
	*o.recipe = stored
	return o.flags.Parse(slices.Clone(o.given))
}

// completeRecipe offers each flag's values to the shell, for the codec named so far.
func completeRecipe(cmd *cobra.Command, video *recipe.Video) error {
	var errs []error
	for name, values := range map[string]func(*codec.Codec) []string{
		"codec":       func(*codec.Codec) []string { return codec.Names() },
		"audio-codec": func(*codec.Codec) []string { return recipe.AudioCodecs() },
		"hardware":    func(*codec.Codec) []string { return recipe.HardwareChoices() },
		"effort":      func(*codec.Codec) []string { return []string{"1", "2", "3", "4", "5"} },
		"preset":      func(c *codec.Codec) []string { return c.Presets },
		"tune":        func(c *codec.Codec) []string { return c.Tunes },
		"profile": func(c *codec.Codec) []string {
			return show.Mapped(c.Profiles, func(p codec.Profile) string { return p.Name })
		},
		"pix-fmt": func(c *codec.Codec) []string {
			return show.Mapped(c.PixelFormats, func(f media.PixelFormat) string { return string(f) })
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
