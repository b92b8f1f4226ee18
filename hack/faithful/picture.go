package main

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
)

// picture is the largest moving picture of a file. It is found without Headroom's code, which is on trial.
type picture struct {
	path          string
	Index         int
	Width, Height int
	Format        string `json:"pix_fmt"`
	Transfer      string `json:"color_transfer"`
	Disposition   struct {
		Cover int `json:"attached_pic"`
	}
}

func ffprobe(ctx context.Context, path, streams, entries string, into any) error {
	printed, err := run(ctx, "ffprobe", "-v", "error", "-of", "json", "-select_streams", streams, "-show_entries", entries, "file:"+path)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(printed), into)
}

func probe(ctx context.Context, path string) (picture, error) {
	var (
		file    struct{ Streams []picture }
		largest picture
	)
	err := ffprobe(ctx, path, "v", "stream=index,width,height,pix_fmt,color_transfer:stream_disposition=attached_pic", &file)
	for _, p := range file.Streams {
		if p.Disposition.Cover == 0 && p.Width*p.Height > largest.Width*largest.Height {
			largest = p
		}
	}
	if largest.path = path; err == nil && largest.Width == 0 {
		err = errors.New("it has no video")
	}
	return largest, err
}

// seconds is the time from the start of the first frame shown to the end of the last.
func (p picture) seconds(ctx context.Context) (float64, error) {
	var file struct {
		Packets []struct {
			Time     *float64 `json:"pts_time,string"`
			Duration float64  `json:"duration_time,string"`
			Flags    string
		}
	}
	err := ffprobe(ctx, p.path, strconv.Itoa(p.Index), "packet=pts_time,duration_time,flags", &file)
	first, last := math.Inf(1), math.Inf(-1)
	for _, packet := range file.Packets {
		if packet.Time != nil && !strings.Contains(packet.Flags, "D") {
			first, last = min(first, *packet.Time), max(last, *packet.Time+packet.Duration)
		}
	}
	if first > last {
		// Without times its length is unknown, which must not excuse it from being cut.
		return math.Inf(1), err
	}
	return math.Round((last-first)*1000) / 1000, err
}

// frames are the decoded pictures of a video, upright.
type frames struct {
	// size is that of the first, as WxH.
	size    string
	hashes  []string
	resized bool
}

func (p picture) frames(ctx context.Context, filter string) (frames, error) {
	// Without autoscale, ffmpeg does not hide a change of size.
	printed, err := ffmpeg(ctx, "-i", "file:"+p.path, "-map", "0:"+strconv.Itoa(p.Index), "-vf", filter+",settb=1,setpts=N",
		"-noautoscale", "-fps_mode", "passthrough", "-f", "framemd5", "-")
	var (
		f     frames
		bytes string
	)
	for line := range strings.Lines(printed) {
		if size, ok := strings.CutPrefix(line, "#dimensions 0:"); ok {
			f.size = strings.TrimSpace(size)
		} else if fields := strings.Split(line, ","); line[0] != '#' && len(fields) >= 6 { // stream, dts, pts, duration, bytes, hash
			f.resized = f.resized || bytes != "" && bytes != fields[4]
			f.hashes, bytes = append(f.hashes, strings.TrimSpace(fields[5])), fields[4]
		}
	}
	if err == nil && len(f.hashes) == 0 {
		err = errors.New("no frame could be decoded")
	}
	return f, err
}
