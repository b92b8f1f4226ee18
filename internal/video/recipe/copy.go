package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// CopyVideo is the Codec that leaves the video as it is coded.
const CopyVideo = "copy"

// Copies reports whether the video is to stay as it is coded.
func (v Video) Copies() bool { return v.Codec == CopyVideo }

// checkCopy refuses the settings that only an encode can follow.
func (r Recipe) checkCopy() error {
	v := r.Video
	var given []string
	for name, set := range map[string]bool{
		"video.encoder": v.Encoder != "", "video.effort": v.Effort != 0, "video.preset": v.Preset != "", "video.tune": v.Tune != "",
		"video.profile": v.Profile != "", "video.crf": v.CRF != nil, "video.bitrate": v.Bitrate != 0, "video.maxBitrate": v.MaxBitrate != 0,
		"video.targetQuality": v.Quality != nil, "video.targetSize": v.TargetSize != 0, "video.width": v.Width != 0, "video.height": v.Height != 0,
		"video.upscale": v.Upscale, "video.pixelFormat": v.PixelFormat != "", "video.filter": v.Filter != "", "video.deinterlace": v.Deinterlace,
		"video.fieldRate": v.FieldRate, "video.detelecine": v.Detelecine, "video.fps": v.FPS != "", "video.maxFps": v.MaxFPS != "",
		"video.crop": v.Crop != "", "video.burnSubtitles": v.BurnSubtitles != "", "video.logo": v.Logo != "", "video.toneMap": v.ToneMap,
		"video.params": v.Params != "", "video.keyint": v.Keyint != 0, "video.filmGrain": v.FilmGrain != 0, "video.hardware": v.Hardware != "",
	} {
		if set {
			given = append(given, "`recipe."+name+"`")
		}
	}
	if slices.Sort(given); len(given) == 0 {
		return nil
	}
	return fmt.Errorf("`recipe.video.codec` copy leaves the video as it is; leave out %s, or name a codec to encode with, such as h264",
		strings.Join(given, " and "))
}

// checkCopy refuses a container that no copy can go into.
func (c *Container) checkCopy() error {
	if c.Streams() {
		return errors.New("a stream needs keyframes where its segments start, so its video cannot be copied; " +
			"leave out `recipe.video.codec` copy, or write .mp4 or .mkv")
	}
	return nil
}

// CheckCopy says whether the container can carry a video as it is coded. The codec has ffprobe's name.
func (c *Container) CheckCopy(codec string) error {
	var others []string
	for _, other := range Containers {
		if other.Streams() || !slices.Contains(other.Video, codec) && !slices.Contains(other.Copied, codec) {
			continue
		} else if other == c {
			return nil
		}
		others = append(others, "."+other.Name)
	}
	way := "leave out `recipe.video.codec` copy"
	if len(others) > 0 {
		way = "write " + strings.Join(others, " or ") + ", or " + way
	}
	return cmp.Or(c.checkCopy(), fmt.Errorf(".%s cannot carry its %s video as it is; %s", c.Name, codec, way))
}
