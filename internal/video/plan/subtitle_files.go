package plan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"headroom/internal/text/diag"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// SubtitleFile describes one by its name, as in film.de.forced.srt. The video's name tells a title such as Dr.No from a language.
func SubtitleFile(name, video string) (media.Track, error) {
	extension := path.Ext(name)
	codecs := map[string]string{".srt": "subrip", ".ass": "ass", ".ssa": "ass", ".vtt": "webvtt", ".sup": "hdmv_pgs_subtitle"}
	t := media.Track{Kind: media.Subtitle, Codec: codecs[strings.ToLower(extension)], File: name}
	if t.Codec == "" {
		return t, fmt.Errorf("%s is not .srt, .ass, .ssa, .vtt or .sup; convert it with ffmpeg first", name)
	}
	name, video = strings.TrimSuffix(name, extension), strings.TrimSuffix(video, path.Ext(video))
	own := len(name) >= len(video) && strings.EqualFold((name + ".")[:len(video)+1], video+".")
	if own {
		name = name[len(video):]
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("._ ()[]", r) })
	if !own { // only its last words can be labels
		first := len(words)
		for spoken := false; first > 0; first-- {
			if word := strings.ToLower(words[first-1]); subtitleFlags[word] == "" {
				if _, named := namedLanguage(word); !named || spoken {
					break
				}
				spoken = true
			}
		}
		words = words[first:]
	}
	t.Labels = subtitleLabels(words)
	return t, nil
}

var subtitleFlags = map[string]string{
	"forced": "forced", "foreign": "forced", "default": "default", "commentary": "comment",
	"sdh": "hearing_impaired", "cc": "hearing_impaired", "hi": "hearing_impaired",
}

// subtitleLabels makes a title of the words that are no language and no flag.
func subtitleLabels(words []string) (labels media.Labels) {
	var title []string
	other := func(word string) bool {
		_, named := namedLanguage(word)
		return named && !strings.EqualFold(word, "hi")
	}
	hindi := !slices.ContainsFunc(words, other) // beside another language, "hi" is for the hearing impaired
	for _, word := range words {
		tag, named := namedLanguage(word)
		switch flag := subtitleFlags[strings.ToLower(word)]; {
		case named && labels.Language == "" && (flag == "" || hindi):
			base, _ := tag.Base()
			if labels.Language = base.ISO3(); tag.String() != base.String() { // the containers have no place for a region or a script
				title = append(title, display.English.Tags().Name(tag))
			}
		case flag == "":
			title = append(title, word)
		case !slices.Contains(labels.Dispositions, flag):
			labels.Dispositions = append(labels.Dispositions, flag)
		}
	}
	labels.Title = strings.Join(title, " ")
	return labels
}

// languageNames has the languages of two letters by their English names and their own. Most words of three letters are the code of some other.
var languageNames = sync.OnceValue(func() map[string]language.Tag {
	names := map[string]language.Tag{}
	for _, base := range language.Supported.BaseLanguages() {
		if tag := language.Raw.Make(base.String()); len(base.String()) == 2 || base.String() == "fil" || base.String() == "yue" {
			for _, name := range []string{base.String(), display.English.Languages().Name(tag), display.Self.Name(tag)} {
				if _, taken := names[strings.ToLower(name)]; !taken && name != "" {
					names[strings.ToLower(name)] = tag
				}
			}
		}
	}
	return names
})

func namedLanguage(word string) (language.Tag, bool) {
	if tag, named := languageNames()[strings.ToLower(word)]; named {
		return tag, true
	}
	_, named := languageNames()[recipe.BaseLanguage(word)]
	return language.All.Make(word), named
}

// AddSubtitleFile adds a track that SubtitleFile has described, and whose packets have been counted.
// What the container cannot keep of it is no loss, since the file stays.
func (p *Plan) AddSubtitleFile(file media.Track) {
	container, err := recipe.FindContainer(p.Job.Container)
	if err != nil {
		return
	}
	file.Stream = p.Source.Video.Stream + 1
	for _, t := range p.Source.Tracks {
		file.Stream = max(file.Stream, t.Stream+1)
	}
	for _, t := range p.Tracks {
		file.Stream = max(file.Stream, t.Stream+1)
	}
	t := Track{Track: file, Sidecar: container.Streams()}
	if why := p.convertSubtitles(&t, container); why != "" {
		p.note(diag.TrackOmitted, "%s is left out: %s", file.File, why)
		return
	}
	if t.Labels.Language = container.Language(t.Labels.Language); t.Convert == "" && t.Codec == "webvtt" {
		t.Convert = t.Codec
	}
	if end := p.Span(t).To - p.Source.Start; p.Timing.Trim == nil && file.End > end+time.Second {
		p.note(diag.SettingAdjusted, "%s goes on to %s, and is cut where the video ends, at %s; check that it is for this version",
			file.File, media.FormatTime(file.End), media.FormatTime(end))
	}
	t.Cut = t.Convert == ""
	if p.Tracks = append(p.Tracks, t); flagged(file, "default") {
		p.makeDefault(len(p.Tracks) - 1)
	}
}

// Span is what is kept of a track, on the source's clock, or nil for all of it. A subtitle file ends with the video.
func (p *Plan) Span(t Track) *Trim {
	if t.File == "" {
		return p.Timing.Trim
	}
	return cmp.Or(p.Timing.Trim, &Trim{From: p.Origin(), To: Open}).Before(p.Origin() + p.Lead() + p.At(p.Frames()))
}

// Before is a trim that ends by some time.
func (t Trim) Before(end time.Duration) *Trim { return &Trim{From: t.From, To: min(t.To, end)} }
