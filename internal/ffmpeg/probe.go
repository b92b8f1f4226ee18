package ffmpeg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/media"
)

// Probed is what one pass over a file's packets tells.
type Probed struct {
	Source media.Source
	Index  *media.Index
	// Complaint is what ffprobe found wrong while reading, if anything.
	Complaint string
}

// Probe reads a file's streams and packets, and decodes next to nothing.
func (t Tool) Probe(ctx context.Context, path string) (*Probed, error) {
	var (
		header  probeHeader
		tallies = map[int]*tally{}
	)
	entries := "packet=codec_type,stream_index,pts,dts,duration,size,flags:format=format_name,start_time:stream:stream_tags:stream_disposition:stream_side_data"
	log, err := t.probeJSON(ctx, path, []string{"-show_entries", entries}, func(section string, decoder *json.Decoder) error {
		switch section {
		case "packets":
			return eachElement(decoder, func(p probePacket) {
				if tallies[p.Stream] == nil {
					tallies[p.Stream] = &tally{end: media.NoTimestamp}
				}
				tallies[p.Stream].add(p)
			})
		case "streams":
			return decoder.Decode(&header.Streams)
		case "format":
			return decoder.Decode(&header.Format)
		}
		return decoder.Decode(new(json.RawMessage))
	})
	if failure := new(Error); errors.As(err, &failure) {
		return nil, fmt.Errorf("not a video that ffmpeg can read (%s)", strings.ReplaceAll(failure.Words, fileURL(path)+": ", ""))
	} else if err != nil {
		return nil, err
	}
	source, err := header.source(tallies)
	if err != nil {
		return nil, err
	}
	probed := &Probed{Source: source, Index: &tallies[source.Video.Stream].index}
	probed.Index.Finish()
	if log != "" {
		probed.Complaint = explain(nil, log)
	}
	return probed, nil
}

// ReadHDR adds the HDR metadata that is in the first frames rather than in the container.
func (t Tool) ReadHDR(ctx context.Context, path string, video *media.Video) error {
	return t.eachFrame(ctx, path, video.Stream, []string{"-read_intervals", "%+#4", "-show_frames"}, func(f probeFrame) {
		addHDR(&video.HDR, f.SideData)
	})
}

// DecodedIndex decodes the whole video to list the frames it shows, for where its packets are in doubt.
func (t Tool) DecodedIndex(ctx context.Context, path string, probed *Probed) (*media.Index, error) {
	var times []int64
	args := []string{"-threads", "0", "-skip_loop_filter", "all", "-show_entries", "frame=best_effort_timestamp"}
	if err := t.eachFrame(ctx, path, probed.Source.Video.Stream, args, func(f probeFrame) { times = append(times, timestamp(f.Time)) }); err != nil {
		return nil, err
	}
	index, err := probed.Index.Decoded(times)
	if err != nil {
		return nil, fmt.Errorf("%w; give it new ones first, with ffmpeg -i SRC -c copy remuxed.mp4", err)
	}
	return index, nil
}

func (t Tool) eachFrame(ctx context.Context, path string, stream int, args []string, visit func(probeFrame)) error {
	_, err := t.probeJSON(ctx, path, append(args, "-select_streams", strconv.Itoa(stream)), func(section string, decoder *json.Decoder) error {
		if section == "frames" {
			return eachElement(decoder, visit)
		}
		return decoder.Decode(new(json.RawMessage))
	})
	return err
}

// probeJSON hands each top-level section of ffprobe's report to read, as it arrives: for a long film
// the report is hundreds of megabytes.
func (t Tool) probeJSON(ctx context.Context, path string, args []string, read func(string, *json.Decoder) error) (string, error) {
	reader, writer := io.Pipe()
	parsed := make(chan error)
	go func() {
		err := eachSection(json.NewDecoder(reader), read)
		_, _ = io.Copy(io.Discard, reader)
		parsed <- err
	}()
	probe := Command{Program: t.FFprobe, Args: slices.Concat([]string{"-v", "error", "-of", "json=compact=1"}, args, sourceInput(path))}
	log, err := probe.Log(ctx, Anywhere, writer)
	_ = writer.Close()
	if parseErr := <-parsed; err == nil && parseErr != nil {
		err = fmt.Errorf("cannot read ffprobe's report: %w", parseErr)
	}
	return log, err
}

func eachSection(decoder *json.Decoder, read func(string, *json.Decoder) error) error {
	return within(decoder, func() error {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		return read(fmt.Sprint(name), decoder)
	})
}

func eachElement[T any](decoder *json.Decoder, visit func(T)) error {
	return within(decoder, func() error {
		var element T
		err := decoder.Decode(&element)
		if err == nil {
			visit(element)
		}
		return err
	})
}

// within calls next until the object or array at the decoder's position ends.
func within(decoder *json.Decoder, next func() error) error {
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		err = next()
	}
	if err == nil {
		_, err = decoder.Token()
	}
	return err
}

type probePacket struct {
	Type     string `json:"codec_type"`
	Stream   int    `json:"stream_index"`
	PTS      *int64 `json:"pts"`
	DTS      *int64 `json:"dts"`
	Duration int64  `json:"duration"`
	Size     int32  `json:"size,string"`
	Flags    string `json:"flags"`
}

type probeFrame struct {
	Time     *int64     `json:"best_effort_timestamp"`
	SideData []sideData `json:"side_data_list"`
}

func timestamp(value *int64) int64 {
	if value == nil {
		return media.NoTimestamp
	}
	return *value
}

// tally gathers the packets of one stream.
type tally struct {
	packets int
	end     int64
	index   media.Index
}

func (t *tally) add(p probePacket) {
	t.packets++
	hidden := strings.Contains(p.Flags, "D")
	if p.PTS != nil && !hidden {
		t.end = max(t.end, *p.PTS+p.Duration)
	}
	if p.Type == "video" {
		t.index.Add(media.Packet{
			PTS: timestamp(p.PTS), DTS: timestamp(p.DTS), Duration: p.Duration, Size: p.Size,
			Key: strings.Contains(p.Flags, "K"), Hidden: hidden,
		})
	}
}
