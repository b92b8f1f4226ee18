package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
)

// The ends of a cut are short, so time matters more than bits.
const endPreset = "ultrafast"

// endCRFs give about the same fidelity at that preset.
var endCRFs = map[string]float64{codec.H264.Name: 16, codec.HEVC.Name: 12}

// lowProfiles are those of H.264 below High, by ffmpeg's names. Any other profile follows from the pixel format.
var lowProfiles = map[string]string{"Constrained Baseline": "baseline", "Baseline": "baseline", "Extended": "baseline", "Main": "main"}

// addCut copies the frames from the range's first entry point up to the last that needs none beyond the range, and encodes the others.
func (p *Plan) addCut(index *media.Index, list func(*Plan) (Coded, error)) error {
	p.TimeBase = timeBase(p.output.clip)
	// A keyframe early, since some formats land late.
	if near := seeks(p.Source, index, index.FrameAt(p.Input[0])); len(near) > 1 {
		p.Copy.Seeks = near[1:]
	}
	coded, err := list(p)
	if err != nil {
		return err
	}
	why := p.findCopied(coded, index.Untimed)
	if !p.Splices() {
		p.Tasks = []Task{{Frames: p.Frames(), Rates: []codec.Rate{{}}}}
		return p.checkUnspliced(index, why)
	}
	if p.Job.Encoder.Codec == codec.H264.Name {
		p.Copy.Profile = lowProfiles[coded.Profile]
	}
	end := p.Copy.First + p.Copy.Frames
	if p.addEnd(index, coded, 0, p.Copy.First); p.Copy.Frames > 0 {
		p.Tasks = append(p.Tasks, Task{First: p.Copy.First, Frames: p.Copy.Frames, Rates: []codec.Rate{{}}})
	}
	p.addEnd(index, coded, end, p.Frames())
	key := index.KeyframeFor(index.FrameAt(p.Input[max(0, p.Copy.First-1)]))
	switch {
	case why != "":
		p.note(diag.SlowPath, "encoding all %d frames of the range, because %s", p.Frames(), why)
	case key >= 0 && index.Keyframes[key].PTS > p.Input[0]:
		p.note(diag.SlowPath, "encoding the first %s of the range, because the keyframes in that part depend on earlier frames",
			media.FormatTime(p.At(p.Copy.First)))
	}
	return nil
}

// findCopied sets the frames to copy, or says why there are none.
func (p *Plan) findCopied(coded Coded, untimed bool) (why string) {
	shown := p.Input[:p.Frames()]
	var inRange []int64
	for _, packet := range coded.Packets {
		if shown[0] <= packet.PTS && packet.PTS <= shown[len(shown)-1] {
			inRange = append(inRange, packet.PTS)
		}
	}
	if slices.Sort(inRange); untimed || !slices.Equal(inRange, shown) {
		return "its packets do not match the frames it shows"
	}
	why = "it holds no keyframe"
	for at, packet := range coded.Packets {
		first, found := slices.BinarySearch(shown, packet.PTS)
		if !found || !packet.Key {
			continue
		}
		// H.264 has no mark for the frames that are shown before a keyframe, and others may refer to them.
		next := coded.Packets[min(at+1, len(coded.Packets)-1)]
		if !coded.Entries[packet.PTS] || p.Source.Video.Codec == codec.H264.Name && next.PTS < packet.PTS {
			why = "its keyframes depend on earlier frames"
			continue
		}
		p.Copy.First, p.Copy.Frames = first, closedRun(coded.Packets[at:], shown[first:])
		return ""
	}
	return why
}

// closedRun is the most of the frames shown that the first packets hold, with no other frame among them.
// The first is a keyframe. Those shown before it serve no later frame, and are passed over.
func closedRun(packets []media.Packet, shown []int64) (frames int) {
	count, latest := 0, shown[0]
	for _, packet := range packets {
		if packet.PTS < shown[0] {
			continue
		} else if latest = max(latest, packet.PTS); latest > shown[len(shown)-1] {
			break
		}
		if count++; latest == shown[count-1] {
			frames = count
		}
	}
	return frames
}

// EndKey names an end of a cut by its ChunkKey. It is an MP4, whose parameter sets the join can read.
func EndKey(key string) string { return digest(key, "end") + ".mp4" }

// addEnd adds the tasks that encode the frames from first up to end: one, unless they last for minutes.
func (p *Plan) addEnd(index *media.Index, coded Coded, first, end int) {
	pieces := max(1, int((p.At(end)-p.At(first))/(2*farBack)))
	for frames := ceilDiv(end-first, pieces); first < end; first += frames {
		frame := index.FrameAt(p.Input[first])
		t := Task{First: first, Frames: min(frames, end-first), Seeks: seeks(p.Source, index, frame), Borrows: true}
		// No neighbour decodes the same frames to compare with, so only an entry point is trusted.
		if key := index.KeyframeFor(frame); key >= 0 && !coded.Entries[index.Keyframes[key].PTS] {
			t = p.FromFarBack(t)
		}
		t.Cost, t.Rates = t.Frames, []codec.Rate{{CRF: new(endCRFs[p.Job.Encoder.Codec])}}
		p.Tasks = append(p.Tasks, t)
	}
}

// checkUnspliced refuses a range that needs a frame encoded, in a codec that Headroom does not splice, and names one that does not.
func (p *Plan) checkUnspliced(index *media.Index, why string) error {
	const encode = "leave out `recipe.video.codec` copy"
	video := p.Source.Video
	clock := func(pts int64) time.Duration {
		return max(0, video.TimeBase.Duration(pts)-p.Source.Start).Truncate(time.Millisecond)
	}
	held := p.Input[0] < video.TimeBase.Ticks(p.Origin())
	switch key := index.KeyframeFor(index.FrameAt(p.Input[0])); {
	case p.Copy.Frames == p.Frames() && !held:
		return nil
	case key < 0 || why != "" && index.Keyframes[key].PTS == p.Input[0]:
		return fmt.Errorf("its %s video cannot be cut as it is, because %s; %s", video.Codec, cmp.Or(why, "it starts with no keyframe"), encode)
	case why != "" || p.Copy.First > 0 || held:
		starts := clock(index.Keyframes[key].PTS).String()
		if key+1 < len(index.Keyframes) {
			starts += " or " + clock(index.Keyframes[key+1].PTS).String()
		}
		return fmt.Errorf("a copy of %s can start only at a keyframe; pass `recipe.start` %s, or %s", video.Codec, starts, encode)
	}
	return fmt.Errorf("a copy of %s cannot end where its last frames need a later one; pass `recipe.end` %s, or %s",
		video.Codec, clock(p.Input[p.Copy.Frames]), encode)
}

// endSettings make frames that a decoder takes for more of the source's.
func (p *Plan) endSettings(c *codec.Codec) (codec.Settings, error) {
	const way = "; start and end the range at keyframes, or leave out `recipe.video.codec` copy"
	source := p.Source.Video
	s := codec.Settings{Preset: endPreset, Profile: p.Copy.Profile, Threads: p.Threads, Short: true, Interlaced: source.Interlaced(), HDR: source.HDR}
	if _, err := c.Profile(s.Profile); err != nil && s.Profile != "" {
		return s, err
	}
	switch format := media.PixelFormat(strings.Replace(string(source.PixelFormat), "yuvj", "yuv", 1)); {
	case !slices.Contains(c.PixelFormats, format):
		return s, fmt.Errorf("the ends of a cut cannot be encoded in its pixel format, %s"+way, source.PixelFormat)
	case c == codec.HEVC && s.Interlaced:
		return s, errors.New("the ends of a cut cannot be encoded as interlaced hevc" + way)
	}
	// Players take the profile and the delay of the whole stream from its first frames, so those use the tools that stand for them.
	s.Params = "aq-mode=1:aq-strength=1:open-gop=0:b-adapt=0:bframes=0"
	if source.Reordered && s.Profile != "baseline" {
		s.Params = strings.Replace(s.Params, "bframes=0", "bframes=3", 1)
	}
	if c == codec.H264 {
		s.Params += map[string]string{"main": ":cabac=1", "": ":8x8dct=1"}[s.Profile]
	}
	return s, nil
}
