package mp4

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func run(t testing.TB, program string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, &stderr)
	}
	return out
}

// Inputs and settings for ffmpeg: 4 s at 25 fps, with a keyframe every 12 frames.
const (
	card      = "-f lavfi -i testsrc2=s=64x64:d=4 "
	cardAudio = card + "-f lavfi -i sine=d=4:r=48000 "
	bFrames   = "-c:v libx264 -preset veryfast -x264-params keyint=12:scenecut=0:bframes=3:b-adapt=0"
	uneven    = " -vf select=not(mod(n\\,3))+not(mod(n\\,7)) -fps_mode passthrough"
)

// made is the file that ffmpeg writes. The word SRC among its arguments stands for the given paths in turn.
func made(t testing.TB, name, args string, sources ...string) string {
	t.Helper()
	path, words := filepath.Join(t.TempDir(), name), strings.Fields(args)
	for _, source := range sources {
		words[slices.Index(words, "SRC")] = source
	}
	run(t, "ffmpeg", slices.Concat([]string{"-nostdin", "-v", "error"}, words, []string{path})...)
	return path
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func written(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func words(numbers ...int) []byte {
	var data []byte
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint32(data, uint32(n))
	}
	return data
}

func boxed(name string, body ...[]byte) []byte {
	all := slices.Concat(body...)
	return slices.Concat(words(8+len(all)), []byte(name), all)
}

// replaced swaps every box of a name for what change makes of its contents. The samples stay
// in place as long as the moov box comes last, as ffmpeg writes it.
func replaced(data []byte, name string, change func(body []byte) []byte) []byte {
	var out []byte
	for len(data) > 0 {
		size, own := binary.BigEndian.Uint32(data), string(data[4:8])
		switch body := data[8:size]; own {
		case name:
			out = append(out, change(slices.Clone(body))...)
		case "moov", "trak", "edts", "mdia", "minf", "dinf", "stbl":
			out = append(out, boxed(own, replaced(body, name, change))...)
		default:
			out = append(out, data[:size]...)
		}
		data = data[size:]
	}
	return out
}

func without(data []byte, name string) []byte {
	return replaced(data, name, func([]byte) []byte { return nil })
}

// patched sets a 32-bit number in every box of a name.
func patched(data []byte, name string, at, value int) []byte {
	return replaced(data, name, func(body []byte) []byte {
		copy(body[at:], words(value))
		return boxed(name, body)
	})
}

// edited gives every track an edit list of pairs: a length in the movie's ticks, and a start in the track's.
func edited(data []byte, pairs ...int) []byte {
	list := words(0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, words(pair[0], pair[1], 1<<16)...)
	}
	return replaced(data, "elst", func([]byte) []byte { return boxed("elst", list) })
}

func wideOffsets(data []byte) []byte {
	return replaced(data, "stco", func(body []byte) []byte {
		wide := slices.Clone(body[:8])
		for offset := range slices.Chunk(body[8:], 4) {
			wide = append(append(wide, words(0)...), offset...)
		}
		return boxed("co64", wide)
	})
}
