package labcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"headroom/internal/cli/encodecmd"
	"headroom/internal/cli/exit"
	"headroom/internal/cli/opt"
	"headroom/internal/cli/setting"
	"headroom/internal/cli/show"
	"headroom/internal/lab/experiment/tune"
	"headroom/internal/lab/profile"
	"headroom/internal/machine/host"
	"headroom/internal/video/codec"
)

const tuneExamples = `  # Two minutes on a video like yours; "headroom encode" then uses the result
  headroom tune film.mkv --codec hevc --preset fast

  # On a generated video, for longer
  headroom tune --codec av1 --preset 8 --height 1080 --budget 10m

  # The stored profiles, and one of them as values for the Helm chart
  headroom tune --show
  headroom tune --show --codec hevc --format values > tuned.yaml`

type tuneOptions struct {
	show.Printer
	tuner                         tune.Tuner
	format                        string
	noSave, stored, forget, quiet bool
}

// tunedFlags are those of encode that tune takes too, and hands on to its trials.
var tunedFlags = strings.Fields("codec encoder effort preset crf bitrate max-bitrate width height upscale profile tune pix-fmt vf deinterlace tonemap params keyint fixed-keyint film-grain cpus ffmpeg")

// Tune is "headroom tune".
func Tune() *cobra.Command {
	o := &tuneOptions{tuner: tune.Tuner{Budget: 2 * time.Minute}}
	cmd := &cobra.Command{
		Use:   "tune [SRC]",
		Short: "Find the fastest workers, threads and chunk length for this machine",
		Long: "Race choices of workers, threads and chunk length on a sample of SRC, or of a generated video,\n" +
			"and store the winner as a profile. 'headroom encode' uses it for like work on the same CPUs.",
		Example: tuneExamples,
		Args:    opt.Takes(0, 1, "one video, like those you encode"),
		RunE:    o.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetNormalizeFunc(setting.Normalize)
	opt.Duration(flags, &o.tuner.Budget, "budget", "take at most this `duration` (default 2m)")
	flags.BoolVar(&o.tuner.Sweep, "sweep", false, "try every choice four times, however long that takes")
	flags.BoolVar(&o.noSave, "no-save", false, "measure, and store nothing")
	flags.BoolVar(&o.stored, "show", false, "print the stored profiles; --codec, --preset and --height narrow them")
	flags.BoolVar(&o.forget, "forget", false, "remove those profiles")
	opt.Choice(cmd, &o.format, "format", "the `format` to write", "text", "values")
	o.JSONFlag(flags)
	opt.Quiet(flags, &o.quiet)
	flags.StringVar(&o.tuner.Request.WorkDir, "work-dir", "", "`directory` for the sample and the trials (default: the system's temporary one)")

	encode := new(cobra.Command)
	encodecmd.Flags(encode, &o.tuner.Request, &o.tuner.Engine)
	for _, name := range tunedFlags {
		flag := encode.Flags().Lookup(name)
		opt.KeepGiven(flag, &o.tuner.Flags)
		flags.AddFlag(flag)
	}
	flags.AddFlag(encode.Flags().Lookup("video-track")) // the sample has only that track
	return cmd
}

func (o *tuneOptions) run(cmd *cobra.Command, sources []string) error {
	switch given := cmd.Flags().Changed; {
	case (o.stored || o.forget) && (len(sources) > 0 || given("budget") || o.tuner.Sweep || o.noSave || o.stored && o.forget):
		return errors.New("--show and --forget measure nothing; give one of them, with only --codec, --preset or --height")
	case o.format == "values" && (o.AsJSON || o.forget):
		return errors.New("--format values goes with neither --json nor --forget; leave one out")
	}
	dir, err := profile.Dir()
	if err != nil && !o.noSave {
		return err
	} else if o.stored || o.forget {
		return o.manage(cmd, dir)
	}
	if !o.noSave {
		if err := profile.Prepare(dir); err != nil {
			return err
		}
	}
	t, began := &o.tuner, time.Now()
	if t.Request.Sources, t.Log = sources, cmd.ErrOrStderr(); o.quiet {
		t.Log = io.Discard
	}
	t.Headroom, err = os.Executable()
	if err = cmp.Or(err, encodecmd.LoadEncoder(&t.Request)); err != nil {
		return err
	}
	outcome, err := t.Run(cmd.Context())
	if errors.As(err, new(tune.Failure)) {
		return exit.Failure(err)
	} else if err != nil {
		return err
	}
	var unsaved error
	if !o.noSave {
		unsaved = outcome.Profile.Save(dir)
	}
	err = o.Show(cmd, newTuneDocument(outcome, time.Since(began)), func(w io.Writer) {
		if o.format == "values" {
			fmt.Fprint(w, outcome.Profile.Values())
			w = cmd.ErrOrStderr()
		}
		printOutcome(w, outcome)
	})
	return cmp.Or(err, exit.Failure(unsaved))
}

// manage shows or removes the stored profiles that the flags pick out.
func (o *tuneOptions) manage(cmd *cobra.Command, dir string) error {
	video := o.tuner.Request.Recipe.Video
	if video.Codec != "" {
		c, err := codec.Find(video.Codec)
		if err != nil {
			return err
		}
		video.Codec = c.Name
	}
	host, err := host.New(o.tuner.Request.CPUs)
	if err != nil {
		return err
	}
	here := profile.Here(host.Supply())
	all := slices.DeleteFunc(encodecmd.OwnProfiles(cmd.ErrOrStderr()), func(p profile.Profile) bool {
		w := p.Work
		// A home directory can be shared, and what was measured on another machine is for that one to forget.
		return cmp.Or(video.Codec, w.Codec) != w.Codec || !strings.EqualFold(cmp.Or(video.Preset, w.Preset), w.Preset) || cmp.Or(video.Height, w.Height) != w.Height ||
			o.forget && p.Machine.Host != here.Host || (o.format == "values" || cmd.Flags().Changed("cpus")) && p.Machine != here
	})
	if o.format == "values" && len(all) != 1 {
		return fmt.Errorf("%d profiles of these CPUs match, and values are of one; see 'headroom tune --show', and give --codec, --preset or --height", len(all))
	}
	listed := make([]storedProfile, len(all))
	for i, p := range all {
		if listed[i] = (storedProfile{newProfileDocument(p), p.Machine == here}); o.forget {
			if err := os.Remove(p.Path); err != nil {
				return exit.Failure(err)
			}
		}
	}
	return o.Show(cmd, profileList{listed}, func(w io.Writer) {
		switch {
		case o.format == "values":
			fmt.Fprint(w, all[0].Values())
		case o.forget:
			fmt.Fprintf(w, "Removed %s.\n", english.Plural(len(all), "profile", ""))
		default:
			printProfiles(w, dir, listed)
		}
	})
}
