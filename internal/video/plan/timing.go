package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"headroom/internal/text/diag"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Timing is what a recipe's edits of time come to for one source, in the order that they are made.
// The zero one keeps every frame at its time.
type Timing struct {
	Trim *Trim `json:"trim,omitempty"`
	// Film matches the fields of telecined film, and drops the frame in five that repeats another.
	Film bool `json:"film,omitempty"`
	// Soft says that only flags repeat the Film's fields, so the decoder gives whole frames, and none need matching.
	Soft bool `json:"soft,omitempty"`
	// Fields makes a frame of each field.
	Fields bool `json:"fields,omitempty"`
	// Steady is the rate that the frames were made at, where their times are rounded or waver. Halving a rate
	// falls on a tie at every other frame, which that rounding would decide one way and then the other.
	Steady media.Rational `json:"steady,omitzero"`
	// Rate is the constant one that frames are dropped or repeated for.
	Rate media.Rational `json:"rate,omitzero"`
}

// Retimes reports whether frames are added or dropped within the range.
func (t Timing) Retimes() bool { return t.Film || t.Fields || t.Rate.Known() }

// Trim is the range that is kept, on the source's clock. It starts and ends with a frame, unless that one is held for long.
type Trim struct {
	From time.Duration `json:"from_ns"`
	// To is where the other tracks are cut, or Open.
	To time.Duration `json:"to_ns"`
	// Stops says that the video goes on after it.
	Stops bool `json:"stops,omitempty"`
}

// Open is the To of a range that runs to the end of every track.
const Open = time.Duration(math.MaxInt64)

// longHold is how long a frame has to stay up across the start or the end of a range to be cut through.
const longHold = 250 * time.Millisecond

// Kept gives the source's frames [first, end) that lie in the recipe's range, and where that starts and ends.
func (j Job) Kept(source media.Source, index *media.Index) (first, end int, _ *Trim, _ error) {
	frames, base := index.Frames, source.Video.TimeBase
	if !j.Recipe.Trims() || len(frames) == 0 {
		return 0, len(frames), nil, nil
	}
	from, to := j.Recipe.Range()
	zero, stop := base.Ticks(source.Start), frames[len(frames)-1].PTS+index.LastHold()
	start, finish := zero+base.Ticks(from), int64(math.MaxInt64)
	if to != 0 {
		finish = max(start+1, zero+base.Ticks(to))
	}
	first, end = index.FrameAt(start), index.FrameAt(finish)
	if start >= stop {
		return 0, 0, nil, diag.Errorf(diag.InvalidRecipe, "`recipe.start` %s is past the end of its video, at %s; give an earlier time",
			media.FormatTime(from), media.FormatTime(base.Duration(stop-zero)))
	} else if end == 0 {
		return 0, 0, nil, diag.Errorf(diag.InvalidRecipe, "the range ends at %s, and its video starts at %s; give a later `recipe.end`",
			media.FormatTime(to), media.FormatTime(base.Duration(frames[0].PTS-zero)))
	}
	trim := &Trim{From: base.Duration(start), To: Open, Stops: end < len(frames)}
	switch {
	case first == end || first > 0 && base.Duration(frames[first].PTS-start) > longHold:
		first-- // it is on the screen as the range starts
	case first > 0:
		trim.From = base.Duration(frames[first].PTS)
	}
	if to != 0 {
		trim.To = base.Duration(finish)
	}
	if end < len(frames) && base.Duration(frames[end].PTS-finish) <= longHold {
		trim.To = base.Duration(frames[end].PTS)
	}
	return first, end, trim, nil
}

// addTiming lists the source's frames that are kept, and decides what becomes of them.
func (p *Plan) addTiming(index *media.Index) error {
	first, end, trim, err := p.Job.Kept(p.Source, index)
	if err != nil {
		return err
	}
	p.Input = make(Times, 0, end-first+1)
	for _, frame := range index.Frames[first:end] {
		p.Input = append(p.Input, frame.PTS)
	}
	stop := index.Frames[len(index.Frames)-1].PTS + index.LastHold()
	if p.Timing.Trim = trim; trim != nil && trim.To != Open {
		stop, p.Source = min(stop, p.Source.Video.TimeBase.Ticks(trim.To)), p.Source.Until(trim.To)
	}
	p.Input = append(p.Input, stop)
	for _, decide := range []func() error{p.detelecine, p.separateFields, p.changeRate, p.layTimeline} {
		if err := cmp.Or(p.layTimeline(), decide()); err != nil {
			return err
		}
	}
	return nil
}

var ntscVideo, ntscFilm = media.Rational{Num: 30000, Den: 1001}, media.Rational{Num: 24000, Den: 1001}

// detelecine tells by their rate how the frames hold the film. Where flags repeat its fields, the decoder gives
// the film's own frames, and only their times are uneven. Those can lie on both sides of a tie between two ticks of the film's
// rate, which would lose every other frame, so they are pulled up from the video's rate too. A disc can change between the two ways.
func (p *Plan) detelecine() error {
	if !p.Job.Recipe.Video.Detelecine {
		return nil
	}
	_, peak := p.FrameRates()
	switch whole, steady := p.fps() > 23.5 && p.fps() < 24.5 && peak.Float() < 26, p.steadyAt(peak.Float()); {
	case steady && peak == ntscFilm:
		p.Timing.Steady, p.Timing.Rate = peak, ntscFilm
	case whole && !steady:
		p.Timing.Film, p.Timing.Soft = true, true
	case p.fps() < 23.5 || p.fps() > 30.5 || peak.Float() < 26 || steady && peak.Float() < 29.9:
		p.note(diag.SettingAdjusted, "`recipe.video.detelecine` does nothing: telecined film has 29.97 frames a second, and this has %.4g", p.fps())
	case p.Source.Video.PixelFormat.Depth() > 8:
		return errors.New("ffmpeg matches fields in 8 bits only, and its video has more; leave out `recipe.video.detelecine`")
	default:
		p.Timing.Film = true
	}
	return nil
}

// askedRate is the one that the recipe sets, if it sets one.
func (p *Plan) askedRate() media.Rational {
	if p.Job.Recipe.Video.FPS == recipe.SourceRate {
		return p.usualRate()
	}
	_, rate, _ := recipe.SplitAtRate(p.Job.Recipe.Video.Filter)
	return cmp.Or(rate, p.Job.Recipe.Video.FPS.Rational())
}

// separateFields also serves a rate over the source's own, for which fields are better than repeated frames.
func (p *Plan) separateFields() error {
	v, source := p.Job.Recipe.Video, p.Source.Video
	interlaced := source.Interlaced() && source.Flagged != media.FewFrames && !v.Detelecine && !recipe.Deinterlaces(v.Filter)
	if v.FieldRate && !interlaced {
		p.note(diag.SettingAdjusted, "`recipe.video.fieldRate` does nothing: the video is not flagged as interlaced; `recipe.video.filter` bwdif does not ask")
	}
	before, _, after := recipe.SplitAtRate(v.Filter)
	if recipe.SendsFields(after) {
		return errors.New("`recipe.video.filter` makes a frame of each field after its fps filter; deinterlace first")
	}
	p.Timing.Fields = recipe.SendsFields(before) || interlaced && (v.FieldRate || v.FPS != recipe.SourceRate && p.askedRate().Float() > 1.1*p.fps())
	return nil
}

func (p *Plan) changeRate() error {
	v, rate := p.Job.Recipe.Video, p.askedRate()
	if !rate.Known() && v.MaxFPS == "" {
		return nil
	}
	average, peak := p.FrameRates()
	if most := v.MaxFPS.Rational(); most.Known() && cmp.Or(rate, peak).Float() > most.Float()*1.0001 {
		// 59.94 halves to 29.97, where 30 would break step every 17 seconds.
		if rate = most; most.Den == 1 && most.Num%6 == 0 && average == peak && peak.Den == 1001 {
			rate = media.Rational{Num: 1000 * most.Num, Den: 1001}
		}
	}
	if !rate.Known() {
		return nil
	}
	own := v.FPS == "" && v.MaxFPS == "" // a filter picks the frames that it does in ffmpeg
	switch steady := average == peak && p.steadyAt(peak.Float()); {
	case own || p.Timing.Steady.Known():
	case steady && !p.Output().exactAt(peak):
		p.Timing.Steady = peak
	case !steady && math.Abs(average.Float()/rate.Float()-1) < 0.02: // frames that waver about a tie would be dropped and repeated in turn
		p.Timing.Steady = rate
	}
	p.Timing.Rate = rate
	return nil
}

// timed is a recipe's video with the deinterlacer that the timing needs. Interlaced frames cannot be dropped or repeated.
func (p *Plan) timed(v recipe.Video) recipe.Video {
	source := p.Source.Video
	v.FieldRate = p.Timing.Fields && !recipe.Deinterlaces(v.Filter)
	v.Deinterlace = !p.Timing.Film && (v.Deinterlace || v.FieldRate || (p.Timing.Retimes() || p.Job.Recipe.Video.FieldRate) && leavesFields(v.Filter, source))
	return v
}

// StatedRate is the output's frames a second, as far as the source's header tells.
func (p *Plan) StatedRate() media.Rational {
	switch stated := p.Source.Video.FrameRate; {
	case p.Timing.Rate.Known():
		return p.Timing.Rate
	case p.Timing.Film:
		return ntscFilm
	case p.Timing.Fields && stated.Known():
		return stated.Times(2)
	default:
		return stated
	}
}

func tooManyFrames(frames int64) error {
	if frames <= media.MaxFrames {
		return nil
	}
	return fmt.Errorf("it would have %d frames, and the limit is %d; lower `recipe.video.fps`", frames, media.MaxFrames)
}
