package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// plainEncode is ffmpeg as a user types it: the same preset, CRF and size, and its defaults for the rest.
func plainEncode(ctx context.Context, source, output string) error {
	args := []string{"-i", "file:" + source, "-c:v", "libx264", "-preset", *preset, "-crf", strconv.Itoa(*crf)}
	if *height > 0 {
		args = append(args, "-vf", fmt.Sprintf("scale=-2:%d", *height))
	}
	_, err := ffmpeg(ctx, append(args, "file:"+output)...)
	return err
}

// encodeSegments cuts the video at keyframes, encodes each piece, and gives the path of their list.
// It is the recipe at its best: the pieces keep the source's container, and with it the rotation,
// they are encoded to Matroska, which keeps a variable rate, and the audio is not cut at all.
func encodeSegments(ctx context.Context, source, dir string) (string, error) {
	pieces := filepath.Join(dir, "pieces")
	if err := os.Mkdir(pieces, 0o777); err != nil {
		return "", err
	}
	pattern := "file:" + filepath.Join(strings.ReplaceAll(pieces, "%", "%%"), "%05d"+filepath.Ext(source))
	_, err := ffmpeg(ctx, "-i", "file:"+source, "-an", "-sn", "-dn", "-c", "copy",
		"-f", "segment", "-segment_time", "1", "-reset_timestamps", "1", pattern)
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(pieces)
	if err != nil {
		return "", err
	}
	var list []byte
	for i, entry := range entries {
		name := fmt.Sprintf("piece%d.mkv", i)
		if err := plainEncode(ctx, filepath.Join(pieces, entry.Name()), filepath.Join(dir, name)); err != nil {
			return "", err
		}
		list = fmt.Appendf(list, "file %s\n", name)
	}
	path := filepath.Join(dir, "pieces.txt")
	return path, os.WriteFile(path, list, 0o666)
}

// concat joins the pieces, and takes from the source whatever else plain ffmpeg would.
func concat(ctx context.Context, list, source, output string) error {
	_, err := ffmpeg(ctx, "-f", "concat", "-i", "file:"+list, "-vn", "-i", "file:"+source, "-c:v", "copy", "file:"+output)
	return err
}
