package recipe

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/language"
)

// Container is a kind of output file, and what it can carry.
type Container struct {
	// Name is the file name extension, without the dot.
	Name string
	// Muxer is ffmpeg's name for it.
	Muxer string
	// Manifest is set in its place where the file only lists the segments of a ladder.
	Manifest string
	// Video and Audio list the codecs it carries, the default first.
	Video, Audio []string
	// Copied lists the further video codecs that it carries, which Headroom copies and does not encode.
	Copied []string
	// TextSubtitles is the codec that text subtitles are converted to, unless Subtitles lists theirs.
	TextSubtitles string
	Subtitles     []string
	// With Attachments, cover art is one too. CoverArt says that it has a place of its own.
	Attachments, CoverArt bool
	// Languages lists the only ones that it has a code for, unless it is nil.
	Languages []string
	// Tags lists those of the file's tags that have a place of their own. If it is nil, all do.
	Tags []string
}

// ISO reports whether the container is of the MP4 family.
func (c *Container) ISO() bool { return c.Muxer == "mp4" || c.Muxer == "mov" }

// Streams reports whether the output is a ladder.
func (c *Container) Streams() bool { return c.Manifest != "" }

func manifest(name, kind string) *Container {
	return &Container{Name: name, Manifest: kind, Video: []string{"h264", "hevc", "av1", "vp9"}, Audio: []string{"aac", "opus", "ac3", "eac3"}, TextSubtitles: "webvtt"}
}

var pcm = []string{"pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_s32le", "pcm_s32be", "pcm_f32le", "pcm_u8"}

// Containers lists the kinds of output file.
var Containers = []*Container{
	{
		Name: "mp4", Muxer: "mp4", Video: []string{"h264", "hevc", "av1", "vp9"},
		Copied:        strings.Fields("vvc mpeg4 mpeg2video mpeg1video mjpeg"),
		Audio:         []string{"aac", "mp3", "ac3", "eac3", "opus", "flac", "alac"},
		TextSubtitles: "mov_text", Subtitles: []string{"mov_text"}, CoverArt: true,
		Tags: strings.Fields(`album album_artist artist comment compilation composer copyright creation_time date description disc
			episode_id episode_sort gapless_playback genre grouping hd_video keywords lyrics media_type network
			season_number show synopsis timecode title track`),
	},
	{
		Name: "mkv", Muxer: "matroska", Video: []string{"h264", "hevc", "av1", "vp9"},
		Copied: strings.Fields(`vvc vp8 theora mpeg4 mpeg2video mpeg1video h263 flv1 vc1 wmv1 wmv2 wmv3 msmpeg4v2 msmpeg4v3
			prores dnxhd cfhd dvvideo mjpeg jpeg2000 ffv1 huffyuv ffvhuff utvideo magicyuv v210 dirac`),
		Audio:         slices.Concat([]string{"aac", "mp3", "mp2", "ac3", "eac3", "dts", "truehd", "opus", "vorbis", "flac", "alac"}, pcm),
		TextSubtitles: "subrip", Attachments: true,
		Subtitles: []string{"subrip", "ass", "ssa", "webvtt", "hdmv_pgs_subtitle", "dvd_subtitle", "dvb_subtitle"},
	},
	{
		Name: "webm", Muxer: "webm", Video: []string{"vp9", "av1"}, Copied: []string{"vp8"}, Audio: []string{"opus", "vorbis"},
		TextSubtitles: "webvtt", Subtitles: []string{"webvtt"},
	},
	{
		Name: "mov", Muxer: "mov", Video: []string{"h264", "hevc"},
		Copied:        strings.Fields("mpeg4 mpeg2video mpeg1video h263 prores dnxhd cfhd dvvideo mjpeg jpeg2000 v210 png qtrle hap svq1 svq3"),
		Audio:         slices.Concat([]string{"aac", "mp3", "ac3", "eac3", "alac"}, pcm),
		TextSubtitles: "mov_text", Subtitles: []string{"mov_text"},
		Languages: strings.Fields(`alb amh ara arm asm aym aze baq bel ben bul bur cat ces chi dan dut dzo eng epo est fin fra geo ger gre grn guj heb
			hin hun ice ind ita jav jpn kan kas kaz khm kin kir kor kur lao lat lav lit mac mal mar may mlg mlt mon nep nor nya ori orm per pol por
			pus que ron run rus san sin slk slv snd som spa swa tam tat tel tgk tgl tha tib tir tuk tur uig ukr urd uzb vie wel yid`),
		Tags: strings.Fields(`album artist comment copyright creation_time date genre keywords location make model timecode title`),
	},
	manifest("m3u8", HLS),
	manifest("mpd", DASH),
}

// tagForms are those of the tags whose place in MP4 holds a number, a date or a short text, and nothing else.
var tagForms = map[string]*regexp.Regexp{
	"compilation": smallNumber, "gapless_playback": smallNumber, "hd_video": smallNumber, "media_type": smallNumber,
	"episode_sort": smallNumber, "season_number": smallNumber, "disc": partOfTotal, "track": partOfTotal,
	"creation_time": regexp.MustCompile(`^(19[7-9]|2\d\d)\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d`),
	"timecode":      regexp.MustCompile(`^\d\d:\d\d:\d\d[:;]\d+$`),
}

var (
	smallNumber = regexp.MustCompile(`^(0|1?[1-9]\d?)$`)
	partOfTotal = regexp.MustCompile(`^[1-9]\d{0,3}(/[1-9]\d{0,3})?$`)
)

// ForeignTags gives those of some tags that the container has no place of its own for, or none that holds them as they are.
func (c *Container) ForeignTags(tags map[string]string) map[string]string {
	foreign := maps.Clone(tags)
	maps.DeleteFunc(foreign, func(name, text string) bool {
		name = strings.ToLower(name)
		form := tagForms[name]
		return c.Tags == nil || slices.Contains(c.Tags, name) && (form == nil || form.MatchString(text)) && !c.Overflows(text)
	})
	return foreign
}

// Overflows reports whether a text is too long for a tag's own place. QuickTime counts the bytes in 16 bits.
func (c *Container) Overflows(text string) bool { return c.Name == "mov" && len(text) > math.MaxUint16 }

var threeLetters = regexp.MustCompile(`^[a-z]{3}$`)

// Language is a language's code as the container has it, or empty if it has none.
func (c *Container) Language(code string) string {
	base := BaseLanguage(code)
	switch {
	case !c.ISO(), code == "und", c.Languages == nil && threeLetters.MatchString(code):
		return code
	case base == "":
		return ""
	case c.Languages == nil:
		return language.MustParseBase(base).ISO3()
	}
	if at := slices.IndexFunc(c.Languages, func(own string) bool { return BaseLanguage(own) == base }); at >= 0 {
		return c.Languages[at]
	}
	return ""
}

// FindContainer returns the container for an extension, with or without its dot, in any letter case.
func FindContainer(extension string) (*Container, error) {
	name := strings.TrimPrefix(strings.ToLower(extension), ".")
	for _, c := range Containers {
		if c.Name == name || c.Name == "mp4" && name == "m4v" {
			return c, nil
		}
	}
	return nil, fmt.Errorf("cannot write %q files; choose .mp4, .mkv, .webm or .mov, or for a stream .m3u8 or .mpd", "."+name)
}
