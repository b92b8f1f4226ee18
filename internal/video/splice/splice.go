// Package splice puts frames that were encoded anew before and after those of an H.264 or HEVC stream, in one MP4 track.
//
// The new frames have other parameter sets than the stream's. They get IDs that the stream does not use, and all sets go into the
// one sample description, so a decoder has the right ones wherever it seeks to. Each part starts with a frame that resets the decoder.
package splice

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"headroom/internal/video/mp4"
)

// Part is a run of frames.
type Part struct {
	// Encoded has them, or is nil where they are the stream's own.
	Encoded *mp4.Movie
	Frames  int
}

// Cut is what to make of a stream.
type Cut struct {
	// Shows has the frame of the output that each of the stream's samples is, or -1.
	Shows []int
	// Parts are in the order shown.
	Parts []Part
	// Times has that of each frame, and then the end of the last, in ticks of Timescale from zero.
	Times     []int64
	Timescale int64
}

// Into changes the movie of the stream. It is for mp4.Edit.
func (c Cut) Into(m *mp4.Movie) error {
	own, errFrames := m.Frames()
	box, description, errDescription := describe(m)
	if err := errors.Join(errFrames, errDescription); err != nil {
		return err
	} else if description.head[len(description.head)-1]&3 != 3 {
		return errors.New("its NAL units have lengths of under 4 bytes, too few for new frames; leave out `recipe.video.codec` copy")
	}
	s := splicer{Cut: c, description: description, own: own[:min(len(own), len(c.Shows))], originals: map[int]mp4.Frame{}}
	if err := s.survey(); err != nil {
		return err
	}
	var all []mp4.Frame
	for _, part := range c.Parts {
		add := s.copied
		if part.Encoded != nil {
			add = s.encoded
		}
		samples, err := add(part, len(all))
		if err != nil {
			return err
		} else if len(samples) != part.Frames {
			return fmt.Errorf("a part has %d frames, not %d", len(samples), part.Frames)
		}
		all = append(all, samples...)
	}
	box.Data = s.bytes()
	m.SetFrames(all, c.Timescale, c.Times[len(all)])
	return nil
}

type splicer struct {
	Cut
	description
	own []mp4.Frame
	// originals are the stream's samples by the output's frame.
	originals map[int]mp4.Frame
	// taken has the IDs that are in use, and added those that each description of new frames was given.
	taken map[id]bool
	added map[string]ids
}

// survey finds the IDs of the stream's parameter sets. A broadcast has them among its frames.
func (s *splicer) survey() error {
	s.taken, s.added = map[id]bool{}, map[string]ids{}
	for _, u := range s.units {
		s.taken[s.idOf(u)] = true
	}
	for i, sample := range s.own {
		if s.Shows[i] < 0 {
			continue
		}
		s.originals[s.Shows[i]] = sample
		starts, err := s.split(sample, idBytes)
		if err != nil {
			return err
		}
		for _, u := range starts {
			s.taken[s.idOf(u)] = true
		}
	}
	return nil
}

// copied gives the stream's own samples of a part.
func (s *splicer) copied(part Part, first int) (samples []mp4.Frame, _ error) {
	for i, sample := range s.own {
		if frame := s.Shows[i]; first <= frame && frame < first+part.Frames {
			sample.Shown = s.Times[frame]
			samples = append(samples, sample)
		}
	}
	if len(samples) == 0 || !s.hevc {
		return samples, nil
	}
	units, err := s.split(samples[0], whole)
	for _, u := range units {
		breakLink(u)
	}
	samples[0] = samples[0].With(s.join(units))
	return samples, err
}

// encoded gives the new samples of a part, with their own IDs and the source's metadata.
func (s *splicer) encoded(part Part, first int) ([]mp4.Frame, error) {
	samples, errFrames := part.Encoded.Frames()
	_, theirs, errDescription := describe(part.Encoded)
	if err := errors.Join(errFrames, errDescription); err != nil || len(samples) != part.Frames {
		return samples, err
	}
	to, err := s.adopt(theirs)
	if err != nil {
		return nil, err
	}
	var shown []int64
	for _, sample := range samples {
		shown = append(shown, sample.Shown)
	}
	slices.Sort(shown)
	for i, sample := range samples {
		place, _ := slices.BinarySearch(shown, sample.Shown)
		units, err := theirs.split(sample, whole)
		if err != nil {
			return nil, err
		}
		// x265 puts the HDR10 metadata into its description, which is not kept.
		if sample.Key && !slices.ContainsFunc(units, s.isSEI) {
			units = slices.Concat(slices.DeleteFunc(slices.Clone(theirs.units), func(u []byte) bool { return !s.isSEI(u) }), units)
		}
		var original [][]byte
		if source, found := s.originals[first+place]; found {
			if original, err = s.split(source, whole); err != nil {
				return nil, err
			}
		}
		samples[i] = sample.With(s.join(s.dress(units, original, to)))
		samples[i].Shown = s.Times[first+place]
	}
	return samples, nil
}

// adopt adds the parameter sets of new frames to the stream's, once.
func (s *splicer) adopt(theirs description) (to ids, err error) {
	name := string(bytes.Join(theirs.units, nil))
	if to, found := s.added[name]; found {
		return to, nil
	}
	if to, err = s.freeIDs(s.taken); err != nil {
		return to, err
	}
	for _, u := range theirs.units {
		if s.idOf(u).kind != noSet {
			s.units = append(s.units, s.renumber(u, to))
		}
	}
	s.added[name] = to
	return to, nil
}

// dress gives a new frame's units its IDs, and adds what the frame that it replaces said of itself: its captions, HDR10+ and Dolby Vision.
func (s *splicer) dress(units, original [][]byte, to ids) [][]byte {
	var before, coded, after [][]byte
	for _, u := range units {
		if s.isSlice(u) {
			coded = append(coded, s.renumber(u, to))
		} else if s.isSEI(u) { // x264's banner would pass for that of the whole stream
			before = append(before, s.messages(u, func(kind int) bool { return kind != registeredData && kind != unregisteredData })...)
		}
	}
	for _, u := range original {
		if s.isSEI(u) {
			before = append(before, s.messages(u, func(kind int) bool { return slices.Contains(aboutTheFrame, kind) })...)
		} else if s.hevc && s.kind(u) == dolbyRPU {
			after = append(after, u)
		}
	}
	return slices.Concat(before, coded, after)
}
