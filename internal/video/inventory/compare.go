package inventory

import (
	"fmt"
	"slices"
	"strings"

	"headroom/internal/video/loss"
	"headroom/internal/video/media"
)

// Intent is what was done to a source, and what of that the user asked for.
type Intent struct {
	// Made lists the source's streams that the output has, by number, in the output's order. Verbatim are those that mp4.Carry copies.
	Made, Verbatim []int
	// Unwanted are the streams that the user left out, and Recoded those whose audio is encoded anew.
	Unwanted, Recoded []int
	// Asked are the kinds of loss that the recipe asks for, as --tonemap does for HDR.
	Asked loss.Accepted
	// Boxes says that the output is an MP4 or a MOV.
	Boxes bool
	// WhyNoCaptions, if not empty, says that closed captions are dropped or garbled, and ends the sentence that tells so.
	WhyNoCaptions string
	// Copied says that the video is not encoded anew. Otherwise HDR10Plus and DolbyVision say that these are carried over.
	Copied, HDR10Plus, DolbyVision bool
	// Trimmed says that only a range is kept, which has so many Chapters. Retimed is for that, and for any new frame rate.
	Trimmed, Retimed bool
	Chapters         int
	// Cropped says that a part of the frame is cut off.
	Cropped bool
}

// Foresee lists the losses that are sure before there is an output.
func Foresee(source *Inventory, intent Intent) []loss.Loss {
	c := comparison{source: source, intent: intent}
	for _, stream := range source.Streams {
		if c.wanted(stream.Stream) && stream.Uncopyable && slices.Contains(intent.Verbatim, stream.Stream) {
			c.loseStream(stream)
		}
	}
	for _, item := range source.Items {
		stranded := item.Route == Nowhere || item.Route == Boxes && !intent.Boxes || c.spoils(item)
		if stranded && item.Tag == "" && !c.carries(item) {
			c.loseItem(item)
		}
	}
	return c.losses
}

// InLadder lists what a ladder lacks of the video, beside its captions if it has those. A ladder is not expected to hold metadata.
func InLadder(source *Inventory, intent Intent, hasCaptions bool) []loss.Loss {
	intent.Made, intent.Boxes = nil, true
	c := comparison{source: source, intent: intent}
	for _, item := range source.Items {
		if item.Kind != loss.Metadata && item.Kind != loss.Unknown && (item.Name != captions || !hasCaptions || c.spoils(item)) && !c.carries(item) {
			c.loseItem(item)
		}
	}
	return c.losses
}

// Guess is the Intent of an output whose making is not known: it is to have every stream.
func Guess(source *Inventory) (intent Intent) {
	intent.Boxes = true
	for _, stream := range source.Streams {
		if stream.Stream != source.Video && stream.Kind != media.Derived {
			intent.Made = append(intent.Made, stream.Stream)
		}
	}
	return intent
}

// Compare lists all that a source has and its output lacks, unasked.
func Compare(source, output *Inventory, intent Intent) []loss.Loss {
	c := comparison{source: source, intent: intent}
	pairs := pairStreams(source, output, intent)
	for _, stream := range source.Streams {
		if made, found := pairs[stream.Stream]; found {
			c.compareStream(stream, output.Streams[made])
		} else if c.wanted(stream.Stream) && stream.Kind != media.Derived {
			c.loseStream(stream)
		}
	}
	chapters := source.Chapters
	if intent.Trimmed {
		chapters = intent.Chapters
	}
	if output.Chapters < chapters {
		c.lose(loss.Chapters, loss.WholeFile, "%d of its %d chapters are left out", chapters-output.Chapters, chapters)
	}
	pairs[loss.WholeFile] = loss.WholeFile
	for _, item := range source.Items {
		if made, found := pairs[item.Stream]; found && (!output.holds(item, made) || c.spoils(item)) {
			c.loseItem(item)
		}
	}
	c.compareTags(output, pairs)
	return c.losses
}

// pairStreams gives the output's stream for each of the source's that it has. Those of a kind keep their order.
func pairStreams(source, output *Inventory, intent Intent) map[int]int {
	pairs, left := map[int]int{source.Video: output.Video}, slices.Delete(slices.Clone(output.Streams), output.Video, output.Video+1)
	for _, number := range slices.Concat(intent.Made, intent.Verbatim) {
		if number >= len(source.Streams) {
			continue
		}
		stream, copied := source.Streams[number], slices.Contains(intent.Verbatim, number)
		at := slices.IndexFunc(left, func(s Stream) bool { return s.Kind == stream.Kind && (!copied || s.Codec == stream.Codec) })
		if at >= 0 && (!copied || !stream.Uncopyable) {
			if _, paired := pairs[number]; !paired { // a second is a mix that was added
				pairs[number] = left[at].Stream
			}
			left = slices.Delete(left, at, at+1)
		}
	}
	return pairs
}

func (s *Inventory) holds(item Item, stream int) bool {
	if item.Stream = stream; item.Form == dolbyRecord { // each container has its own place for it, and ffprobe reports them alike
		item.Form = sideData
	}
	// A frame that an edit list hides takes its share along.
	enough := func(own Item) bool { return item.same(own) && 10*own.Count >= 9*item.Count }
	return item.Tag == byFFprobe || item.Tag != "" && s.hasTag(item.Tag) || slices.ContainsFunc(s.Items, enough)
}

type comparison struct {
	source *Inventory
	intent Intent
	losses []loss.Loss
}

// carries reports whether an item is meant to reach the output by another route than its own.
func (c *comparison) carries(item Item) bool {
	switch i := c.intent; {
	case item.Stream != c.source.Video:
		return false
	case i.Copied:
		return strings.HasPrefix(item.Form, inFrames) || item.Form == dolbyRecord || strings.HasPrefix(item.Form, sideData)
	case item.Name == dolbyVision:
		return i.DolbyVision && (item.Form == dolbyRecord || item.Form == sideData || item.Route == Frames)
	}
	return item.Name == hdr10Plus && c.intent.HDR10Plus && item.Route == Frames
}

// spoils reports whether an item is of no use in the output, even if that has it.
func (c *comparison) spoils(item Item) bool {
	return item.Name == captions && item.Route == Frames && c.intent.WhyNoCaptions != "" ||
		c.intent.Cropped && item.Stream == c.source.Video && (item.Name == stereo || item.Name == spherical)
}

func (c *comparison) wanted(stream int) bool { return !slices.Contains(c.intent.Unwanted, stream) }

func (c *comparison) lose(kind loss.Kind, stream int, format string, args ...any) {
	if lost := loss.New(kind, stream, format, args...); !c.intent.Asked.Has(kind) && !slices.Contains(c.losses, lost) {
		c.losses = append(c.losses, lost)
	}
}

func (c *comparison) loseStream(s Stream) {
	c.lose(loss.OfTrack(s.Kind), s.Stream, "stream %d (%s) is left out", s.Stream, strings.TrimSpace(s.Codec+" "+string(s.Kind)))
}

func (c *comparison) loseItem(item Item) {
	made := item.Stream == loss.WholeFile || item.Stream == c.source.Video || slices.Contains(c.intent.Made, item.Stream)
	// The layer that holds a transparency is no second loss.
	isAlpha := item.Name == secondView && slices.ContainsFunc(c.source.Items, func(i Item) bool { return i.Name == alpha })
	if !made || isAlpha || c.intent.Trimmed && (item.Name == hiddenVideo || item.Name == hiddenAudio) {
		return
	}
	advice := ""
	switch {
	case c.spoils(item) && item.Name == captions:
		advice = c.intent.WhyNoCaptions
	case c.spoils(item):
		advice = " or wrong, because it is of the whole frame, and that is cropped"
	case item.Route == Boxes && !c.intent.Boxes:
		advice = "; .mp4 and .mov keep it"
	}
	c.lose(item.Kind, item.Stream, "the %s%s %s left out%s", item.Name, c.of(item.Stream), verb(item.Name), advice)
}

func verb(name string) string {
	if name == captions || strings.HasSuffix(name, "commands") || strings.HasSuffix(name, "events") {
		return "are"
	}
	return "is"
}

// of names a stream after something of its own. The video needs no naming.
func (c *comparison) of(stream int) string {
	if stream == loss.WholeFile || stream == c.source.Video {
		return ""
	}
	return fmt.Sprintf(" of stream %d", stream)
}

// flagGroups has the dispositions that are one flag in some container.
var flagGroups = [][]string{{"hearing_impaired", "captions"}, {"visual_impaired", "descriptions"}}

func (c *comparison) compareStream(want, got Stream) {
	number, from, to := want.Stream, want.PixelFormat, got.PixelFormat
	if number == c.source.Video {
		if from.Alpha() && !to.Alpha() {
			c.lose(loss.Alpha, number, "the %s is left out", alpha)
		}
		if to.Depth() < from.Depth() {
			c.lose(loss.Depth, number, "its %d bits a sample become %d", from.Depth(), to.Depth())
		}
		if to.Chroma() < from.Chroma() {
			c.lose(loss.Chroma, number, "the colour of %s is thinned to %s", from, to)
		}
	}
	recoded := slices.Contains(c.intent.Recoded, number)
	if recoded && got.Channels < want.Channels {
		c.lose(loss.Channels, number, "stream %d keeps %d of its %d channels", number, got.Channels, want.Channels)
	}
	// A title may name the old codec or layout, and is then corrected.
	if title := want.Labels.Title; title != "" && !sameText(title, got.Labels.Title) && !recoded {
		c.lose(loss.Metadata, number, "the title of stream %d, %s, is left out", number, quoted(title))
	}
	for _, flag := range want.Labels.Dispositions {
		alike := []string{flag}
		if at := slices.IndexFunc(flagGroups, func(group []string) bool { return slices.Contains(group, flag) }); at >= 0 {
			alike = flagGroups[at]
		}
		// Which track plays by default is for package verify. Broadcasts call ordinary audio clean effects, and only they can.
		if flag != "default" && flag != "clean_effects" && !slices.ContainsFunc(got.Labels.Dispositions, func(own string) bool { return slices.Contains(alike, own) }) {
			c.lose(loss.Metadata, number, "the flag %s of stream %d is left out", flag, number)
		}
	}
}

func (c *comparison) compareTags(output *Inventory, pairs map[int]int) {
	var names []string
	for _, tag := range c.source.Tags {
		stream, made := pairs[tag.Stream]
		if !made && c.source.Streams[tag.Stream].Kind == media.Derived { // such as a timecode
			stream, made = loss.WholeFile, true
		}
		switch {
		case !made || harmlessTag(tag.Name) || blank(tag.Value) || output.keeps(tag, stream):
		// A track was made when its file was.
		case tag.Stream != loss.WholeFile && sameName(tag.Name, "creation_time") && (output.hasTag(tag.Name) || !c.source.hasFileTag(tag.Name)):
		// A stream's labels are compared apart.
		case tag.Stream != loss.WholeFile && slices.Contains([]string{"language", "title", "name"}, strings.ToLower(tag.Name)):
		case tag.Stream != loss.WholeFile && c.source.Streams[tag.Stream].Kind == media.CoverArt && tag.Name == "filename":
		case loudnessTag(tag.Name) && (slices.Contains(c.intent.Recoded, tag.Stream) || tag.Stream == loss.WholeFile && len(c.intent.Recoded) > 0):
		// The first frame has another, or the plan says why it has none.
		case c.intent.Retimed && sameName(tag.Name, "timecode"):
		case tag.Raw && c.source.reports(tag):
		case !slices.ContainsFunc(names, func(name string) bool { return sameName(name, tag.Name) }):
			names = append(names, tag.Name)
		}
	}
	for _, name := range names {
		c.lose(loss.Metadata, loss.WholeFile, "the tag %s is left out", quoted(name))
	}
}
