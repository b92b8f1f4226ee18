package plan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// What the titles of discs and rips say of their audio.
var (
	codecWords = regexp.MustCompile(`(?i)\b(dts(-hd( ma(ster audio)?| hra?| high resolution)?|[:-]x|-es)?|(dolby )?(true ?hd|atmos)|` +
		`dolby digital( plus| ex)?|e-?ac-?3|ac-?3|(he-)?aac(-lc)?|[af]lac|l?pcm|mp[23]|vorbis|(?-i:DDP?))(\+|\b)`)
	// opusWord is an ordinary word too, so it counts only in a track of Opus.
	opusWord    = regexp.MustCompile(`(?i)\bopus\b`)
	rateWords   = regexp.MustCompile(`(?i)~?\b\d+([.,]\d+)? ?([km](bps|b(it)?/s)|khz|-?bits?)\b|\blossless\b`)
	gluedLayout = regexp.MustCompile(`(?i)\b(ddp?|dd\+|aac|dts|flac|truehd)(\d\.\d)\b`)
	// partGaps set the parts of a title apart.
	partGaps = regexp.MustCompile(`[()\[\]|;]|[,:]\s|\s[-–—/]\s`)
	// labelWords name a layout or a track's role.
	labelWords = regexp.MustCompile(`(?i)\b(mono|stereo|quad(raphonic)?|surround|sound|multi-?channel|\d*ch(annels?)?|side|dolby|` +
		`audio|track|main|default|original|dub(bed)?|commentary|description|descriptive|compatibility|core|[cv]br)\b`)
	languageWord = regexp.MustCompile(`^[A-Z]{2,3}$|(?i)^(\pL{2,}(ish|ian|ese|isch)|eng|french|german|dutch|greek|czech|slovak|korean|` +
		`arabic|hebrew|hindi|tamil|telugu|thai|mandarin|latino?|deutsch|français|español|castellano|italiano|português|nederlands|` +
		`polski|svenska|dansk|norsk|suomi|magyar|türkçe|русский|日本語)$`)
	leftovers  = regexp.MustCompile(`\([\s/,@|-]*\)|\[[\s/,@|-]*\]`)
	dangling   = regexp.MustCompile(`[\s/,@|-]+([)\]])|([(\[])[\s/,@|-]+`)
	separators = regexp.MustCompile(`(\s*[/,@|]|\s+-)(\s*[/,@|]|\s+-)+`)
	// levelTags hold for one mix only.
	levelTags = regexp.MustCompile(`(?i)^(replaygain_|r128_|itunnorm|waveformatextensible_channel_mask)`)
)

// relabel corrects what the labels of a track say of the codec and the channels that it had before it was encoded.
func relabel(t Track, from, to media.Layout) media.Labels {
	labels := t.Labels
	mixed := len(to) > 0 && len(to) != len(from)
	if mixed {
		labels.Tags = maps.Clone(labels.Tags)
		maps.DeleteFunc(labels.Tags, func(key, _ string) bool { return levelTags.MatchString(key) })
	}
	names := map[string]string{"opus": "Opus", "vorbis": "Vorbis", "ac3": "AC-3", "eac3": "E-AC-3"}
	name, _, _ := strings.Cut(strings.ToUpper(t.Convert), "_")
	codec := replaceOnce(codecWords, cmp.Or(names[t.Convert], name))
	if t.Codec == "opus" {
		codec = replaceOnce(opusWord, cmp.Or(names[t.Convert], name))
	}
	layout := replaceOnce(layoutWords(from, to), cmp.Or(map[int]string{1: "Mono", 2: "Stereo"}[len(to)], figure(to)))
	labels.Title = correctTitle(labels.Title, func(part string) string {
		if t.Convert != t.Codec {
			part = codec(part)
		}
		if !recipe.Lossless(t.Convert) {
			part = rateWords.ReplaceAllString(part, "")
		}
		if mixed {
			part = layout(part)
		}
		return part
	})
	return labels
}

// correctTitle applies a correction to those parts of a title that are technical descriptions.
func correctTitle(title string, correct func(part string) string) string {
	was := gluedLayout.ReplaceAllString(title, "$1 $2")
	now, at := "", 0
	for _, gap := range append(partGaps.FindAllStringIndex(was, -1), []int{len(was), len(was)}) {
		part := was[at:gap[0]]
		if technical(part) {
			part = correct(part)
		}
		now, at = now+part+was[gap[0]:gap[1]], gap[1]
	}
	if now == was {
		return title
	}
	return tidyTitle(now)
}

// technical reports whether a part of a title has only terms, languages and roles. In any other, a term may be the subject.
func technical(part string) bool {
	for _, terms := range []*regexp.Regexp{codecWords, opusWord, rateWords, labelWords} {
		part = terms.ReplaceAllString(part, " ")
	}
	return !slices.ContainsFunc(strings.FieldsFunc(part, func(r rune) bool { return !unicode.IsLetter(r) }), func(word string) bool {
		return !languageWord.MatchString(word)
	})
}

// tidyTitle takes out the punctuation that has nothing left to set apart.
func tidyTitle(title string) string {
	title = separators.ReplaceAllString(dangling.ReplaceAllString(leftovers.ReplaceAllString(title, ""), "$1$2"), "$1")
	return strings.Trim(strings.Join(strings.Fields(title), " "), " /,@|:;-")
}

// figure is a layout as in 5.1.
func figure(l media.Layout) string {
	if slices.Contains(l, "LFE") {
		return fmt.Sprintf("%d.1", len(l)-1)
	}
	return fmt.Sprintf("%d.0", len(l))
}

// layoutWords matches what is true of one layout, and false of another.
func layoutWords(from, to media.Layout) *regexp.Regexp {
	words := []string{regexp.QuoteMeta(figure(from)) + `(\.\d)?( ?ch)?`, fmt.Sprintf(`%d[ -]?ch(annels?)?`, len(from))}
	if word := map[int]string{1: "mono", 2: "stereo", 4: "quad(raphonic)?"}[len(from)]; word != "" {
		words = append(words, word)
	}
	if len(from) > 2 && len(to) <= 2 {
		words = append(words, "surround( sound)?", "multi-?channel")
	}
	return regexp.MustCompile(`(?i)\b(` + strings.Join(words, "|") + `)\b(\(side\))?`)
}

// replaceOnce gives a function that puts a word in place of the first match that it ever meets, and takes the others out.
func replaceOnce(words *regexp.Regexp, word string) func(string) string {
	return func(text string) string {
		return words.ReplaceAllStringFunc(text, func(string) (put string) {
			put, word = word, ""
			return put
		})
	}
}
