package ffmpeg

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/storage/relay"
	"headroom/internal/video/media"
)

// Input is a file that Probe has admitted, and what it found there.
type Input struct {
	Path   string
	Source media.Source
}

// open gives the bytes of a source, local or remote.
func (t Tool) open(ctx context.Context, path string) (content io.ReaderAt, size int64, done func() error, err error) {
	if _, remote := relay.URL(path); remote {
		content, size = t.Relay.Open(ctx, path)
		return content, size, func() error { return nil }, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, 0, nil, err
	}
	return file, info.Size(), file.Close, nil
}

// input are the options that open a source, and nothing that it may point to.
func input(path string, options ...string) []string {
	if url, remote := relay.URL(path); remote {
		return slices.Concat([]string{"-protocol_whitelist", "http,tcp", "-recv_buffer_size", strconv.Itoa(relay.SocketBuffer)}, options, []string{"-i", url})
	}
	return slices.Concat([]string{"-protocol_whitelist", "file"}, options, []string{"-i", fileURL(path)})
}

// fileURL keeps ffmpeg from reading a name as an option or as another protocol.
func fileURL(path string) string { return "file:" + path }

// sourceInput opens a source. MPEG-PS leaves out timestamps that genpts restores, and the probe and
// the encode must see the same ones.
func sourceInput(path string) []string {
	return input(path, sourceOptions...)
}

var sourceOptions = []string{"-format_whitelist", formats, "-fflags", "+genpts"}

// deepSearch has ffmpeg read this far into a file, at most, to learn what its streams are.
var deepSearch = []string{"-probesize", "200M", "-analyzeduration", "600M"}

// probedInput is sourceInput for a file that has been probed, and has to show the same streams again.
func probedInput(source media.Source, path string) []string {
	switch {
	case source.Deep:
		return slices.Concat(deepSearch, sourceInput(path))
	case source.HidesOrder(): // genpts would make up wrong times
		return input(path, "-format_whitelist", formats)
	}
	return sourceInput(path)
}

// timedInput is probedInput for ffmpeg, with every time as it is in the file, less an origin.
func timedInput(source media.Source, path string, origin time.Duration) []string {
	// Where the origin is the start of a broadcast, ffmpeg 5.1 moves it to that of the streams in use,
	// which would put audio that starts late out of sync. A microsecond more is less than half a tick.
	if origin.Round(time.Microsecond) == source.Start && !strings.HasPrefix(source.Format, "mov") && !strings.HasPrefix(source.Format, "matroska") {
		origin -= time.Microsecond
	}
	return slices.Concat([]string{"-copyts", "-itsoffset", seconds(-origin)}, probedInput(source, path))
}

// absolute does not clean the path, since "link/.." is not where it seems to be.
func absolute(path string) string {
	if _, remote := relay.URL(path); remote {
		return path
	}
	if runtime.GOOS == "windows" {
		whole, _ := filepath.Abs(path)
		return cmp.Or(whole, path)
	}
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		return here + "/" + path
	}
	return path
}
