package verify

import (
	"cmp"
	"slices"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// endSlack allows for the padding of an audio encoder, and for last packets that state no length.
const endSlack = 250 * time.Millisecond

// end is where the tracks are cut, on the source's clock.
func (r *Reference) end() time.Duration {
	if r.Trim == nil {
		return plan.Open
	}
	return r.Trim.To
}

// span is what is kept of a track, or nil for all of it. A subtitle file ends with the video.
func (r *Reference) span(t media.Track) *plan.Trim {
	if t.File == "" {
		return r.Trim
	}
	return cmp.Or(r.Trim, &plan.Trim{From: min(r.Source.Start, r.start()), To: plan.Open}).Before(r.start() + r.at(r.frames()))
}

// pair is a track of the source, and the one that stands for it in the output.
type pair struct{ want, got media.Track }

// pairTracks takes the tracks of each kind in order. Where some are missing, the languages tell which.
func pairTracks(ref *Reference, tracks []media.Track) (pairs []pair, missing []media.Track) {
	left := slices.Clone(tracks)
	wanted := ref.Tracks
	if trim := ref.Trim; trim != nil {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(t media.Track) bool { return t.Outside(trim.From, trim.To) })
	}
	for i, want := range wanted {
		other := func(t media.Track) bool { return t.Kind != want.Kind || t.Undecodable != want.Undecodable }
		later, offered := slices.DeleteFunc(slices.Clone(wanted[i+1:]), other), slices.DeleteFunc(slices.Clone(left), other)
		fits := func(t media.Track) bool { return sameLanguage(t.Labels.Language, offered[0].Labels.Language) }
		if len(offered) == 0 || len(offered) <= len(later) && !fits(want) && slices.ContainsFunc(later, fits) {
			missing = append(missing, want)
			continue
		}
		pairs = append(pairs, pair{want, offered[0]})
		left = slices.DeleteFunc(left, func(t media.Track) bool { return t.Stream == offered[0].Stream })
	}
	return pairs, missing
}

func compareTracks(ref *Reference, out *File) (faults []Fault) {
	pairs, missing := pairTracks(ref, out.Source.Tracks)
	for _, t := range missing {
		number := ref.Source.Number(t.Stream)
		faults = append(faults, fault(Track, "stream %d (%s) is missing", number, t.Kind).in(number))
	}
	for _, p := range pairs {
		want, got, number := p.want, p.got, ref.Source.Number(p.want.Stream)
		add := func(f Fault) { faults = append(faults, f.in(number)) }
		wantEnd, gotEnd := min(want.End, ref.end())-ref.start(), got.End-out.start()
		switch span := ref.span(want); {
		case want.Kind != media.Audio && want.Kind != media.Subtitle:
			continue
		// Only their packets tell which of the source's lie in a trim.
		case want.Kind == media.Subtitle && span != nil:
			if late := gotEnd - (span.To - ref.start()); span.To != plan.Open && got.Packets > 0 && late > endSlack {
				add(fault(Subtitles, "the subtitles of stream %d go on for %s after the range", number, media.FormatTime(late)))
			}
		// MP4 has a packet for each pause too, and a conversion leaves out those that show no words.
		case want.Kind == media.Subtitle && (want.Codec != got.Codec || want.Codec == "mov_text"):
		case got.Packets == 0 && want.Packets > 0:
			add(fault(Track, "stream %d (%s) is empty", number, want.Kind))
		case want.Kind == media.Subtitle:
			if got.Packets < want.Packets {
				add(fault(Subtitles, "stream %d has %d of its %d subtitles", number, got.Packets, want.Packets))
			}
		case (gotEnd - wantEnd).Abs() > endSlack:
			add(fault(Audio, "the audio of stream %d ends %s from where it does in the source", number, media.FormatTime(gotEnd-wantEnd)).
				during(min(gotEnd, wantEnd), max(gotEnd, wantEnd)))
		}
		if got.Channels < want.Channels {
			add(fault(Audio, "the audio of stream %d has %d of its %d channels", number, got.Channels, want.Channels))
		}
		if !sameLanguage(want.Labels.Language, got.Labels.Language) {
			add(fault(Metadata, "the language of stream %d is %s, not %s", number, cmp.Or(got.Labels.Language, "und"), want.Labels.Language))
		}
	}
	return faults
}

// sameLanguage knows that fr, fra and fre are one. A track that had no language may be given any.
func sameLanguage(want, got string) bool {
	base := func(code string) string { return cmp.Or(recipe.BaseLanguage(code), code) }
	return want == "" || want == "und" || base(want) == base(got)
}
