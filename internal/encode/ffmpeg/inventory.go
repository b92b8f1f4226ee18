package ffmpeg

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/storage/relay"
	"headroom/internal/text/diag"
	"headroom/internal/video/inventory"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/mp4"
)

// Header is ffprobe's description of a file, for Inventory. It may be zero.
type Header struct{ *header }

// Header is that of the file which was probed.
func (p *Probed) Header() Header { return Header{p.header} }

// Inventory lists what a file holds, whose video has this number. Of a remote one it reads only the start.
func (t Tool) Inventory(ctx context.Context, path string, h Header, video int, reach inventory.Reach) (*inventory.Inventory, error) {
	return t.inventory(ctx, path, h, video, reach, nil)
}

// Inventory lists what the plan's source holds. Under a trim it reads the frames of the range, whatever the reach, and no others.
func (j Job) Inventory(ctx context.Context, path string, h Header, reach inventory.Reach) (*inventory.Inventory, error) {
	p := j.Plan
	video := p.Source.Number(p.Source.Video.Stream)
	if p.Timing.Trim == nil {
		return j.Tool.inventory(ctx, path, h, video, reach, nil)
	} else if !p.Decoded && !p.Remuxed {
		return j.Tool.inventory(ctx, path, h, video, reach, j.keptPackets())
	}
	// The packets have other times than the plan, so all are read, and how much of each item is kept cannot be told.
	contents, err := j.Tool.inventory(ctx, path, h, video, reach, nil)
	for i := 0; err == nil && i < len(contents.Items); i++ {
		contents.Items[i].Count = 0
	}
	return contents, err
}

// packetRange is the arguments that open a source for some of its video's packets, and the bitstream filter that drops the rest.
type packetRange struct {
	input  []string
	filter string
}

func (j Job) keptPackets() *packetRange {
	p := j.Plan
	at := func(frame int) time.Duration {
		return p.Source.Video.TimeBase.Duration(p.Input[frame]) - 100*time.Microsecond
	}
	from, to := at(0), at(p.Input.Frames())
	return &packetRange{
		append(j.opening(p.Tasks[0], 0, 1), "-to", seconds(max(to, 0)+time.Second)),
		fmt.Sprintf(`noise=amount=0:drop=not(eq(pts\,nopts)+between(pts*tb\,%s\,%s))`, seconds(from), seconds(to)),
	}
}

func (t Tool) inventory(ctx context.Context, path string, h Header, video int, reach inventory.Reach, kept *packetRange) (_ *inventory.Inventory, err error) {
	if h.header == nil {
		if h.header, err = t.readHeader(ctx, path); err != nil {
			return nil, err
		}
	}
	if video >= len(h.Streams) || !h.Streams[video].known() {
		if h.header, err = t.readHeader(ctx, path, deepSearch...); err != nil || video >= len(h.Streams) {
			return nil, cmp.Or(err, ErrNoVideo)
		}
	}
	_, remote := relay.URL(path)
	if remote {
		reach = min(reach, inventory.Start)
	}
	file, size, done, err := t.open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer done() //nolint:errcheck // it was only read
	contents, err := h.contents(video)
	if err != nil {
		return nil, err
	}
	deep := strings.HasPrefix(contents.Format, "mpeg") && reach == inventory.Whole
	read, packets := contents.Read, packetRange{slices.Concat(quiet, probedInput(media.Source{Format: contents.Format, Deep: deep}, path)), "null"}
	if kept != nil {
		read, packets = contents.ReadContainer, *kept
	}
	muxer, err := read(interruptible{ctx, file}, size, reach)
	if err != nil || muxer == "" {
		return contents, err
	}
	return contents, t.readBitstream(ctx, packets, contents, muxer, reach == inventory.Start && (kept == nil || remote))
}

func (h *header) contents(video int) (*inventory.Inventory, error) {
	source, err := h.source(&h.Streams[video], nil)
	if err != nil {
		return nil, err
	}
	tracks := slices.Insert(source.Tracks, video, media.Track{Stream: video, Kind: media.OtherVideo, Codec: source.Video.Codec, Labels: source.Video.Labels})
	contents := &inventory.Inventory{Format: h.Format.Name, Video: video, Chapters: len(h.Chapters)}
	addTags := func(stream int, tags map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(tags)) {
			contents.Tags = append(contents.Tags, inventory.Tag{Stream: stream, Name: name, Value: tags[name]})
		}
	}
	addTags(loss.WholeFile, h.Format.Tags)
	for i, s := range h.Streams {
		id, _ := strconv.ParseInt(s.ID, 0, 64) // only some formats have one
		contents.Streams = append(contents.Streams, inventory.Stream{Track: tracks[i], ID: id, PixelFormat: s.PixelFormat})
		addTags(s.Index, s.Tags)
		for _, data := range s.SideData {
			contents.AddSideData(s.Index, data.Type, cmp.Or(data.Projection, data.Packing))
		}
	}
	return contents, nil
}

// readBitstream has ffmpeg take the video out of a container whose frames package inventory cannot find.
func (t Tool) readBitstream(ctx context.Context, packets packetRange, contents *inventory.Inventory, muxer string, startOnly bool) error {
	// Left to itself, ffmpeg 5.1 takes a first unit of 256 to 511 bytes for one with a start code, and converts none.
	if muxer == "h264" || muxer == "hevc" {
		packets.filter += "," + muxer + "_mp4toannexb"
	} else if muxer == "obu" && packets.filter != "null" { // that muxer parses the frames, and misses those that they refer to
		muxer = "rawvideo"
	}
	args := []string{"-map", "0:" + strconv.Itoa(contents.Video), "-c", "copy", "-copyinkf", "-bsf:v", packets.filter}
	if startOnly {
		args = append(args, "-frames:v", strconv.Itoa(inventory.StartFrames))
	}
	reader, writer := io.Pipe()
	read := make(chan error)
	go func() {
		var err error
		defer func() { read <- err }()
		defer reader.Close() // which ends an ffmpeg that still writes
		defer diag.Recover(&err)
		err = contents.ReadBitstream(reader)
	}()
	err := t.ffmpeg(packets.input, args, []string{"-f", muxer, "pipe:1"}).Run(ctx, Anywhere, writer)
	_ = writer.Close()
	return cmp.Or(<-read, err)
}

type interruptible struct {
	ctx context.Context
	io.ReaderAt
}

func (r interruptible) ReadAt(p []byte, at int64) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.ReaderAt.ReadAt(p, at)
}

// Carry copies into a joined MP4 or MOV what ffmpeg could not write of a source of that family.
func (t Tool) Carry(ctx context.Context, source, joined string, cargo mp4.Cargo) error {
	file, size, done, err := t.open(ctx, source)
	if err != nil {
		return err
	}
	defer done() //nolint:errcheck // it was only read
	_, remote := relay.URL(source)
	from, err := mp4.ReadMovie(interruptible{ctx, file}, size, !remote)
	if err != nil {
		return err
	}
	return mp4.Edit(joined, func(m *mp4.Movie) error { return m.Carry(from, cargo) })
}

// WithTag is a join that gives its file one tag more.
func (c Command) WithTag(name, value string) Command {
	c.Args = slices.Insert(slices.Clone(c.Args), len(c.Args)-1, "-metadata", name+"="+value)
	return c
}
