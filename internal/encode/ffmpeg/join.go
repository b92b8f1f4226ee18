package ffmpeg

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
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

// Join is the command that puts the chunks and the other tracks into one file,
// without encoding. It runs in dir, which holds the store's objects and the list: ffmpeg finds the chunks
// by reading the list's path as a URL, which a # or a ? in a directory's name would break.
func (j Job) Join(container *recipe.Container, dir, list, path string) Command {
	p := j.Plan
	// The source comes first, so its chapters carry over. The labels come before the chunks, so that RunAhead can hold it there.
	inputs := slices.Concat(quiet, timedInput(p.Source, absolute(j.rest()), p.Origin()),
		[]string{"-f", "ffmetadata", "-i", "pipe:0"}, j.videoInput(list))
	labels := newMetadata()
	video := labelArgs(labels, 0, p.Source.Video.Labels)
	for _, t := range p.Source.Tracks {
		// ffmpeg makes a timecode track anew, and takes the name of the reel from the video.
		if reel := t.Labels.Tags["reel_name"]; t.Kind == media.Derived && reel != "" {
			video = append(video, "-metadata:s:0", "reel_name="+reel)
			break
		}
	}
	sounds, tracks := j.trackArgs(container, labels)
	outputs := slices.Concat([]string{"-c", "copy"}, j.videoOutput(container),
		video, []string{"-metadata:s:0", "encoder=" + p.Job.Stamp()}, colourArgs(p.Renditions[0].Colour), tracks, j.chapterArgs(container, labels),
		// Left to itself, ffmpeg drops the time of the recording, and keeps the brands of the old container.
		[]string{"-map_metadata", "0", "-metadata", "major_brand=", "-metadata", "minor_version=", "-metadata", "compatible_brands="})
	for _, name := range p.Source.Tags {
		if plan.LevelTag(name) && slices.ContainsFunc(p.Tracks, p.Levels) {
			outputs = append(outputs, "-metadata", name+"=")
		}
	}
	if own := p.Source.Timecode(); own != p.Timecode() {
		outputs = append(outputs, "-metadata", "timecode="+p.Timecode(), "-metadata:s:0", "timecode="+p.Timecode())
	}
	timescale := int64(1000) // Matroska's
	if container.ISO() {
		timescale = j.isoTimescale()
		for _, name := range container.Tags {
			if container.Overflows(p.Source.Tag(name)) {
				outputs = append(outputs, "-metadata", name+"=")
			}
		}
		// ffmpeg 5.1 calls FLAC in MP4 experimental.
		outputs = slices.Concat(outputs, j.isoArgs(), []string{"-movflags", "+faststart", "-strict", "experimental"})
	} else {
		outputs = append(outputs, "-fflags", "+bitexact") // no random identifiers, so the same job gives the same bytes
	}
	// ffmpeg 5.1 hands lastHold's filter the muxer's ticks, whatever time base it told it of.
	outputs = append(outputs, "-time_base:0", "1/"+strconv.FormatInt(timescale, 10))
	command := j.Tool.ffmpeg(inputs, sounds, outputs, []string{"-f", container.Muxer, fileURL(absolute(path))})
	command.Dir, command.Stdin = dir, bytes.NewReader(labels.text)
	return command
}

func chunkInput(list string) []string {
	return []string{"-format_whitelist", "concat,nut", "-f", "concat", "-auto_convert", "0", "-i", fileURL(list)}
}

// trackArgs are the join's further inputs, and its output options, for the tracks beside the video.
func (j Job) trackArgs(container *recipe.Container, labels *metadata) (inputs, outputs []string) {
	p, input, stream := j.Plan, chunksInput, 0
	for _, t := range p.Tracks {
		if t.Convert == plan.Attached {
			continue
		}
		stream++
		from := "0:" + strconv.Itoa(t.Stream)
		if t.EncodesAudio() || t.Cut {
			input++
			inputs, from = append(inputs, "-format_whitelist", "mov,ogg,flac,matroska", "-i", fileURL(p.TrackKey(t))), strconv.Itoa(input)+":0"
		} else if t.Text() {
			input++
			inputs, from = append(inputs, j.textInput(t)...), strconv.Itoa(input)+":0"
		}
		outputs = append(outputs, "-map", from)
		if t.Kind != media.Attachment {
			outputs = append(outputs, labelArgs(labels, stream, t.Labels)...)
		}
		if !t.Apart() { // the statistics of a copy still hold; the first to give a tag wins
			outputs = append(outputs, "-map_metadata:s:"+strconv.Itoa(stream), "0:s:"+strconv.Itoa(t.Stream))
		}
		if !container.ISO() {
			outputs = append(outputs, j.primingArgs(stream, t)...)
		}
	}
	// ffmpeg numbers attached files after all mapped streams. Mapped, a cover would become a video track of Matroska.
	for _, t := range p.Tracks {
		if t.Convert == plan.Attached {
			stream++
			kind, tag := plan.PictureTypes[t.Codec], "-metadata:s:"+strconv.Itoa(stream)
			outputs = append(outputs, labels.stream(labelsInput, stream, t.Labels)...)
			name := cmp.Or(t.Labels.Tags["filename"], "cover."+strings.Replace(kind, "jpeg", "jpg", 1))
			outputs = append(outputs, "-attach", fileURL(p.TrackKey(t)), tag, "mimetype=image/"+kind, tag, "filename="+name)
		}
	}
	return inputs, outputs
}

// lastHold is the bitstream filter that gives the last frame its duration, which NUT does not store.
func (j Job) lastHold() string {
	p := j.Plan
	last := p.Frames() - 1
	from := p.Lead() + (p.At(max(0, last-1))+p.At(last))/2 - time.Microsecond
	return fmt.Sprintf(`setts=pts=PTS:dts=DTS:duration=if(gte(PTS*TB\,%s)\,%s/TB\,DURATION)`, seconds(from), seconds(p.At(last+1)-p.At(last)))
}

// labelsInput is the number of the join's input that has the labels, and the chapters where they change.
const labelsInput, chunksInput = 1, 2

func labelArgs(document *metadata, stream int, labels media.Labels) []string {
	dispositions := cmp.Or(strings.Join(labels.Dispositions, "+"), "0")
	return append(document.stream(labelsInput, stream, labels), "-disposition:"+strconv.Itoa(stream), dispositions)
}

func (j Job) chapterArgs(container *recipe.Container, document *metadata) (args []string) {
	chapters := j.chapters(container)
	for _, c := range chapters {
		document.chapter(c)
	}
	if len(chapters) > 0 {
		return []string{"-map_chapters", strconv.Itoa(labelsInput)}
	}
	if j.Plan.Timing.Trim != nil {
		return []string{"-map_chapters", "-1"}
	}
	if container.ISO() { // a version 1 plan lists no chapters
		for _, n := range j.Plan.Source.Untitled {
			args = append(args, "-metadata:c:"+strconv.Itoa(n), "title=Chapter "+strconv.Itoa(n+1))
		}
	}
	return args
}
