package v1alpha1

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Recipe is what to make of the source. Each field is the flag of "headroom encode" with its name, and has its default.
type Recipe struct {
	// Video is how to encode the picture.
	Video Video `json:"video,omitempty,omitzero"`
	// Audio is what to do with the audio.
	Audio Audio `json:"audio,omitempty,omitzero"`
	// Subtitles are the tracks to keep: languages or stream numbers with commas between, all, or none.
	// +kubebuilder:validation:MaxLength=256
	Subtitles string `json:"subtitles,omitempty"`
	// Chunk is the length of a chunk, such as 10s. By default the planner sizes them.
	// +kubebuilder:validation:MaxLength=32
	Chunk string `json:"chunk,omitempty"`
	// Streaming is for an output that ends in .m3u8 or .mpd.
	Streaming *Streaming `json:"streaming,omitempty"`
}

// Word is a name that an encoder knows.
//
// +kubebuilder:validation:MaxLength=64
// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-._A-Za-z0-9]*$`
type Word string

// Video is how to encode the picture.
type Video struct {
	// Track is the number of the stream to transcode. By default that is the largest moving picture.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	Track *int `json:"track,omitempty"`
	// Codec is h264, hevc, av1 or vp9.
	Codec Word `json:"codec,omitempty"`
	// Encoder is the name of an Encoder resource, to use in place of the codec's usual one.
	Encoder ObjectName `json:"encoder,omitempty"`
	// Effort runs from 1 (fastest) to 5 (smallest). The default, 3, has the quality and size of ffmpeg's defaults.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=5
	Effort int `json:"effort,omitempty"`
	// Preset is the encoder's own speed, in place of effort: ultrafast to placebo (h264, hevc), 13 to 0 (av1), or 8 to 0 (vp9).
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-._A-Za-z0-9]{0,63}$`
	Preset *intstr.IntOrString `json:"preset,omitempty"`
	// Tune is the encoder's tuning, such as film or grain.
	Tune Word `json:"tune,omitempty"`
	// Profile is the codec's, such as main or high.
	Profile Word `json:"profile,omitempty"`
	// CRF is the quality on the encoder's own scale; lower is better.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=255
	CRF *float64 `json:"crf,omitempty"`
	// Bitrate is the average in bits a second, such as 2500k or 4M, in place of crf.
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self > 0 && self <= 2000000000",message="give a bitrate up to 2G, such as 2500k or 4M"
	Bitrate *intstr.IntOrString `json:"bitrate,omitempty"`
	// TargetSize is the most that the whole file may take, such as 25MB, in place of crf.
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self > 0",message="give a size such as 25MB"
	TargetSize *intstr.IntOrString `json:"targetSize,omitempty"`
	// MaxBitrate caps the rate that a quality may take, and in a ladder that of every rung.
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self > 0 && self <= 2000000000",message="give a bitrate up to 2G, such as 2500k or 4M"
	MaxBitrate *intstr.IntOrString `json:"maxBitrate,omitempty"`
	// TargetQuality has the CRF chosen for each chunk, in place of crf.
	TargetQuality *Quality `json:"targetQuality,omitempty"`
	// Width scales the picture. Given alone, it keeps the shape.
	// +kubebuilder:validation:Minimum=2
	// +kubebuilder:validation:Maximum=16384
	Width int `json:"width,omitempty"`
	// Height scales the picture. Given alone, it keeps the shape.
	// +kubebuilder:validation:Minimum=2
	// +kubebuilder:validation:Maximum=16384
	Height int `json:"height,omitempty"`
	// Upscale lets width and height enlarge the picture.
	Upscale bool `json:"upscale,omitempty"`
	// PixelFormat is yuv420p by default for h264, and the source's for the other codecs.
	PixelFormat Word `json:"pixelFormat,omitempty"`
	// Filter is an ffmpeg filter chain, applied before scaling. Only filters that touch no file are allowed.
	// +kubebuilder:validation:MaxLength=2048
	Filter string `json:"filter,omitempty"`
	// Deinterlace makes one whole picture of each interlaced frame.
	Deinterlace bool `json:"deinterlace,omitempty"`
	// ToneMap turns HDR10 and HLG into SDR.
	ToneMap bool `json:"toneMap,omitempty"`
	// Params are key=value:key=value pairs for the encoder. Only those that touch no file are allowed.
	// +kubebuilder:validation:MaxLength=2048
	Params string `json:"params,omitempty"`
	// Keyint is the most frames from one keyframe to the next.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	Keyint int `json:"keyint,omitempty"`
	// FixedKeyint puts keyframes exactly keyint apart, and nowhere else.
	FixedKeyint bool `json:"fixedKeyint,omitempty"`
	// FilmGrain is the strength of the grain that an AV1 decoder is to add.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	FilmGrain int `json:"filmGrain,omitempty"`
	// Hardware is nvenc, qsv or vaapi to encode on a GPU, or auto to fall back on the CPU. See workers.device.
	Hardware Word `json:"hardware,omitempty"`
}

// Quality is a score for each chunk to meet.
type Quality struct {
	// Metric is vmaf, ssim or xpsnr. By default a score under 1 is an SSIM, and any other is VMAF.
	Metric Word `json:"metric,omitempty"`
	// Score is such as 93 or 0.98.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Score float64 `json:"score"`
}

// Audio is what to do with the audio. By default each track is copied if the container can carry it.
type Audio struct {
	// Tracks are those to keep: languages or stream numbers with commas between, all, or none.
	// +kubebuilder:validation:MaxLength=256
	Tracks string `json:"tracks,omitempty"`
	// Codec is aac, opus, flac or another codec, copy, or none.
	Codec Word `json:"codec,omitempty"`
	// Bitrate is that of each track, such as 128k.
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self > 0 && self <= 2000000000",message="give a bitrate such as 128k"
	Bitrate *intstr.IntOrString `json:"bitrate,omitempty"`
	// Channels is the number to mix each track to.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=8
	Channels int `json:"channels,omitempty"`
	// Map says which streams make each audio rendition of a ladder, as in 1+2:eng,3+4+5+6+7+8:eng.
	// +kubebuilder:validation:MaxLength=1024
	Map string `json:"map,omitempty"`
}

// Plain is the recipe as the stages take it.
func (r Recipe) Plain() (recipe.Recipe, error) {
	v, a := r.Video, r.Audio
	videoRate, videoErr := plainBitrate(v.Bitrate)
	audioRate, audioErr := plainBitrate(a.Bitrate)
	maxRate, maxErr := plainBitrate(v.MaxBitrate)
	size, sizeErr := plainSize(v.TargetSize)
	chunk, chunkErr := plainLength("chunk", r.Chunk)
	streaming, streamingErr := r.Streaming.plain()
	rate := codec.Rate{CRF: v.CRF, Bitrate: videoRate, MaxBitrate: maxRate}
	if q := v.TargetQuality; q != nil {
		rate.Quality = &codec.Quality{Metric: string(q.Metric), Score: q.Score}
	}
	return recipe.Recipe{
		Version: recipe.Version, Subtitles: recipe.Selection(r.Subtitles), Chunk: chunk, Streaming: streaming,
		Video: recipe.Video{
			Stream: v.Track, Codec: string(v.Codec), Encoder: string(v.Encoder), Preset: plainPreset(v.Preset), Tune: string(v.Tune),
			Effort: v.Effort, Profile: string(v.Profile), Rate: rate, TargetSize: size, Width: v.Width, Height: v.Height, Upscale: v.Upscale,
			PixelFormat: media.PixelFormat(v.PixelFormat), Filter: v.Filter, Deinterlace: v.Deinterlace, ToneMap: v.ToneMap,
			Params: v.Params, Keyint: v.Keyint, FixedKeyint: v.FixedKeyint, FilmGrain: v.FilmGrain, Hardware: string(v.Hardware),
		},
		Audio: recipe.Audio{Tracks: recipe.Selection(a.Tracks), Codec: string(a.Codec), Bitrate: audioRate, Channels: a.Channels, Map: recipe.AudioMap(a.Map)},
	}, cmp.Or(videoErr, sizeErr, maxErr, audioErr, chunkErr, streamingErr)
}

// NewRecipe is the inverse of Recipe.Plain.
func NewRecipe(plain recipe.Recipe) Recipe {
	v, a := plain.Video, plain.Audio
	r := Recipe{
		Subtitles: string(plain.Subtitles), Chunk: newLength(plain.Chunk), Streaming: newStreaming(plain.Streaming),
		Video: Video{
			Track: v.Stream, Codec: Word(v.Codec), Encoder: ObjectName(v.Encoder), Preset: newPreset(v.Preset), Tune: Word(v.Tune),
			Profile: Word(v.Profile), CRF: v.CRF, Bitrate: newBitrate(v.Bitrate), Width: v.Width, Height: v.Height, Upscale: v.Upscale,
			PixelFormat: Word(v.PixelFormat), Filter: v.Filter, Deinterlace: v.Deinterlace, ToneMap: v.ToneMap,
			Params: v.Params, Keyint: v.Keyint, FixedKeyint: v.FixedKeyint, Effort: v.Effort, TargetSize: newSize(v.TargetSize),
			MaxBitrate: newBitrate(v.MaxBitrate), FilmGrain: v.FilmGrain, Hardware: Word(v.Hardware),
		},
		Audio: Audio{Tracks: string(a.Tracks), Codec: Word(a.Codec), Bitrate: newBitrate(a.Bitrate), Channels: a.Channels, Map: string(a.Map)},
	}
	if q := v.Quality; q != nil {
		r.Video.TargetQuality = &Quality{Word(q.Metric), q.Score}
	}
	return r
}

func plainPreset(preset *intstr.IntOrString) string {
	if preset == nil {
		return ""
	}
	return preset.String()
}

func newPreset(preset string) *intstr.IntOrString {
	if preset == "" {
		return nil
	}
	return ptr.To(intstr.FromString(preset))
}

func plainLength(name, text string) (time.Duration, error) {
	// A Go client writes an unset Duration as "0s".
	if length, err := time.ParseDuration(text); text == "" || err == nil && length == 0 {
		return 0, nil
	}
	length, err := recipe.ParseLength(text)
	if err != nil {
		return 0, fmt.Errorf("%s %q is not a length; write it like 10s", name, text)
	}
	return length, nil
}

func newLength(length time.Duration) string {
	if length == 0 {
		return ""
	}
	return length.String()
}

func plainBitrate(rate *intstr.IntOrString) (int64, error) {
	if rate == nil {
		return 0, nil
	}
	return recipe.ParseBitrate(rate.String())
}

func plainSize(size *intstr.IntOrString) (int64, error) {
	if size == nil {
		return 0, nil
	}
	return recipe.ParseSize(size.String())
}

func newSize(size int64) *intstr.IntOrString {
	if size == 0 {
		return nil
	}
	return ptr.To(intstr.FromString(fmt.Sprint(size)))
}

func newBitrate(rate int64) *intstr.IntOrString {
	if rate == 0 {
		return nil
	}
	return ptr.To(intstr.FromInt32(int32(rate)))
}
