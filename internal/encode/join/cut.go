package join

import (
	"context"
	"os"
	"slices"
	"strings"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/planner"
	"headroom/internal/encode/retry"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/mp4"
	"headroom/internal/video/plan"
	"headroom/internal/video/splice"
)

// cut writes the video of a trimmed copy for the join to read: the source's packets, between the chunks that have these keys.
func (j *Joiner) cut(ctx context.Context, p planner.Planned, keys []string) error {
	path := j.Dir.Path(ffmpeg.CutKey)
	var listing strings.Builder
	if err := retry.Do(ctx, nil, j.Notify, "copying the range", func() error {
		listing.Reset()
		return p.FFmpeg.Cut(path).Run(ctx, ffmpeg.Anywhere, &listing)
	}); err != nil || !p.Splices() {
		return err
	}
	cut := splice.Cut{Timescale: p.Source.Video.TimeBase.Den}
	for frame := range p.Frames() + 1 {
		cut.Times = append(cut.Times, media.Rational{Num: 1, Den: cut.Timescale}.Ticks(p.At(frame)))
	}
	for _, packet := range p.FFmpeg.ReadPackets(listing.String(), 0) {
		frame, found := slices.BinarySearch(p.Input[:p.Frames()], packet.PTS)
		if !found {
			frame = -1
		}
		cut.Shows = append(cut.Shows, frame)
	}
	for i, task := range p.Tasks {
		part := splice.Part{Frames: task.Frames}
		if !p.Copied(task) {
			file, err := os.Open(j.Dir.Path(keys[i]))
			if err != nil {
				return err
			}
			defer file.Close()
			if part.Encoded, err = mp4.ReadMovie(file, j.Dir.Size(keys[i]), true); err != nil {
				return err
			}
		}
		cut.Parts = append(cut.Parts, part)
	}
	return mp4.Edit(path, cut.Into)
}

// finishCopy says in a joined MP4 or MOV what ffmpeg does not of a video that it has copied.
func (j *Joiner) finishCopy(p *plan.Plan) error {
	if p.Copy == nil || !j.Container.ISO() {
		return nil
	}
	edited := p.Copy.Hides || p.Copy.Early > 0
	if !edited && p.Source.Video.Codec != codec.HEVC.Name {
		return nil
	}
	return mp4.Edit(j.Dir.Paths.Draft, func(m *mp4.Movie) error {
		if edited {
			m.ShowVideo(p.Lead(), p.Copy.Early, p.At(p.Frames()))
		}
		switch video := p.Source.Video; {
		case video.Codec != codec.HEVC.Name:
			return nil
		case video.HDR.DolbyOnly != 0: // which no other decoder shows right
			return splice.NameHEVC(m, "dvh1")
		}
		return splice.NameHEVC(m, "hvc1") // Apple's players refuse hev1
	})
}
