package test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"
)

const thorough = "--verify full --height 90 --preset ultrafast --chunk 4s"

func TestAJumpingClockPassesBothFullChecks(t *testing.T) {
	t.Parallel()
	source := files(t, unruly(t, "jumps"))[0]
	output, _ := encode(t, source, "out.mkv", thorough)
	run(t, "headroom", "verify", source, output)
}

func TestADamagedSourcePassesTheFullCheck(t *testing.T) {
	t.Parallel()
	data := read(t, clip(t, "open-gop-h264.mkv"))
	copy(data[len(data)/2:], bytes.Repeat([]byte{0x55}, 3000))
	source := write(t, "damaged.mkv", data)
	_, r := encode(t, source, filepath.Base(source), thorough+" --keep-damaged")
	if notes := strings.Join(r.Outputs[0].Notes, "\n"); !strings.Contains(notes, "it is damaged") {
		t.Errorf("the notes are %q", notes)
	}
}
