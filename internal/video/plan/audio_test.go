package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
	"headroom/test/testenv"
)

func planAudio(container string, asked recipe.Audio, tracks ...media.Track) (*Plan, error) {
	with, j := source, job("vp9", recipe.Recipe{Audio: asked})
	for i, t := range tracks {
		t.Stream, t.Kind, t.Packets = i+1, media.Audio, 9
		with.Tracks = append(with.Tracks, t)
	}
	j.Container = container
	return Make(j, with, steady(10, every(5)), Shape{Workers: 1, Threads: 1})
}

func TestAnyLayoutIsKeptLostOrRefusedAndNeverClips(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		names := strings.Fields("FL FR FC LFE BL BR FLC FRC BC SL SR TC TFL TBR DL DR LFE2 USR63")
		speakers := rapid.SliceOfN(rapid.SampledFrom(names), 1, 10).Draw(t, "speakers")
		track := media.Track{Codec: rapid.SampledFrom([]string{"pcm_s16le", "pcm_f32le", "pcm_bluray", "flac", "dts"}).Draw(t, "codec"), Channels: len(speakers)}
		track.Layout = rapid.SampledFrom([]string{"", "ambisonic 1", fmt.Sprintf("%d channels (%s)", len(speakers), strings.Join(speakers, "+"))}).Draw(t, "layout")
		container := rapid.SampledFrom(recipe.Containers).Draw(t, "container")
		asked := recipe.Audio{Codec: rapid.SampledFrom(append(slices.Sorted(maps.Keys(recipe.AudioEncoders)), "", "", "")).Draw(t, "asked")}
		if asked.Channels = rapid.SampledFrom([]int{0, 0, 0, 1, 2, 6, 4, 7}).Draw(t, "channels"); container.Streams() && asked.Channels%3 == 1 {
			asked.Channels = 1
		}
		p, err := planAudio(container.Name, asked, track)
		if err != nil {
			return
		}
		last := p.Tracks[len(p.Tracks)-1]
		from := last.Input()
		to := p.Layout(last, from)
		if !last.EncodesAudio() || len(to) == 0 {
			if asked.Channels > 0 && asked.Channels != track.Channels {
				t.Fatal("the channels are left as they are")
			}
			return
		}
		lost := slices.ContainsFunc(p.Losses, func(l loss.Loss) bool { return l.Kind == loss.Channels })
		own := 0
		for _, row := range from.Gains(to) {
			sum := 0.0
			for _, gain := range row {
				if sum += gain; gain == 1 {
					own++
				}
			}
			if sum > 1+1e-9 {
				t.Fatalf("%s to %s clips: %v", from, to, row)
			}
		}
		if asked.Channels == 0 && own < track.Channels && !lost || asked.Channels > 0 && len(to) != asked.Channels {
			t.Fatalf("%s becomes %s, with the losses %v", from, to, p.Losses)
		}
	})
}

func TestImpossibleAudioIsRefused(t *testing.T) {
	stereo, mono := media.Track{Codec: "flac", Channels: 2, SampleRate: 48000}, media.Track{Codec: "flac", Channels: 1, SampleRate: 48000}
	for want, c := range map[string]struct {
		asked  recipe.Audio
		tracks []media.Track
	}{
		"at most 320k":               {recipe.Audio{Codec: "mp3", Bitrate: 400_000}, []media.Track{stereo}},
		"at most 256k as 1-channel":  {recipe.Audio{Codec: "opus", Bitrate: 320_000}, []media.Track{mono}},
		"one of 1, 2,":               {recipe.Audio{Codec: "mp3", Channels: 6}, []media.Track{stereo}},
		"are not each for a speaker": {recipe.Audio{Codec: "aac"}, []media.Track{{Codec: "pcm_s24le", Channels: 16}}},
		"on the wrong speakers":      {recipe.Audio{Codec: "copy"}, []media.Track{{Codec: "pcm_s16le", Channels: 4, Layout: "quad"}}},
	} {
		if _, err := planAudio("mkv", c.asked, c.tracks...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	p, err := planAudio("mkv", recipe.Audio{Codec: "opus", Bitrate: 320_000}, stereo, mono)
	if err != nil || p.AudioBitrate(p.Tracks[0], 2) != 320_000 || p.AudioBitrate(p.Tracks[1], 1) != 256_000 || len(p.Notes) != 1 {
		t.Errorf("a bitrate that suits one track is not lowered for the other: %v", err)
	}
}

func TestChannelsThatWereAskedForAreNoLoss(t *testing.T) {
	for _, c := range [][2]int{{1, 2}, {1, 6}, {2, 6}, {6, 2}, {2, 1}} {
		if p, err := planAudio("mkv", recipe.Audio{Channels: c[1]}, media.Track{Codec: "aac", Channels: c[0]}); err != nil {
			t.Error(err)
		} else if len(p.Losses) > 0 {
			t.Errorf("%d channels to %d: %v", c[0], c[1], p.Losses)
		}
	}
}

func TestThumbnailsOfChaptersAreNoCover(t *testing.T) {
	with, j := source, job("h264", recipe.Recipe{})
	with.Tracks = []media.Track{{Stream: 1, Kind: media.CoverArt, Codec: "mjpeg", Labels: media.Labels{Dispositions: []string{"timed_thumbnails"}}}}
	j.Container = "mp4"
	if p, err := Make(j, with, steady(10, every(5)), Shape{Workers: 1, Threads: 1}); err != nil || len(p.Tracks) > 0 || len(p.Losses) != 1 {
		t.Errorf("they are not left out as a loss: %v", err)
	}
}

func TestTitlesFollowAConversion(t *testing.T) {
	for title, want := range map[string]string{
		"Surround 5.1":                      "Stereo",
		"English DTS-HD MA 5.1":             "English AAC Stereo",
		"Deutsch (DTS 5.1 @ 1509 kbps)":     "Deutsch (AAC Stereo)",
		"DTS / 5.1 / 48 kHz / 24-bit / EN":  "AAC / Stereo / EN",
		"DD5.1 Original":                    "AAC Stereo Original",
		"Commentary on the 2.0  cut -":      "Commentary on the 2.0  cut -",
		"The making of the Dolby Atmos mix": "The making of the Dolby Atmos mix",
		"8-bit soundtrack":                  "8-bit soundtrack",
		"On 5.1 and DTS (DTS 5.1)":          "On 5.1 and DTS (AAC Stereo)",
		"Commentary: why surround sound?":   "Commentary: why surround sound?",
		"Magnum Opus":                       "Magnum Opus",
	} {
		track := media.Track{Codec: "dts", Channels: 6, Layout: "5.1(side)", Labels: media.Labels{Title: title}}
		if p, err := planAudio("mkv", recipe.Audio{Channels: 2}, track); err != nil {
			t.Error(err)
		} else if got := p.Tracks[0].Labels.Title; got != want {
			t.Errorf("%q becomes %q, want %q", title, got, want)
		}
	}
}

func TestOnlyChannelsOfOneMixAreMerged(t *testing.T) {
	for _, c := range []struct {
		a, b       media.Labels
		renditions int
	}{
		{media.Labels{Title: "Mix L"}, media.Labels{Title: "Mix R"}, 1},
		{media.Labels{Title: "Track 1"}, media.Labels{Title: "Track 2"}, 1},
		{media.Labels{Title: "A1"}, media.Labels{Title: "A2"}, 1},
		{media.Labels{Title: "Mix 1977"}, media.Labels{Title: "Mix 1997"}, 2},
		{media.Labels{Title: "1977"}, media.Labels{Title: "1997"}, 2},
		{media.Labels{Title: "Take 1"}, media.Labels{Title: "Take 2"}, 2},
		{media.Labels{}, media.Labels{Title: "Regisseur"}, 2},
		{media.Labels{Title: "Commentary 1"}, media.Labels{Title: "Commentary 2"}, 2},
		{media.Labels{Dispositions: []string{"visual_impaired"}}, media.Labels{Dispositions: []string{"default"}}, 2},
		{media.Labels{}, media.Labels{Tags: map[string]string{"handler_name": "Audio Description"}}, 2},
	} {
		p, err := planAudio("m3u8", recipe.Audio{}, media.Track{Channels: 1, Labels: c.a}, media.Track{Channels: 1, Labels: c.b})
		if err != nil || len(p.Tracks) != c.renditions {
			t.Errorf("%v and %v do not make %d renditions: %v", c.a, c.b, c.renditions, err)
		}
	}
}
