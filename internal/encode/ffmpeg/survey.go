package ffmpeg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/video/media"
)

// frameFacts is what the decoder says of one frame.
type frameFacts struct {
	media.Coding
	size media.Size
	// fieldOrder is empty for a progressive frame. repeats says that one of its fields is shown twice, as in telecined film.
	fieldOrder string
	repeats    bool
}

func (t Tool) eachFrame(ctx context.Context, in Input, options []string, each func(frameFacts)) error {
	args := slices.Concat([]string{"-v", "error", "-skip_loop_filter", "all", "-of", "compact", "-select_streams", strconv.Itoa(in.Source.Video.Stream),
		"-show_entries", "frame=best_effort_timestamp_time,width,height,sample_aspect_ratio,interlaced_frame,top_field_first,repeat_pict," +
			"pix_fmt,color_range,color_space,color_primaries,color_transfer"}, options)
	var frame frameFacts
	var frames, swaps int
	err := t.ffprobe(args, probedInput(in.Source, in.Path)).lines(ctx, Anywhere, func(line string) (bool, error) {
		values := map[string]string{}
		for entry := range strings.SplitSeq(line, "|") {
			key, value, _ := strings.Cut(entry, "=")
			values[key] = value
		}
		if at, err := time.ParseDuration(values["best_effort_timestamp_time"] + "s"); err == nil {
			frame.At = at
		} else if rate := in.Source.Video.FrameRate; rate.Known() && frame.size.Width > 0 {
			frame.At += time.Duration(float64(time.Second) / rate.Float())
		}
		width, _ := strconv.Atoi(values["width"])
		height, _ := strconv.Atoi(values["height"])
		if min(width, height) > 0 && max(width, height) <= media.MaxSide {
			frame.size = media.Size{Width: width, Height: height, PixelAspect: media.ParseRational(values["sample_aspect_ratio"])}
			before := frame.fieldOrder
			frame.fieldOrder = map[string]string{"11": "tt", "10": "bb"}[values["interlaced_frame"]+values["top_field_first"]]
			frame.repeats = values["repeat_pict"] == "1"
			if frames++; before != "" && frame.fieldOrder != "" && frame.fieldOrder != before && !frame.repeats {
				swaps++
			}
			frame.PixelFormat = media.PixelFormat(stated(values["pix_fmt"]))
			frame.Colour = media.Colour{
				Primaries: stated(values["color_primaries"]), Transfer: stated(values["color_transfer"]),
				Matrix: stated(values["color_space"]), Range: stated(values["color_range"]),
			}
			each(frame)
		}
		return !strings.HasPrefix(line, "["), nil
	})
	// The decoder gives such fields one by one, each flagged as the top or the bottom one.
	if err == nil && in.Source.Video.Codec == "hevc" && swaps > 0 && 10*swaps >= frames {
		return errFieldPictures
	}
	return err
}

var errFieldPictures = errors.New("each of its pictures is one field, and Headroom keeps every picture as a frame; weave them first: " +
	"ffmpeg -i IN -map 0 -c copy -c:v ffv1 -vf weave=top,setfield=tff OUT.mkv (bottom and bff if that field comes first)")

// progressiveCodecs have no flag for interlacing.
var progressiveCodecs = strings.Fields("av1 vp9 vp8 vp6 vp6f vp6a theora flv1 h261 h263 gif apng")

// ReadFields settles a video's interlacing by its first frames, unless the header leaves no doubt that it starts without any.
// Some codecs state it only in each frame, as DV does, and some containers state it of frames that do not.
func (t Tool) ReadFields(ctx context.Context, path string, source *media.Source) error {
	v := &source.Video
	if v.FieldOrder == "progressive" || v.FieldOrder == "" && slices.Contains(progressiveCodecs, v.Codec) {
		return nil
	}
	var frames, flagged, repeating int
	err := t.eachFrame(ctx, Input{path, *source}, []string{"-read_intervals", "%+#6"}, func(f frameFacts) {
		if frames++; f.repeats {
			repeating++
		}
		if f.fieldOrder != "" {
			v.FieldOrder, flagged = f.fieldOrder, flagged+1
		}
	})
	// A broadcast has no header of its own: what ffprobe says of it, it found in later frames.
	if frames > 0 && flagged+repeating == 0 && v.Interlaced() && !source.Broadcast() {
		v.Flagged = media.NoFrames
	}
	return err
}

// Survey decodes a whole video, or its range, for one whose size, shape, colours or interlacing changes midway.
func (t Tool) Survey(ctx context.Context, path string, source *media.Source) error {
	return t.survey(ctx, Input{path, *source}, &source.Video)
}

// HidesAspectChange reports whether a video changes its pixel aspect in a way that the chunks would not report.
// Newer versions of ffmpeg hide that from their filters, so the keyframes are decoded where no container fixes the aspect.
func (t Tool) HidesAspectChange(ctx context.Context, build Build, in Input) (bool, error) {
	video := in.Source.Video
	if build.lavf <= lavf61 || !in.Source.Broadcast() && in.Source.Format != "nut" && video.Codec != "mpeg2video" && video.Codec != "dvvideo" {
		return false, nil
	}
	err := t.survey(ctx, in, &video, "-skip_frame", "nokey")
	return len(video.Reshapes) > 0, err
}

// mostReshapes keeps the filter that follows them within the length of an argument.
const mostReshapes = 1000

func (t Tool) survey(ctx context.Context, in Input, video *media.Video, options ...string) error {
	var survey media.Survey
	r := in.Source.Range
	if r != nil {
		interval := "%" + seconds(r.To+after)
		if r.Seek != nil {
			interval = seconds(*r.Seek) + interval
		}
		options = append(options, "-read_intervals", interval)
	}
	if err := t.eachFrame(ctx, in, append(options, "-threads", "0"), func(f frameFacts) {
		if r == nil || f.At >= r.From-time.Microsecond && f.At < r.To { // ffprobe prints times to the microsecond
			survey.Add(f.Coding, f.size, f.fieldOrder)
		}
	}); err != nil {
		return fmt.Errorf("looking at its frames: %w", err)
	}
	if survey.Apply(video); len(video.Reshapes) > mostReshapes {
		return fmt.Errorf("its video changes shape %d times, and the limit is %d; scale it with ffmpeg first", len(video.Reshapes), mostReshapes)
	}
	if len(video.Codings) > mostReshapes {
		return fmt.Errorf("its colours change %d times, and the limit is %d; convert it with ffmpeg first", len(video.Codings), mostReshapes)
	}
	return nil
}
