package verify

import (
	"fmt"
	"slices"
	"strings"

	"headroom/internal/video/loss"
	"headroom/internal/video/media"
)

// Headers compares all else that the headers tell: chapters, titles, dispositions, and the formats of the audio.
// Like Quick it reads nothing. It needs the reference's Losses, which an encode knows only after it has read its inventory.
func Headers(ref *Reference, out *File) (r Report) {
	if len(out.Index.Frames) == 0 {
		return r
	}
	r.Faults = slices.Concat(compareChapters(ref, out), compareHold(ref, out))
	if got := out.Title(); retitled(ref.Title, got, out) {
		r.Faults = append(r.Faults, fault(Metadata, "its title is %s, not %q", quoteTitle(got), ref.Title))
	}
	video := pair{media.Track{Stream: ref.Source.Video.Stream, Labels: ref.Video.Labels}, media.Track{Labels: out.Source.Video.Labels}}
	pairs, _ := pairTracks(ref, out.Source.Tracks)
	for _, p := range append([]pair{video}, pairs...) {
		if p.want.Kind == media.Audio {
			r.add(compareAudioFormat(ref, p))
		}
		if p.want.Kind != media.Attachment && p.want.Kind != media.CoverArt && !ref.announced(loss.Metadata, p.want.Stream) {
			r.add(compareLabels(ref, out, p))
		}
	}
	return r
}

// holdsLabels reports whether every ffmpeg writes and reads the titles and dispositions in a file's container.
// Elsewhere, what is missing is one of the remarks.
func holdsLabels(f *File) bool { return strings.HasPrefix(f.Source.Format, "matroska") }

func retitled(want, got string, out *File) bool {
	return want != "" && strings.TrimSpace(got) != strings.TrimSpace(want) && (got != "" || holdsLabels(out))
}

func quoteTitle(title string) string {
	if title == "" {
		return "missing"
	}
	return fmt.Sprintf("%q", title)
}

// chosenBy are the dispositions that players choose a track by, and that Matroska has a flag for.
var chosenBy = []string{"forced", "hearing_impaired", "visual_impaired", "comment", "original", "dub"}

func compareLabels(ref *Reference, out *File, p pair) (r Report) {
	want, got, number := p.want.Labels, p.got.Labels, ref.Source.Number(p.want.Stream)
	wrong := func(format string, args ...any) {
		r.Faults = append(r.Faults, fault(Metadata, format, args...).in(number))
	}
	if retitled(want.Title, got.Title, out) {
		wrong("the title of stream %d is %s, not %q", number, quoteTitle(got.Title), want.Title)
	}
	// WebM has only some of Matroska's flags.
	webM := strings.HasSuffix(strings.ToLower(out.Path), ".webm")
	for _, name := range chosenBy {
		switch wanted, made := flagged(want, name), flagged(got, name); {
		case wanted && !made && holdsLabels(out) && (!webM || name == "forced"):
			wrong("stream %d has lost its disposition %s", number, name)
		case made && !wanted:
			wrong("stream %d has the disposition %s, and the source's has not", number, name)
		}
	}
	// A lone video or audio track is played whether or not it is flagged. Where none of a kind is, muxers flag the first.
	rivals := slices.DeleteFunc(slices.Clone(ref.Tracks), func(t media.Track) bool { return t.Kind != p.want.Kind })
	chosen := slices.ContainsFunc(rivals, func(t media.Track) bool { return flagged(t.Labels, "default") })
	const nowDefault = "stream %d is a default track, and the source's is not"
	switch wanted, made := flagged(want, "default"), flagged(got, "default"); {
	case wanted == made || len(rivals) <= 1 && p.want.Kind != media.Subtitle:
	case wanted:
		if holdsLabels(out) || strings.HasPrefix(out.Source.Format, "mov") {
			wrong("stream %d is no longer a default track", number)
		}
	case chosen || rivals[0].Stream != p.want.Stream:
		wrong(nowDefault, number)
	case p.want.Kind == media.Subtitle && !ref.planned():
		r.note(nowDefault, number)
	}
	return r
}

// flagged knows that containers say some dispositions in two ways.
func flagged(labels media.Labels, disposition string) bool {
	other := map[string]string{"hearing_impaired": "captions", "visual_impaired": "descriptions"}[disposition]
	return slices.Contains(labels.Dispositions, disposition) || slices.Contains(labels.Dispositions, other)
}
