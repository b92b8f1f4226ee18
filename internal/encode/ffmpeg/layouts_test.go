package ffmpeg

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"headroom/internal/video/codec"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// In the test's tracks the channels take turns to hum, each for so many samples, low enough for an LFE.
const turn = 2400

// studio runs the real commands of a job, with all its tracks in one process.
type studio struct {
	*testing.T
	tool Tool
	// speakers are those of each layout, as ffmpeg lists them.
	speakers map[string][]string
}

func (s studio) do(c Command) string {
	s.Helper()
	var out strings.Builder
	if err := c.Run(s.Context(), Anywhere, &out); err != nil {
		s.Fatalf("%v\n%q", err, c.Args)
	}
	return out.String()
}

// source has a track of each layout. The container may forget it.
func (s studio) source(name, codec string, layouts []string) (string, *Probed) {
	path, args := filepath.Join(s.TempDir(), name), strings.Fields("-f lavfi -i color=s=32x32:d=0.2")
	maps := []string{"-map", "0"}
	for i, layout := range layouts {
		var waves []string
		for channel := range s.speakers[layout] {
			waves = append(waves, fmt.Sprintf("0.5*sin(2*PI*80*t)*between(n,%d,%d)", (channel+1)*turn, (channel+2)*turn))
		}
		graph := fmt.Sprintf("aevalsrc='%s':c=%s:s=48000:d=%g", strings.Join(waves, "|"), layout, float64((len(waves)+2)*turn)/48000)
		args, maps = append(args, "-f", "lavfi", "-i", graph), append(maps, "-map", strconv.Itoa(i+1))
	}
	s.do(s.tool.ffmpeg(quiet, args, maps, []string{"-c:v", "mpeg4", "-c:a", codec, "-sample_fmt", "s16", path}))
	return path, s.probe(path)
}

func (s studio) probe(path string) *Probed {
	probed, err := s.tool.Probe(s.Context(), path)
	if err != nil {
		s.Fatal(err)
	}
	return probed
}

// transcode leaves out the tracks that are refused, which only one of over eight channels may be.
func (s studio) transcode(path string, probed *Probed, audioCodec, extension string) (*plan.Plan, string) {
	container, _ := recipe.FindContainer(extension)
	video, _ := codec.Find(container.Video[0])
	job := plan.Job{Container: extension, Encoder: plan.Encoder{Codec: video.Name}}
	makePlan := func(tracks ...string) (*plan.Plan, error) {
		job.Recipe.Audio = recipe.Audio{Codec: audioCodec, Tracks: recipe.Selection(strings.Join(tracks, ","))}
		return plan.Make(job, probed.Source, probed.Index, plan.Shape{Workers: 1, Threads: 1})
	}
	var taken []string
	for _, t := range probed.Source.Tracks {
		if _, err := makePlan(strconv.Itoa(t.Stream)); err == nil {
			taken = append(taken, strconv.Itoa(t.Stream))
		} else if t.Channels <= 8 {
			s.Errorf("%s is refused: %v", t.Layout, err)
		}
	}
	p, err := makePlan(taken...)
	if err != nil {
		s.Fatal(err)
	}
	build, _ := s.tool.Try(s.Context(), video, "")
	j, dir := Job{Tool: s.tool, Build: build, Codec: video, Plan: p, Source: path}, s.TempDir()
	all := j.Chunk(p.Tasks[0], p.Tasks[0].Rates, 0, filepath.Join(dir, "chunk.nut"), filepath.Join(dir, "sums"))
	s.do(all)
	all.Args = nil
	for _, t := range p.Tracks {
		if t.EncodesAudio() {
			args := j.Track(t, filepath.Join(dir, p.TrackKey(t))).Args
			all.Args = append(all.Args, args[min(len(all.Args), len(j.audioInput())):]...)
		}
	}
	if len(all.Args) > 0 {
		s.do(all)
	}
	if err := os.WriteFile(filepath.Join(dir, "list"), j.ChunkList([]string{"chunk.nut"}), 0o600); err != nil {
		s.Fatal(err)
	}
	output := filepath.Join(dir, "out."+extension)
	s.do(j.Join(container, dir, "list", output))
	return p, output
}

// level is how loud a channel is in the middle of a source channel's turn, where 1 is as in the source.
func level(samples []byte, channels, channel, whose, late int) float64 {
	sum, from := 0.0, late+(whose+1)*turn+turn/4
	for i := from; i < from+turn/2; i++ {
		sum += math.Pow(float64(math.Float32frombits(binary.LittleEndian.Uint32(samples[4*(i*channels+channel):]))), 2)
	}
	return math.Sqrt(sum/(turn/2)) / (0.5 / math.Sqrt2)
}

func (s studio) speakersOf(t media.Track) []string {
	if _, list, spelled := strings.Cut(t.Layout, " channels ("); spelled {
		return strings.Split(strings.TrimSuffix(list, ")"), "+")
	}
	usual := map[int]string{1: "mono", 2: "stereo", 3: "3.0", 4: "4.0", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}[t.Channels]
	if names := s.speakers[cmp.Or(strings.TrimPrefix(strings.Replace(t.Layout, "downmix", "stereo", 1), "unknown"), usual)]; names != nil {
		return names
	}
	return strings.Fields(strings.Repeat("? ", t.Channels))
}

func (s studio) judge(p *plan.Plan, output string) {
	made, args := s.probe(output), slices.Concat(quiet, []string{"-i", output})
	for i := range p.Tracks {
		args = append(args, "-map", fmt.Sprint("0:a:", i), "-af", "aresample=async=1:min_hard_comp=0.002:first_pts=0", "-f", "f32le", fmt.Sprint(output, i))
	}
	s.do(s.tool.ffmpeg(args))
	late := int((made.Source.Video.TimeBase.Duration(made.Index.Frames[0].PTS) - made.Source.Start).Seconds() * 48000)
	surround := strings.NewReplacer("SL", "BL", "SR", "BR", "BIL", "FL", "BIR", "FR").Replace
	for i, t := range p.Tracks {
		samples, _ := os.ReadFile(fmt.Sprint(output, i))
		got := made.Source.Tracks[i]
		from, to := s.speakersOf(t.Track), s.speakersOf(got)
		lost := slices.ContainsFunc(p.Losses, func(l loss.Loss) bool { return l.Kind == loss.Channels && l.Stream == t.Stream })
		for c, speaker := range from {
			var heard []string
			loudest := 0.0
			for out := range to {
				if l := level(samples, len(to), out, c, late); l > 0.05 {
					heard, loudest = append(heard, to[out]), max(loudest, l)
				}
			}
			right := len(heard) == 1 && math.Abs(loudest-1) < 0.25 &&
				(heard[0] == speaker || surround(heard[0]) == surround(speaker) && !slices.Contains(from, heard[0]))
			if lost { // it may be mixed, but never across the room, and only the LFE may go
				across := map[byte]string{'L': "R", 'R': "L"}[speaker[len(speaker)-1]]
				right = (len(heard) > 0 || strings.HasPrefix(speaker, "LFE")) && loudest < 1.25 &&
					(got.Channels > 8 || !slices.ContainsFunc(heard, func(h string) bool { return h[len(h)-1:] == across }))
			}
			if !right {
				s.Errorf("%d channels, %s, became %s: %s is heard from %v at %.2f; loss: %t", t.Channels, t.Layout, got.Layout, speaker, heard, loudest, lost)
			}
		}
	}
}

func TestEveryLayoutKeepsItsSpeakersOrIsALoss(t *testing.T) {
	tool, err := Find("ffmpeg")
	if err != nil {
		t.Fatal(err)
	}
	s := studio{t, tool, map[string][]string{}}
	var all, narrow []string
	_, listing, _ := strings.Cut(s.do(tool.ffmpeg([]string{"-v", "error", "-layouts"})), "DECOMPOSITION\n")
	for line := range strings.Lines(strings.TrimSpace(listing)) {
		name, speakers := strings.Fields(line)[0], strings.Split(strings.Fields(line)[1], "+")
		if all, s.speakers[name] = append(all, name), speakers; len(speakers) <= 8 {
			narrow = append(narrow, name)
		}
		if own := media.NamedLayout(name); name != "downmix" && name != "binaural" && len(own) != len(speakers) {
			t.Errorf("%s is %v, not %v", name, speakers, own)
		}
	}
	for _, c := range []struct {
		source, codec string
		layouts       []string
		outputs       string
	}{
		{"stated.mov", "pcm_s16le", all, ".mkv aac.mp4 opus.webm vorbis.mkv mp3.mp4 ac3.mov eac3.mkv flac.mp4 alac.mov pcm_s24le.mkv pcm_s24le.mov"},
		{"unstated.mkv", "pcm_s16le", strings.Fields("3.0 4.0 5.0 5.1 6.1 7.1 hexadecagonal"), "aac.mkv opus.mp4 flac.mkv pcm_s24le.mkv"},
		{"flac.mkv", "flac", narrow, ".mp4 .mkv"},
	} {
		path, probed := s.source(c.source, c.codec, c.layouts)
		for output := range strings.FieldsSeq(c.outputs) {
			t.Run(c.source+" to "+output, func(t *testing.T) {
				t.Parallel()
				s := studio{t, tool, s.speakers}
				audioCodec, extension, _ := strings.Cut(output, ".")
				s.judge(s.transcode(path, probed, audioCodec, extension))
			})
		}
	}
}
