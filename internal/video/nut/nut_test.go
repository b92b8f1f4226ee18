package nut

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

func ffmpeg(t *testing.T, input []byte, args string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "ffmpeg", strings.Fields("-v error "+args+" pipe:1")...)
	var log bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &log
	output, err := cmd.Output()
	if err != nil || log.Len() > 0 {
		t.Fatalf("%v: %s", err, &log)
	}
	return output
}

func frames(file []byte) (all []Frame, _ error) {
	r, err := NewReader(bytes.NewReader(file))
	for err == nil {
		var frame Frame
		if frame, err = r.Next(); err == nil {
			all = append(all, frame)
		}
	}
	return all, err
}

func TestFFmpegReadsARewrittenFileAsItsOwn(t *testing.T) {
	// Two streams of other time bases, with reordered frames, of which some are small enough to have their start elided.
	file := ffmpeg(t, nil, "-filter_complex testsrc2=s=160x120:d=2:r=24000/1001;color=s=16x16:d=2:r=50 -c:v:0 libx264 -qp:v:0 5 -c:v:1 mpeg4 -f nut")
	var same bytes.Buffer
	if err := Rewrite(&same, bytes.NewReader(file), func(f Frame) []byte { return f.Data }); err != nil {
		t.Fatal(err)
	}
	const list = "-i pipe:0 -map 0 -c copy -f framecrc"
	if got, want := ffmpeg(t, same.Bytes(), list), ffmpeg(t, file, list); !bytes.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	was, _ := frames(file)
	if is, err := frames(same.Bytes()); !errors.Is(err, io.EOF) || len(is) != 148 || !reflect.DeepEqual(is, was) {
		t.Errorf("%d frames of %d: %v", len(is), len(was), err)
	}
	if _, err := frames(same.Bytes()[:same.Len()-1]); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a file that is cut short gives %v", err)
	}
}
