package ffmpeg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/mp4"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// CutKey is the file, beside the chunks, that holds the video of a trimmed copy while that is joined.
const CutKey = "cut.part"

// videoInput is the join's input that has the video.
func (j Job) videoInput(list string) []string {
	switch p := j.Plan; {
	case p.Copy == nil:
		return append([]string{"-itsoffset", seconds(p.Lead())}, chunkInput(list)...)
	case p.Timing.Trim == nil:
		return timedInput(p.Source, absolute(j.Source), p.Origin())
	default:
		return []string{"-itsoffset", seconds(p.Lead()), "-format_whitelist", "mov,matroska", "-i", fileURL(CutKey)}
	}
}

// videoOutput makes that video the join's first stream.
func (j Job) videoOutput(container *recipe.Container) []string {
	stream := 0
	if p := j.Plan; p.Copy != nil && p.Timing.Trim == nil {
		stream = p.Source.Video.Stream
	}
	args := []string{"-map", fmt.Sprintf("%d:%d", chunksInput, stream), "-bsf:0", j.lastHold()}
	if j.Plan.Copy != nil && container.ISO() && j.Plan.Source.Video.Codec == codec.HEVC.Name {
		args = append(args, "-tag:0", "hev1") // for hvc1, newer versions drop the parameter sets that are among the frames
	}
	return args
}

// faultyX264 is the banner of the versions before 151. Decoders make up for their 4:4:4 once they have seen it.
var faultyX264 = regexp.MustCompile(`x264 - core (\d?\d|1[0-4]\d|150) `)

// CheckCopy refuses a video that ffmpeg would not copy as it is.
func (t Tool) CheckCopy(ctx context.Context, build Build, in Input, container *recipe.Container) error {
	const way = "leave out `recipe.video.codec` copy"
	video := in.Source.Video
	if (video.Turned || video.Reversed) && !container.ISO() && build.lavf < lavf61 {
		return fmt.Errorf("its video is rotated, which ffmpeg can say in .%s only from 6.1 on; write .mp4 or .mov, pass a newer `ffmpeg`, or %s", container.Name, way)
	}
	if in.Source.Range != nil && video.Codec == codec.H264.Name && video.PixelFormat.Chroma() == 444 {
		var first bytes.Buffer
		args := []string{"-map", "0:" + strconv.Itoa(video.Stream), "-c", "copy", "-frames:v", "1", "-f", "data", "pipe:1"}
		if err := t.ffmpeg(quiet, probedInput(in.Source, in.Path), args).Run(ctx, Anywhere, &first); err != nil {
			return err
		} else if faultyX264.Match(first.Bytes()) {
			return errors.New("an old x264 wrote its 4:4:4 video, which decodes right only from its first frame on; " + way)
		}
	}
	if !strings.HasPrefix(in.Source.Format, "mov") {
		return nil
	}
	file, size, done, err := t.open(ctx, in.Path)
	if err != nil {
		return err
	}
	defer done() //nolint:errcheck // it was only read
	movie, err := mp4.ReadMovie(file, size, false)
	if errors.Is(err, mp4.ErrUnsupported) {
		return nil
	} else if err != nil {
		return err
	}
	track := video.Stream
	for _, other := range in.Source.Tracks {
		if other.Kind == media.CoverArt && other.Stream < video.Stream {
			track--
		}
	}
	switch traks := movie.Moov.All("trak"); {
	case track >= len(traks):
	case traks[track].Redescribed():
		return errors.New("its video changes its set-up midway, and ffmpeg would copy only the first; " + way)
	case traks[track].Stretches() > 1:
		return errors.New("its edit list puts several parts of the video together, which a copy would not; " + way)
	}
	return nil
}

// rangeZero is the time that the commands which read a copy's range count from. Whole seconds leave the ticks exact.
func (j Job) rangeZero() time.Duration {
	return j.Plan.Source.Video.TimeBase.Duration(j.Plan.Input[0]).Truncate(time.Second)
}

// rangeInput opens the source before a copy's range, with times that count from zero.
func (j Job) rangeInput(zero time.Duration) (args []string) {
	for _, at := range j.Plan.Copy.Seeks {
		args = seekOptions(at)
	}
	return append(args, timedInput(j.Plan.Source, j.Source, zero)...)
}

// rangeOutput copies the video's packets through some bitstream filters, up to a little past the range.
func (j Job) rangeOutput(zero time.Duration, filters string, output ...string) []string {
	p := j.Plan
	// ffmpeg stops by the decoding time, which in Matroska it has to guess.
	end := p.Source.Video.TimeBase.Duration(p.Input[p.Frames()-1]) - zero + time.Second
	return append([]string{"-map", "0:" + strconv.Itoa(p.Source.Video.Stream), "-map_metadata", "-1", "-map_chapters", "-1",
		"-c", "copy", "-t", seconds(end), "-bsf:v", filters}, output...)
}

// inOrder gives packets decoding times that no muxer finds fault with, and so keeps ffmpeg from mending the others.
const inOrder = "setts=pts=PTS:dts=N-1e12"

// entryUnits are the NAL units of the frames at which a decoder starts afresh.
var entryUnits = map[string]string{codec.H264.Name: "5", codec.HEVC.Name: "16-21"}

var statedProfile = regexp.MustCompile(`Stream #0:(\d+)\S*: Video: \w+ \(([\w :]+)\)`)

// ListCoded lists the packets of a copy's range. It decodes nothing.
func (j Job) ListCoded(ctx context.Context) (coded plan.Coded, _ error) {
	video, zero := j.Plan.Source.Video, j.rangeZero()
	outputs := j.rangeOutput(zero, inOrder, "-f", "framecrc", "pipe:1")
	units, typed := entryUnits[video.Codec]
	if typed { // a second stream has only the entry points
		outputs = slices.Insert(outputs, len(outputs)-1, "-map", "0:"+strconv.Itoa(video.Stream), "-bsf:1", "filter_units=pass_types="+units+","+inOrder)
	}
	var listing bytes.Buffer
	_, err := j.Tool.ffmpeg(informing, j.rangeInput(zero), outputs).inform(ctx, &listing, statedProfile, func(match []string) {
		if coded.Profile == "" && match[1] == strconv.Itoa(video.Stream) {
			coded.Profile = match[2]
		}
	})
	if err != nil {
		return coded, fmt.Errorf("listing the packets of the range: %w", err)
	}
	coded.Packets, coded.Entries = j.ReadPackets(listing.String(), 0), map[int64]bool{}
	entries := coded.Packets
	if typed {
		entries = j.ReadPackets(listing.String(), 1)
	}
	for _, packet := range entries {
		if typed || packet.Key {
			coded.Entries[packet.PTS] = true
		}
	}
	return coded, nil
}

// ReadPackets gives a stream's packets, on the source's clock, from what ListCoded or Cut has ffmpeg print.
func (j Job) ReadPackets(listing string, stream int) (packets []media.Packet) {
	own, base := j.Plan.Source.Video.TimeBase, media.Rational{}
	for line := range strings.Lines(listing) {
		if value, found := strings.CutPrefix(line, fmt.Sprintf("#tb %d: ", stream)); found {
			base = media.ParseRational(strings.TrimSpace(value))
		}
		// stream, dts, pts, duration, size, checksum, and the flags unless they are a keyframe's
		fields := append(strings.Fields(strings.ReplaceAll(line, ",", " ")), "")
		if len(fields) < 7 || fields[0] != strconv.Itoa(stream) || !base.Known() {
			continue
		}
		packet := media.Packet{PTS: media.NoTimestamp, Key: true}
		if pts, err := strconv.ParseInt(fields[2], 10, 62); err == nil {
			packet.PTS = base.Rescale(pts, own) + own.Ticks(j.rangeZero())
		}
		if flags, err := strconv.ParseInt(strings.TrimPrefix(fields[6], "F="), 0, 32); err == nil {
			packet.Key = flags&1 != 0
		}
		packets = append(packets, packet)
	}
	return packets
}

// Cut is the command that copies the video of a range to the file at path. For a plan that splices, that is an MP4 with
// packets from before and after the range too, whose times it lists for ReadPackets. Otherwise it has the very frames.
func (j Job) Cut(path string) Command {
	p, file := j.Plan, []string{"-strict", "experimental", "-write_tmcd", "0", "-f", "mp4", fileURL(path)}
	if p.Splices() {
		zero := j.rangeZero()
		tag := map[string]string{codec.H264.Name: "avc1", codec.HEVC.Name: "hev1"}[p.Source.Video.Codec]
		return j.Tool.ffmpeg(quiet, j.rangeInput(zero), j.rangeOutput(zero, inOrder, "-f", "framecrc", "pipe:1"),
			j.rangeOutput(zero, "setts=ts=N:duration=1", "-tag:v", tag), file)
	}
	container, _ := recipe.FindContainer(p.Job.Container) // which planning has found
	if file = []string{"-strict", "experimental", "-f", container.Muxer, fileURL(path)}; container.ISO() {
		file = append([]string{"-video_track_timescale", strconv.FormatInt(j.isoTimescale(), 10)}, file...)
	}
	zero := p.Source.Video.TimeBase.Duration(p.Input[0])
	kept := fmt.Sprintf(`noise=amount=0:drop=if(lt(pts\,0)\,1\,gt(st(0\,ld(0)+1)\,%d))`, p.Frames())
	return j.Tool.ffmpeg(quiet, j.rangeInput(zero), j.rangeOutput(zero, kept, file...))
}

// End is Chunk for an end of a cut. It writes an MP4, with the frames turned as they are coded.
func (j Job) End(t plan.Task, rate codec.Rate, attempt int, path string) Command {
	p, r := j.Plan, j.Plan.Renditions[0]
	command := j.Tool.ffmpeg([]string{"-noautorotate"}, j.decoding(t, attempt, ""), j.videoArgs(j.picked(p.Window(t)), p.Edits(t, r, "")),
		[]string{"-fps_mode", "passthrough", "-enc_time_base", p.TimeBase.String(), "-pix_fmt", string(r.PixelFormat)}, j.encoderArgs(t, r, rate),
		[]string{"-bsf:v", fromZero(t), "-f", "tee", "[f=mp4]" + teeEscape(fileURL(path)) + "|[f=framecrc:flush_packets=1]pipe:1"})
	command.Env = WorkerEnv()
	return command
}
