package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

var losslessSettings = []string{"--codec", "h264", "--preset", "ultrafast", "--crf", "0", "--chunk", "1s"}

// heldAsIs matches the pixel formats that H.264 holds without a conversion.
var heldAsIs = regexp.MustCompile(`^yuvj?(420|422|444)p(10le)?$`)

// sameFrames compares the hashes of every frame. It converts the source to the output's size or format
// only where H.264 cannot hold the source's own, and then says why.
func sameFrames(ctx context.Context, source picture, path string) (conversion string, err error) {
	output, err := probe(ctx, path)
	if err != nil {
		return "", err
	}
	got, err := output.frames(ctx, "null")
	if err != nil {
		return "", err
	}
	want, err := source.frames(ctx, "null")
	if err != nil {
		return "", err
	}
	filter := "scale=" + got.size
	switch {
	case !heldAsIs.MatchString(source.Format):
		conversion, filter = source.Format+" becomes "+output.Format, filter+",format="+output.Format
	case want.resized:
		conversion = "its size changes, and is held at " + got.size
	case source.Width%2 == 1 && !strings.Contains(source.Format, "444") || source.Height%2 == 1 && strings.Contains(source.Format, "420"):
		conversion = fmt.Sprintf("%s in %s becomes %s", want.size, source.Format, got.size)
	}
	if conversion != "" {
		if want, err = source.frames(ctx, filter); err != nil {
			return "", err
		}
	}
	if len(got.hashes) != len(want.hashes) {
		return conversion, fmt.Errorf("%d frames, and the source has %d", len(got.hashes), len(want.hashes))
	}
	for n, hash := range got.hashes {
		if hash != want.hashes[n] {
			return conversion, fmt.Errorf("frame %d differs, in %s %s from %s %s", n, got.size, output.Format, want.size, source.Format)
		}
	}
	return conversion, nil
}
