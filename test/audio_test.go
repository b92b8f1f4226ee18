package test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"headroom/test/testenv"
)

// clicks gives, for each audio track, the milliseconds from the first frame to the first loud sample.
func clicks(t *testing.T, path string, tracks int) (times []float64) {
	t.Helper()
	dir, args := t.TempDir(), []string{"-v", "error", "-copyts", "-itsoffset", "1", "-i", path}
	for i := range tracks {
		args = append(args, "-map", fmt.Sprint("0:a:", i), "-af", "aresample=48000:async=1:min_hard_comp=0.002:first_pts=0",
			"-ac", "1", "-f", "f32le", filepath.Join(dir, strconv.Itoa(i)))
	}
	// The first frame's time comes from the same process, and so is on the same clock.
	listing := run(t, "ffmpeg", append(args, strings.Fields("-map 0:v -frames:v 1 -fps_mode passthrough -enc_time_base 1/1000 -f framecrc -")...)...)
	_, frame, _ := strings.Cut(listing, "\n0,")
	first, err := strconv.ParseFloat(strings.TrimSpace(strings.Split(frame, ",")[1]), 64)
	succeed(t, err)
	for i := range tracks {
		samples, at := read(t, filepath.Join(dir, strconv.Itoa(i))), 0
		for at < len(samples) && math.Abs(float64(math.Float32frombits(binary.LittleEndian.Uint32(samples[at:])))) < 0.3 {
			at += 4
		}
		times = append(times, float64(at)/4/48-first)
	}
	return times
}

func TestAudioStaysInSyncOverGenerations(t *testing.T) {
	t.Parallel()
	const click = "-f lavfi -i color=s=32x32:d=0.8 -f lavfi -i aevalsrc=0.8*sin(6000*t)*gte(t\\,0.4):s=48000:d=0.8 -map 0"
	for name, c := range map[string]struct{ source, encoders, generations string }{
		"copied":  {"in.mkv", "libopus aac libmp3lame ac3 eac3 flac", "mkv mp4 mkv"},
		"webm":    {"in.mp4", "libopus", "webm"},
		"encoded": {"in.mkv", "flac", "opus.mkv opus.mp4 vorbis.mkv mp3.mov aac.mkv"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args, encoders := click, strings.Fields(c.encoders)
			for i, encoder := range encoders {
				args += fmt.Sprintf(" -map 1 -c:a:%d %s", i, encoder)
			}
			path := generate(t, c.source, args+" -preset ultrafast")
			want := clicks(t, path, len(encoders))
			for generation := range strings.FieldsSeq(c.generations) {
				flags := fast["h264"]
				if audioCodec, _, encoded := strings.Cut(generation, "."); encoded {
					flags += " --audio-codec " + audioCodec
				} else if generation == "webm" {
					flags = fast["vp9"]
				}
				path, _ = encode(t, path, "out."+generation, flags)
				for i, at := range clicks(t, path, len(encoders)) {
					if math.Abs(at-want[i]) > 2 { // Matroska's times and MP4's edits are in milliseconds
						t.Fatalf("at %s, what began as %s has moved from %.1f to %.1f ms", generation, encoders[i], want[i], at)
					}
				}
			}
		})
	}
}

func TestTagsOfAnyLengthAndTextAreKept(t *testing.T) {
	t.Parallel()
	want := map[string]string{
		"title": "Harbour", "catalog": `17 = #1; [a] C:\`, "comment": strings.Repeat("long\n", 30_000) + "end", "track": "A1",
		"location": "+48.858370+002.294481/", "com.apple.quicktime.make": "Apple", "com.android.version": "14",
	}
	own := maps.Clone(want)
	for i := range 300 {
		own[fmt.Sprint("note", i)] = strings.Repeat("x", 8000)
	}
	xml := func(tags map[string]string) string {
		var text strings.Builder
		for _, name := range slices.Sorted(maps.Keys(tags)) {
			fmt.Fprintf(&text, "<Simple><Name>%s</Name><String>%s</String></Simple>", name, tags[name])
		}
		return write(t, "tags.xml", []byte("<Tags><Tag>"+text.String()+"</Tag></Tags>"))
	}
	source := filepath.Join(t.TempDir(), "in.mkv")
	mkvmerge(t, "-o", source, "--global-tags", xml(want), "--attach-file", generate(t, "cover.png", "-f lavfi -i color=s=8x8 -frames:v 1"),
		"--tags", "0:"+xml(own), generate(t, "plain.mkv", "-f lavfi -i color=s=32x32:d=0.2"))
	for _, name := range []string{"out.mkv", "out.mp4", "out.mov"} {
		output, _ := encode(t, source, name, fast["h264"])
		var got struct {
			Format  struct{ Tags map[string]string }
			Streams []struct{ Tags map[string]string }
		}
		succeed(t, json.Unmarshal([]byte(run(t, "ffprobe", "-v", "error", "-show_format", "-show_streams", "-of", "json", output)), &got))
		has := func(got, want map[string]string) {
			for tag, text := range want {
				if got[tag] != text && got[strings.ToUpper(tag)] != text {
					t.Fatalf("%s: %s is %.40q, not %.40q", name, tag, got[tag]+got[strings.ToUpper(tag)], text)
				}
			}
		}
		has(got.Format.Tags, want)
		if data := string(read(t, output)); name == "out.mkv" {
			has(got.Streams[0].Tags, own)
		} else if !strings.Contains(data, "\xa9nam") || !strings.Contains(data, "\xa9xyz") || name == "out.mp4" && len(got.Streams) != 2 {
			t.Errorf("%s lacks the boxes that players read the title, the place and the cover from", name)
		}
	}
}

func mkvmerge(t *testing.T, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("mkvmerge"); err != nil {
		testenv.Missing(t, "mkvmerge")
	}
	run(t, "mkvmerge", append([]string{"--quiet"}, args...)...)
}
