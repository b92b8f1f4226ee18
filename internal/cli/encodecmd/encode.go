package encodecmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/utils/cpuset"

	"headroom/internal/cli/exit"
	"headroom/internal/cli/opt"
	"headroom/internal/cli/setting"
	"headroom/internal/cli/show"
	"headroom/internal/encode/transcode"
	"headroom/internal/idle/background"
	"headroom/internal/lab/experiment/tune"
	"headroom/internal/lab/profile"
	"headroom/internal/machine/host"
)

const encodeExamples = `  # H.264 at the encoder's default quality; the audio is copied
  headroom encode in.mp4 -o out.mp4

  # HEVC at 720p, with stereo AAC
  headroom encode in.mkv -o out.mp4 --codec hevc --crf 26 --height 720 --audio-codec aac --audio-channels 2

  # ffmpeg's own spellings work too
  headroom encode -i in.mov -c:v libsvtav1 -preset 8 -b:v 2M -c:a libopus -o out.webm

  # HLS and DASH over the same segments, in four sizes
  headroom encode in.mp4 -o out/master.m3u8 --ladder 1080,720,480,360 --manifests hls,dash

  # No more bits than each shot needs
  headroom encode in.mp4 -o out.mp4 --target-quality 0.98

  # Many sources share one pool
  headroom encode *.mov -o encoded/ --container mp4

  # Mirror a library; a second run skips what is finished
  headroom encode films/ -o films-hevc/ --codec hevc --skip-same-codec

  # Predict time and size, then swap each file that shrinks by a fifth
  headroom encode films/ --codec av1 --sample
  headroom encode films/ --codec av1 --replace --min-saving 20%

  # Use only the CPU time that nothing else wants
  headroom encode in.mp4 -o out.mp4 --background

  # Spread the work over a Kubernetes cluster
  headroom encode in.mp4 -o out.mp4 --cluster

  # Show the chunks, the CPUs and the ffmpeg commands, and encode nothing
  headroom encode in.mp4 -o out.mp4 --dry-run`

type encodeOptions struct {
	show.Printer
	request                    transcode.Request
	recipe                     *setting.Recipe
	remote                     *clusterOptions
	background, untuned, quiet bool
}

// Encode is "headroom encode".
func Encode() *cobra.Command {
	o := new(encodeOptions)
	cmd := &cobra.Command{
		Use:   "encode SRC... -o OUT",
		Short: "Transcode one video, many, or a whole library",
		Long: "Transcode videos in chunks on every core. An output appears whole or not at all.\n" +
			"After an interruption, the same command encodes only what is missing.",
		Example: encodeExamples,
		Args:    cobra.ArbitraryArgs,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			o.request.Sources = append(o.request.Sources, args...)
			if err := o.recipe.Load(); err != nil {
				return err
			}
			return cmp.Or(checkEncode(o.request, cmd.Flags().Changed), o.remote.check(cmd.Flags()))
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.remote.on {
				return o.runInCluster(cmd)
			}
			return o.run(cmd)
		},
	}
	o.recipe = Flags(cmd, &o.request)
	flags := cmd.Flags()
	flags.BoolVar(&o.background, "background", false, "use only the CPU time that nothing else wants, and say what protects the rest")
	flags.BoolVar(&o.untuned, "untuned", false, "leave aside what 'headroom tune' has found for this machine")
	o.JSONFlag(flags)
	opt.Quiet(flags, &o.quiet)
	o.remote = clusterFlags(flags)
	return cmd
}

func (o *encodeOptions) run(cmd *cobra.Command) error {
	request, stderr := &o.request, cmd.ErrOrStderr()
	if err := LoadEncoder(request); err != nil {
		return err
	}
	var tuned string
	if !o.untuned && !o.background && tune.Applies(*request) {
		tune.Use(request, OwnProfiles(stderr), func(p profile.Profile, used profile.Choice) { tuned = describeUse(p, used) })
	}
	protection, undo, err := o.goBackground(stderr)
	if err != nil {
		return err
	}
	defer undo()
	started := time.Now()
	display := newDisplay(stderr, o.quiet || request.DryRun, request.DryRun)
	report, err := transcode.Run(cmd.Context(), *request, &display.progress)
	if display.stop(); err != nil {
		return err
	}
	s := summarize(report, time.Since(started), display.progress.Status().Encoded)
	s.Background, s.Pinned = protection, s.Pinned && protection == nil
	interrupted := cmd.Context().Err() != nil && len(s.Failures) > 0
	err = o.Show(cmd, s, func(w io.Writer) {
		switch {
		case interrupted:
		case request.DryRun:
			printDryRun(w, report)
		case request.Sample:
			printForecast(w, s)
		case !o.quiet:
			s.print(stderr)
		}
	})
	if interrupted {
		return cmd.Context().Err()
	}
	if tuned != "" { // any sooner, the progress bar would have drawn over it
		fmt.Fprintln(stderr, "note: "+show.Printable(tuned))
	}
	return cmp.Or(err, exit.StatusOfAll(report.Results, func(r transcode.Result) (bool, error) { return errors.As(r.Err, new(transcode.Refusal)), r.Err }))
}

// goBackground makes a run give way to all else, if --background is given. The function returned undoes that.
func (o *encodeOptions) goBackground(stderr io.Writer) (*background.Protection, func(), error) {
	if !o.background || o.request.DryRun {
		return nil, func() {}, nil
	}
	host, err := host.New(o.request.CPUs)
	if err != nil {
		return nil, nil, err
	}
	supply := host.Supply()
	got, leave, err := background.Enter(supply.Allowed)
	if err != nil {
		return nil, nil, exit.Failure(err)
	}
	o.request.Guest, o.request.CPUs = transcode.Guest{CPUs: supply.CPUs()}, cpuset.New()
	if !o.quiet || got.Level != background.Full {
		show.Paragraph(stderr, "", fmt.Sprintf("In the background, with %s protection: %s.", got.Level, got.Description))
	}
	return &got, leave, nil
}
