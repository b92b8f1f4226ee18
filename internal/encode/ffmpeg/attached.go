package ffmpeg

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"headroom/internal/video/media"
)

// Title is the file's own.
func (p *Probed) Title() string {
	return probeStream{Tags: p.header.Format.Tags}.labels().Title
}

// AttachedHashes gives a hash of each attachment and each cover of a file, by its stream.
func (t Tool) AttachedHashes(ctx context.Context, in Input) (map[int]string, error) {
	// ffmpeg has an attachment as a stream's extradata, and each cover as one packet ahead of all others.
	args := []string{"-v", "error", "-of", "json", "-show_data_hash", "sha256", "-read_intervals", "%+#" + strconv.Itoa(len(in.Source.Tracks)),
		"-show_entries", "stream=index,extradata_hash:packet=stream_index,data_hash"}
	var output bytes.Buffer
	if err := t.ffprobe(args, probedInput(in.Source, in.Path)).Run(ctx, Anywhere, &output); err != nil {
		return nil, err
	}
	var report struct {
		Streams []struct {
			Index int
			Hash  string `json:"extradata_hash"`
		}
		Packets []struct {
			Index int    `json:"stream_index"`
			Hash  string `json:"data_hash"`
		}
	}
	if err := json.Unmarshal(output.Bytes(), &report); err != nil {
		return nil, fmt.Errorf("cannot read ffprobe's report: %w", err)
	}
	hashes := map[int]string{}
	for _, s := range report.Streams {
		hashes[s.Index] = s.Hash
	}
	for _, p := range report.Packets {
		hashes[p.Index] = p.Hash
	}
	return hashes, nil
}

// Thumbnail decodes a cover into three planes of 8 bits, each a square of some side.
func (t Tool) Thumbnail(ctx context.Context, in Input, cover media.Track, side int) ([]byte, error) {
	var frame bytes.Buffer
	err := t.ffmpeg(quiet, probedInput(in.Source, in.Path), []string{"-map", "0:" + strconv.Itoa(cover.Stream), "-frames:v", "1",
		"-vf", fmt.Sprintf("scale=%d:%[1]d:out_range=tv,format=yuv444p", side), "-f", "rawvideo", "pipe:1"}).Run(ctx, Anywhere, &frame)
	return frame.Bytes(), err
}
