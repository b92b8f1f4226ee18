package test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"headroom/test/testenv"
)

func x265(t *testing.T) string {
	t.Helper()
	if _, err := exec.LookPath("x265"); err != nil {
		testenv.Missing(t, "the x265 program")
	}
	return filepath.Join(testenv.Root(), "examples", "encoders", "x265.yaml")
}

func TestAProgramAsEncoderIsFaithful(t *testing.T) {
	flags := "--encoder " + x265(t) + " --preset ultrafast --crf 20 --chunk 3s"
	for source, output := range map[string]string{"ntsc-film.mp4": "out.mp4", "vfr-freeze.mkv": "out.mkv", "hdr10.mkv": "out.mp4", "anamorphic.mkv": "out.mkv"} {
		t.Run(source, func(t *testing.T) { judge(t, clip(t, source), output, flags) })
	}
}

func definition(t *testing.T, spec string) string {
	return write(t, "encoder.yaml", []byte("kind: Encoder\nmetadata: {name: own}\nspec:\n"+spec))
}

func TestNamedEncodersAreExact(t *testing.T) {
	piped := `  command: [ffmpeg, -v, error, -y, -f, yuv4mpegpipe, -i, "-"]` + "\n"
	for name, spec := range map[string]string{
		"one of ffmpeg's": "  codec: h264\n  ffmpegEncoder: libx264\n  args: [-qp 0, \"-preset ultrafast -threads {threads}\"]\n",
		"H.264":           "  codec: h264\n" + piped + "  args: [-qp 0 -preset ultrafast, \"{output}\"]\n",
		"reordered HEVC":  "  codec: hevc\n" + piped + "  args: [-preset ultrafast -x265-params lossless=1:log-level=error, \"{output}\"]\n",
		"VP9 in IVF":      "  codec: vp9\n" + piped + "  args: [-c:v libvpx-vp9 -lossless 1 -deadline realtime -cpu-used 8, \"{output}\"]\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := clip(t, "edit-list.mp4")
			output, r := encode(t, source, "out.mkv", "--chunk 3s --encoder "+definition(t, spec))
			if !slices.Equal(hashes(t, output, "null"), hashes(t, source, "null")) || r.Outputs[0].Chunks < 2 {
				t.Errorf("the frames differ, in %d chunks", r.Outputs[0].Chunks)
			}
		})
	}
}

func TestFaultsOfNamedEncoders(t *testing.T) {
	t.Parallel()
	const output = "  args: [\"{output}\"]\n"
	for _, c := range []struct {
		spec, flags, says string
		exit              int
	}{
		{"  codec: hevc\n  comand: [x265]\n", "", `line 5: unknown key "comand"; did you mean "command"?`, 2},
		{"  codec: hevc\n  command: [x265]\n", "", "do not say where to write", 2},
		{"  codec: hevc\n  command: [x265]\n  args: [\"{output} {quality}\"]\n", "", "unknown placeholder {quality}", 2},
		{"  codec: hevc\n  command: [x265]\n  args: [\"--crf {crf} -o {output}\"]\n", "", "give that a line of its own", 2},
		{"  codec: hevc\n  command: [x265]\n" + output, "--crf 20", "the encoder own does not take --crf", 2},
		{"  codec: hevc\n  command: [x265]\n" + output, "--codec av1", "writes hevc, not av1", 2},
		{"  codec: hevc\n  command: [no-such-encoder]\n" + output, "", "program no-such-encoder is not there", 2},
		{"  codec: hevc\n  ffmpegEncoder: libabsent\n", "", "has no libabsent encoder", 2},
		{"  codec: hevc\n  command: [sh, -c, 'echo no licence >&2; exit 3']\n" + output, "", "sh: no licence", 1},
		{"  codec: h264\n  command: [ffmpeg, -y, -i, '-', '-frames:v', '7']\n" + output, "", "7 frames came out", 1},
	} {
		exit, said := attempt(t, encodeArgs(clip(t, "ntsc-film.mp4"), t.TempDir()+"/out.mp4", c.flags+" --encoder "+definition(t, c.spec))...)
		if exit != c.exit || !strings.Contains(said, c.says) {
			t.Errorf("want %q; exit status %d: %s", c.says, exit, said)
		}
	}
}
