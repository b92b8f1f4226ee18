package test

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"headroom/internal/encode/job"
	"headroom/internal/video/recipe"
	"headroom/test/testenv"
)

// Each of these clips has 72 frames, 25 a second, and a keyframe at every 24th.
const (
	closedH264 = "-c:v libx264 -preset veryfast -x264-params keyint=24:scenecut=0:b-adapt=0:bframes=3"
	openHEVC   = "-c:v libx265 -preset ultrafast -x265-params log-level=error:keyint=24:scenecut=0:b-adapt=0:bframes=4"
	hdr10      = ":master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=900,300 " +
		"-pix_fmt yuv420p10le -color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc"
)

func codedClip(t *testing.T, name, options string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	run(t, "ffmpeg", append(strings.Fields("-v error -f lavfi -i testsrc2=s=128x72:r=25:d=2.88 "+options), path)...)
	return path
}

// lumaFrames decodes a video, from a time if one is given, and fails on any complaint.
func lumaFrames(t *testing.T, path string, seek ...string) []string {
	t.Helper()
	raw := run(t, "ffmpeg", slices.Concat([]string{"-v", "error", "-xerror", "-err_detect", "explode"}, seek,
		[]string{"-i", path, "-an", "-vf", "format=gray", "-fps_mode", "passthrough", "-enc_time_base", "1/1000", "-f", "rawvideo", "-"})...)
	var frames []string
	for frame := range slices.Chunk([]byte(raw), 128*72) {
		frames = append(frames, string(frame))
	}
	return frames
}

// likeness has an = for each frame that is the source's own, an e for one over 38 dB, and an X for any other, with the length of each run.
func likeness(source, output []string) string {
	var marks strings.Builder
	for i, frame := range output[:min(len(source), len(output))] {
		var squares float64
		for at := range len(frame) {
			squares += math.Pow(float64(frame[at])-float64(source[i][at]), 2)
		}
		switch {
		case squares == 0:
			marks.WriteByte('=')
		case 10*math.Log10(255*255*float64(len(frame))/squares) > 38:
			marks.WriteByte('e')
		default:
			marks.WriteByte('X')
		}
	}
	return regexp.MustCompile(`=+|e+|X+`).ReplaceAllStringFunc(marks.String(), func(marks string) string { return marks[:1] + strconv.Itoa(len(marks)) })
}

func TestCopyCutsExactly(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, options, container string
		first, end               int
		want, note               string
	}{
		{"b-frames.mp4", closedH264 + " -profile:v main -vf setsar=4/3", "mp4", 10, 63, "e14=37e2", ""},
		{"on-keyframes.mp4", closedH264, "mkv", 24, 48, "=24", ""},
		{"one-frame-before.ts", closedH264 + ":bframes=0 -profile:v baseline", "mkv", 23, 50, "e1=26", ""},
		{"interlaced.ts", closedH264 + " -vf setfield=tff -flags +ildct+ilme", "mp4", 20, 55, "e4=29e2", ""},
		{"one-gop.mkv", closedH264 + " -pix_fmt yuv422p10le", "mov", 27, 40, "e13", "it holds no keyframe"},
		{"recovery-points.mkv", closedH264 + ":open-gop=1", "mp4", 10, 60, "e50", "its keyframes depend on earlier frames"},
		{"hdr.mkv", openHEVC + hdr10, "mp4", 10, 62, "e14=35e3", ""},
		{"at-a-cra.ts", openHEVC, "mkv", 24, 47, "=21e2", ""},
		{"uneven.mkv", closedH264 + ` -vf settb=1/1000,setpts=40*N+mod(N\,3)*9 -fps_mode passthrough -enc_time_base 1/1000`, "mp4", 9, 63, "e15=37e2", ""},
		{"intra.mov", "-c:v prores_ks", "mov", 7, 11, "=4", ""},
		{"vp9.webm", "-c:v libvpx-vp9 -cpu-used 8 -deadline realtime -g 24", "webm", 24, 37, "=13", ""},
		{"open-mpeg2.ts", "-c:v mpeg2video -g 24 -bf 2 -sc_threshold 1000000000", "mkv", 24, 49, "=25", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			source := codedClip(t, c.name, c.options)
			output, r := encode(t, source, "cut."+c.container, fmt.Sprintf("--codec copy --start %dms --end %dms", 40*c.first, 40*c.end))
			played := lumaFrames(t, output)
			if got := likeness(lumaFrames(t, source)[c.first:], played); got != c.want || len(played) != c.end-c.first {
				t.Fatalf("its %d frames are %s, want %s", len(played), got, c.want)
			}
			if notes := strings.Join(r.Outputs[0].Notes, "\n"); !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("its notes are %q, want %q", notes, c.note)
			}
			const format = "stream=profile,pix_fmt,sample_aspect_ratio,color_transfer,color_primaries,color_space:frame=interlaced_frame,top_field_first" +
				":frame_side_data=max_content,max_luminance"
			described := func(path string) []string {
				return slices.Compact(slices.Sorted(slices.Values(probe(t, path, format))))
			}
			if got, want := described(output), described(source); !slices.Equal(got, want) {
				t.Errorf("it is %q, and the source %q", got, want)
			}
			// A player that seeks has not seen the parameter sets of the part before.
			for _, frame := range []int{len(played) / 2, len(played) - 1} {
				if sought := lumaFrames(t, output, "-ss", fmt.Sprintf("%dms", 40*frame)); !slices.Equal(sought, played[frame:]) {
					t.Errorf("a seek to frame %d gives %s", frame, likeness(played[frame:], sought))
				}
			}
		})
	}
}

// The second cut's new frames must not take the IDs of the first's.
func TestCopyCutsACut(t *testing.T) {
	t.Parallel()
	source := codedClip(t, "a.mp4", openHEVC)
	once, _ := encode(t, source, "once.mp4", "--codec copy --start 0.4 --end 2.48")
	twice, _ := encode(t, once, "twice.mp4", "--codec copy --start 0.2 --verify full")
	if got := likeness(lumaFrames(t, once)[5:], lumaFrames(t, twice)); got != "e9=38" {
		t.Errorf("its frames are %s", got)
	}
}

func TestCopyKeepsWhatAPhoneRecords(t *testing.T) {
	t.Parallel()
	source := testenv.Shared(t, "media/edit_list_hlg_rotated_iphone.mp4")
	output, r := encode(t, source, "copy.mp4", "--codec copy")
	listed := func(path, entries string) string {
		return run(t, "ffprobe", "-v", "error", "-select_streams", "v", "-show_data_hash", "crc32", "-show_entries", entries, "-of", "csv", path)
	}
	for _, entries := range []string{"packet=pts_time,flags,data_hash", "stream=codec_tag_string,color_transfer:stream_side_data=rotation,dv_profile"} {
		if got, want := listed(output, entries), listed(source, entries); got != want {
			t.Errorf("it has\n%s\nand the source\n%s", got, want)
		}
	}
	if notes := r.Outputs[0].Notes; len(notes) > 0 {
		t.Errorf("it notes %q", notes)
	}
}

// The first two frames of this one are shown before its first keyframe, where ffmpeg starts an edit list.
func TestCopyShowsLeadingFrames(t *testing.T) {
	t.Parallel()
	source := testenv.Shared(t, "media/open_gop_mpeg2_interlaced.mov")
	output, _ := encode(t, source, "copy.mov", "--codec copy")
	if got, want := probe(t, output, "packet=pts_time,flags"), probe(t, source, "packet=pts_time,flags"); !slices.Equal(got, want) {
		t.Errorf("its packets are %q, and the source's %q", got, want)
	}
}

func TestCopyInStages(t *testing.T) {
	t.Parallel()
	source, dir := codedClip(t, "a.mp4", closedH264), t.TempDir()
	for name, r := range map[string]recipe.Recipe{"=72": {}, "e14=37e2": {Start: 400e6, End: 2520e6}} {
		r.Video.Codec = recipe.CopyVideo
		where := job.Files{Sources: []string{source}, Output: dir + "/" + name + ".mkv", WorkDir: dir + "/work" + name}
		runStages(t, staged{job.Spec{Recipe: r, Files: where}, t.TempDir()}, 2, 2, nil)
		if got := likeness(lumaFrames(t, source)[r.Start/40e6:], lumaFrames(t, where.Output)); got != name {
			t.Errorf("its frames are %s, want %s", got, name)
		}
	}
}
