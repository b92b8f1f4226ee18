package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment/footage"
	"headroom/internal/lab/profile"
	"headroom/internal/video/codec"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// source is the video that the sample is cut from, and what the recipe makes of it.
type source struct {
	path   string
	stream int
	// length is the video's, frame that of its mean frame, and interval the time between the encoder's keyframes.
	length, frame, interval time.Duration
	// bytes is the size of its mean frame.
	bytes  int64
	work   profile.Work
	memory func(threads int) int64
}

type sample struct {
	path   string
	frames int
	length time.Duration
}

func (t *Tuner) openSource(ctx context.Context) (err error) {
	if t.Request.Recipe, err = t.Request.Recipe.Normalized(); err != nil {
		return err
	} else if t.Request.Recipe.Video.Copies() {
		return errors.New("a copy of the video has no encoder to tune; give `recipe.video.codec` h264, hevc, av1 or vp9")
	}
	if len(t.Request.Sources) == 0 { // a generated video stands for one of the size asked for, and may be smaller
		t.Request.Recipe.Video.Upscale, t.Flags = true, append(t.Flags, "--upscale")
	}
	video, s := t.Request.Recipe.Video, &t.source
	if len(t.Request.Sources) > 0 {
		s.path = t.Request.Sources[0]
		if info, err := os.Stat(s.path); err != nil || !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a file on this machine; name one video like those you encode, or none for a generated one", s.path)
		}
	} else if s.path, err = (footage.Generator{Tool: t.tool, Dir: t.dir, Log: io.Discard}).Shot(ctx, min(720, max(180, cmp.Or(video.Height, 720)/18*18)), 2*time.Second); err != nil {
		return fmt.Errorf("cannot generate a video (%w); name one", err)
	}
	probed, err := t.tool.ProbeStream(ctx, s.path, video.Stream)
	if err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	picture, frames := probed.Source.Video, probed.Index.Frames
	if len(frames) < 2 {
		return fmt.Errorf("%s has too few frames; name a longer video", s.path)
	}
	c, err := t.codec(picture.Colour.HighDynamicRange())
	if err != nil {
		return err
	}
	for _, frame := range frames {
		s.bytes += int64(frame.Size)
	}
	s.stream, s.bytes = picture.Stream, s.bytes/int64(len(frames))
	s.frame = picture.TimeBase.Duration(frames[len(frames)-1].PTS-frames[0].PTS) / time.Duration(len(frames)-1)
	if (s.frame <= 0 || probed.Retiming != nil) && picture.FrameRate.Known() { // its times say nothing
		s.frame = time.Duration(float64(time.Second) / picture.FrameRate.Float())
	}
	s.frame = max(s.frame, time.Millisecond)
	s.length = s.frame * time.Duration(len(frames))
	s.interval = s.frame * time.Duration(min(1<<20, c.Keyint(codec.Settings{Keyint: video.Keyint, Params: video.Params}, 1/s.frame.Seconds())))
	width, height := plan.OutputSize(video, picture)
	s.work = profile.NewWork(c.Name, video, width, height)
	s.memory = func(threads int) int64 { return plan.WorkerMemory(c, video, picture, threads) }
	return nil
}

func (t *Tuner) codec(highDynamicRange bool) (*codec.Codec, error) {
	if t.Request.Encoder != nil {
		return t.Request.Encoder.Resolve()
	}
	container, err := recipe.FindContainer("mkv")
	if err != nil {
		return nil, err
	}
	return t.Request.Recipe.Video.CodecFor(container, highDynamicRange)
}

// sizeSample grows the sample until an encode takes its share of the budget, and returns how long one takes.
// It also warms the caches, and shows whether the recipe works.
func (t *Tuner) sizeSample(ctx context.Context, usual Choice, shapes int) (time.Duration, error) {
	const fewestFrames, mostBytes = 16, 2 << 30
	most := int(min(mostBytes/max(1, t.source.bytes), int64(time.Hour/t.source.frame)))
	try := func(frames int) (seconds float64, _ error) {
		if err := t.cut(ctx, frames); err != nil {
			return 0, err
		}
		timings, err := t.race(ctx, 0, []Choice{usual})
		if err != nil {
			return 0, err
		}
		return timings[0].seconds, nil
	}
	least := fewestFrames * usual.Workers
	first, err := try(least)
	if err != nil {
		return 0, err
	}
	wanted, frames, took := trialSeconds(t.Budget.Seconds(), first, shapes), least, first
	// An encode takes a time to start and end, and a time for each frame. Only a much longer one tells the two apart.
	each := first / float64(least)
	for took < 0.6*wanted && frames < most {
		frames = min(most, frames+int((wanted-took)/each))
		if took, err = try(frames); err != nil {
			return 0, err
		}
		each = max(each/8, (took-first)/float64(max(1, frames-least)))
	}
	final := max(least, t.even(min(most, frames+int((wanted-took)/each)), usual.Workers))
	if took += each * float64(final-frames); took < 2*first {
		t.needed = time.Duration(math.Ceil(4*first*float64(shapes+8)/60)) * time.Minute
	}
	return time.Duration(max(took, first) * float64(time.Second)), t.cut(ctx, final)
}

// trialSeconds allows for two rounds of the shapes, two of the chunks, and a few to decide. It gives up
// rounds where a trial would be little longer than the shortest encode, which says nothing of a long one.
func trialSeconds(budget, shortest float64, shapes int) float64 {
	return max(budget/float64(2*shapes+12), min(4*shortest, budget/float64(shapes+8)))
}

// even rounds a number of frames to whole keyframe intervals for each worker, where it comes near one.
func (t *Tuner) even(frames, workers int) int {
	round := max(2, workers) * int((t.source.interval+t.source.frame/2)/t.source.frame)
	if 4*frames < 3*round {
		return frames
	}
	return (frames + round/4) / round * round
}

// cut copies frames from the middle of the source, which it repeats if it is too short.
func (t *Tuner) cut(ctx context.Context, frames int) (err error) {
	s := t.source
	length := s.frame * time.Duration(frames)
	from := []string{"-stream_loop", "-1"}
	if spare := s.length - length; spare > time.Second {
		from = []string{"-ss", strconv.FormatFloat((spare / 2).Seconds(), 'f', 3, 64)}
	}
	// Matroska holds what most sources are made of, and NUT the rest.
	for _, name := range []string{"sample.mkv", "sample.nut"} {
		t.sample = sample{filepath.Join(t.dir, name), frames, length}
		args := slices.Concat(strings.Fields("-nostdin -hide_banner -v error -y -fflags +genpts"), from, []string{"-i", "file:" + s.path,
			"-map", "0:" + strconv.Itoa(s.stream), "-map_chapters", "-1", "-frames:v", strconv.Itoa(frames), "-c", "copy", "-avoid_negative_ts", "make_zero", "file:" + t.sample.path})
		if err = (ffmpeg.Command{Program: t.tool.FFmpeg, Args: args, StallTimeout: t.tool.StallTimeout}).Run(ctx, ffmpeg.Anywhere, nil); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s: cannot cut a sample from it (%w); name another video", s.path, err)
}
