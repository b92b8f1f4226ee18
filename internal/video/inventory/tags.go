package inventory

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"headroom/internal/video/loss"
	"headroom/internal/video/recipe"
)

// harmlessTag reports whether a tag describes the old encoding, its container or the program that wrote it.
var harmlessTag = regexp.MustCompile(`(?i)^(bps|duration|number_of_\w+|_statistics_\w+|source_id|encoder|encoder_options|encoder_settings|` +
	`software|handler_name|vendor_id|rotate|variant_bitrate|alpha_mode|stereo_mode|major_brand|minor_version|compatible_brands|itunsmpb|` +
	`mimetype|\w+_umid)(-\w+)?$`).MatchString

// loudnessTag reports whether a tag is false of another mix.
var loudnessTag = regexp.MustCompile(`(?i)^(replaygain|r128)_`).MatchString

// refines reports whether a BCP 47 tag says more than a language's three letters.
func refines(tag, language string) bool {
	return strings.Contains(tag, "-") || tag != "" && tag != "und" && recipe.BaseLanguage(tag) != recipe.BaseLanguage(language)
}

// keeps reports whether s has a tag's text: under its name, or under another that a container has for it.
func (s *Inventory) keeps(tag Tag, stream int) bool {
	return slices.ContainsFunc(s.Tags, func(own Tag) bool {
		const telling = 4 // a shorter text may be there by chance
		return (stream == loss.WholeFile || own.Stream == loss.WholeFile || own.Stream == stream) &&
			sameText(own.Value, tag.Value) && (len(tag.Value) >= telling || sameName(own.Name, tag.Name))
	})
}

// reports says whether ffprobe gives a raw tag's text too.
func (s *Inventory) reports(raw Tag) bool {
	return slices.ContainsFunc(s.Tags, func(own Tag) bool { return !own.Raw && own.Value == raw.Value })
}

func (s *Inventory) hasTag(name string) bool {
	return slices.ContainsFunc(s.Tags, func(own Tag) bool { return sameName(own.Name, name) })
}

var (
	tagLanguage = regexp.MustCompile(`-[a-z]{3}$`)
	tagSpelling = strings.NewReplacer(" ", "_", "part_number", "track", "lead_performer", "performer")
)

// sameName allows for Matroska's capitals, underscores and languages, and for the path of a tag within another.
func sameName(a, b string) bool {
	plain := func(name string) string {
		return tagSpelling.Replace(tagLanguage.ReplaceAllString(strings.ToLower(name[strings.LastIndex(name, "/")+1:]), ""))
	}
	return plain(a) == plain(b)
}

// sameText allows for a time that a container counts in whole seconds, and for other line ends.
func sameText(a, b string) bool {
	timeA, okA := parseTime(a)
	timeB, okB := parseTime(b)
	if okA && okB {
		return timeA.Sub(timeB).Abs() < time.Second
	}
	return a == b || slices.Equal(strings.Fields(a), strings.Fields(b))
}

// blank reports whether a tag has no text, or the time of a clock that was never set.
func blank(text string) bool {
	at, isTime := parseTime(text)
	return strings.TrimSpace(text) == "" || isTime && (at.Unix() == 0 || at.Year() == 1904)
}

func parseTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

func (s *Inventory) hasFileTag(name string) bool {
	return slices.ContainsFunc(s.Tags, func(own Tag) bool { return own.Stream == loss.WholeFile && sameName(own.Name, name) })
}
