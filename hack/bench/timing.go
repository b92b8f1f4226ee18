package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/jedib0t/go-pretty/v6/table"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment"
	"headroom/internal/video/codec"
)

// Timed races Headroom and ffmpeg at one setting and the default CRF. With a preset, their encoders do the same work.
func (b *Bench) Timed(ctx context.Context, part string, source clip, s Setting, rounds int) (Race, error) {
	r := Race{Part: part, Source: filepath.Base(source.path), Codec: s.Codec.Name + " " + s.Preset}
	for range rounds {
		if _, err := b.round(ctx, &r, source, "", b.ownEntrant("Headroom", source, s), b.plainEntrant("ffmpeg", source, s, s.Codec.DefaultCRF)); err != nil {
			return r, err
		}
	}
	return r, nil
}

// Folder races one Headroom on a folder of copies of a clip against an ffmpeg for each in turn.
func (b *Bench) Folder(ctx context.Context, source clip, count int) (Race, error) {
	r, s := Race{Part: "short", Source: fmt.Sprintf("%d of %s", count, filepath.Base(source.path)), Codec: codec.H264.Name}, Setting{Codec: codec.H264}
	folder := filepath.Join(b.Dir, "folder")
	defer os.RemoveAll(folder)
	content, err := os.ReadFile(source.path)
	if err == nil {
		err = os.MkdirAll(filepath.Join(folder, "in"), 0o777)
	}
	loop := make([]ffmpeg.Command, count)
	for i := 0; i < count && err == nil; i++ {
		path := filepath.Join(folder, "in", fmt.Sprintf("%d.mp4", i))
		err = os.WriteFile(path, content, 0o666)
		loop[i] = b.plainCommand(source.Facts, path, s, s.Codec.DefaultCRF, filepath.Join(folder, fmt.Sprintf("%d.%s", i, b.Container)))
	}
	if err != nil {
		return r, err
	}
	_, err = b.round(ctx, &r, source, "", entrant{"Headroom", func(string) experiment.Arm {
		return b.headroom(filepath.Join(folder, "in"), s, filepath.Join(folder, "out"), new(Usage), "--container", b.Container)
	}}, entrant{"ffmpeg", func(string) experiment.Arm { return b.inTurn(loop...) }})
	return r, err
}

func printTimed(w io.Writer, races []Race) {
	t := newTable("Source", "Codec", "Seconds", "Against ffmpeg")
	for _, r := range races {
		t.AppendRow(table.Row{r.Source, r.Codec, fmt.Sprintf("%.1f", over(r.laps("Headroom"), func(l Lap) float64 { return l.Seconds }).Mean), r.speed("Headroom")})
	}
	fmt.Fprintf(w, "\n%s\n", t.RenderMarkdown())
}
