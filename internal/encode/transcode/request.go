package transcode

import (
	"time"

	"k8s.io/utils/cpuset"

	"headroom/internal/storage/bucket"
	"headroom/internal/video/codec"
	"headroom/internal/video/loss"
	"headroom/internal/video/recipe"
)

// Request is a run as the user asked for it.
type Request struct {
	// Sources are files, and directories to walk. They and the output can also be s3:// URLs.
	Sources []string
	// Output is a file, or a directory to write a file for each source into. Replace and Sample need none.
	Output string
	// Container is the kind of file to write into a directory.
	Container string
	Recipe    recipe.Recipe
	// Encoder defines the one that the recipe names, if it names one.
	Encoder   *codec.Named
	Bucket    bucket.Config
	Overwrite bool
	// FFmpeg is the program, or empty for the one on PATH.
	FFmpeg string
	// ScoreFFmpeg measures quality in its place, if set.
	ScoreFFmpeg string
	// WorkDir is where the work directories go; by default each lies beside its output.
	WorkDir string
	// CPUs, if not empty, narrows the CPUs to use.
	CPUs             cpuset.CPUSet
	Workers, Threads int
	// Sessions is the most encodes at once on each hardware device, or 0 for the default.
	Sessions int
	// Tuned, if set, is asked about the largest source for what the request leaves open.
	Tuned func(Work) Tuning
	// Guest, if set, says that the CPUs are borrowed.
	Guest Guest
	// StallTimeout is how long an ffmpeg may do nothing, or 0 for the default.
	StallTimeout time.Duration
	// FullCheck decodes each output and its source, and compares pictures and audio, before publishing.
	FullCheck bool
	// KeepDamaged encodes what can be read of a damaged source. Force encodes one whose colours will be wrong.
	KeepDamaged, Force bool
	// SkipSameCodec leaves alone the sources whose video is in the codec asked for.
	SkipSameCodec bool
	// Replace removes each source once its output has passed a full check, if that is smaller by MinSaving percent.
	// It refuses a source that holds something the output would not, unless that is of a kind in AcceptLosses.
	Replace      bool
	AcceptLosses loss.Accepted
	MinSaving    float64
	// DryRun plans, and writes nothing. Sample also encodes a few short chunks, to predict time and size.
	DryRun, Sample bool
}

// Guest is what a run may count on where someone else sets its CPUs from moment to moment.
type Guest struct {
	CPUs int
	// Memory is a limit that the run cannot see for itself, or 0.
	Memory int64
}

// Work is what a source asks of an encoder.
type Work struct {
	// Preset is empty for the encoder's own.
	Codec, Preset string
	// Width and Height are the output's.
	Width, Height int
	// Length is the video's, or 0 where a run has several, or its frame rate is not known.
	Length time.Duration
}

// Tuning is what was measured to suit some work. A zero leaves the choice to the run.
// It counts only as a whole: a user who gives workers or threads gets neither from here.
type Tuning struct {
	Workers, Threads int
	Chunk            time.Duration
}
