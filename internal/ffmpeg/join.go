package ffmpeg

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/codec"
	"headroom/internal/media"
	"headroom/internal/recipe"
)

// ChunkList is the file that tells the join where each chunk starts. It lies beside the chunks,
// whose keys are given in the order of the plan's tasks.
func (j Job) ChunkList(keys []string) []byte {
	list := []byte("ffconcat version 1.0\n")
	for i, t := range j.Plan.Tasks {
		// Each end is rounded, rather than each length, so that the errors do not add up.
		start, end := j.Plan.At(t.First).Round(time.Microsecond), j.Plan.At(t.First+t.Frames).Round(time.Microsecond)
		list = fmt.Appendf(list, "file %s\nduration %s\n", keys[i], seconds(end-start))
	}
	return list
}

// Join is the command that puts the chunks of a rendition and the other tracks into one file,
// without encoding. It runs in dir, which holds the store's objects and the list: ffmpeg finds the chunks
// by reading the list's path as a URL, which a # or a ? in a directory's name would break.
func (j Job) Join(rendition int, container *recipe.Container, dir, list, path string) Command {
	p := j.Plan
	// The source comes first, so its tags and chapters carry over.
	inputs := slices.Concat(quiet, []string{"-copyts", "-itsoffset", seconds(-p.Origin())}, sourceInput(absolute(j.Source)),
		[]string{"-itsoffset", seconds(p.Lead()), "-f", "concat", "-auto_convert", "0", "-i", fileURL(list)})
	outputs := slices.Concat([]string{"-c", "copy", "-map", "1:0", "-bsf:0", j.lastHold()},
		labelArgs(0, p.Source.Video.Labels), colourArgs(p.Renditions[rendition].Colour))
	nextInput := 2
	for i, t := range p.Tracks {
		from := "0:" + strconv.Itoa(t.Stream)
		if t.Sound() {
			inputs, from = append(inputs, "-i", fileURL(p.SoundKey(t))), strconv.Itoa(nextInput)+":0"
			nextInput++
		} else if t.Convert != "" {
			outputs = append(outputs, "-c:"+strconv.Itoa(i+1), t.Convert)
		}
		outputs = append(outputs, "-map", from)
		if t.Kind != media.Attachment {
			outputs = append(outputs, labelArgs(i+1, t.Labels)...)
		}
	}
	timescale := int64(1000) // Matroska's
	if container.ISO() {
		for timescale = p.TimeBase.Den; timescale < 10000; {
			timescale *= 2
		}
		// ffmpeg 5.1 calls FLAC in MP4 experimental.
		outputs = append(outputs, "-video_track_timescale", strconv.FormatInt(timescale, 10), "-movflags", "+faststart", "-strict", "experimental")
		if j.Codec == codec.HEVC {
			outputs = append(outputs, "-tag:0", "hvc1") // Apple's players refuse the default, hev1
		}
	}
	// ffmpeg 5.1 hands lastHold's filter the muxer's ticks, whatever time base it told it of.
	outputs = append(outputs, "-time_base:0", "1/"+strconv.FormatInt(timescale, 10))
	return Command{Program: j.Tool.FFmpeg, Dir: dir, Args: slices.Concat(inputs, outputs, []string{"-f", container.Muxer, fileURL(absolute(path))})}
}

// absolute does not clean the path, since "link/.." is not where it seems to be.
func absolute(path string) string {
	if runtime.GOOS == "windows" {
		whole, _ := filepath.Abs(path)
		return cmp.Or(whole, path)
	}
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		return here + "/" + path
	}
	return path
}

// lastHold is the bitstream filter that gives the last frame its duration, which NUT does not store.
func (j Job) lastHold() string {
	p := j.Plan
	last := p.Frames() - 1
	from := p.Lead() + (p.At(max(0, last-1))+p.At(last))/2 - time.Microsecond
	return fmt.Sprintf(`setts=pts=PTS:dts=DTS:duration=if(gte(PTS*TB\,%s)\,%s/TB\,DURATION)`, seconds(from), seconds(p.At(last+1)-p.At(last)))
}

func labelArgs(stream int, labels media.Labels) []string {
	n := strconv.Itoa(stream)
	args := []string{"-disposition:" + n, cmp.Or(strings.Join(labels.Dispositions, "+"), "0")}
	if labels.Language != "" {
		args = append(args, "-metadata:s:"+n, "language="+labels.Language)
	}
	if labels.Title != "" {
		args = append(args, "-metadata:s:"+n, "title="+labels.Title)
	}
	return args
}
