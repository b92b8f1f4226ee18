package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/text/diag"
	"headroom/internal/video/media"
)

// decoding is a decoder at work. Reading it to its end lets it finish.
type decoding struct {
	*os.File
	ended     chan struct{}
	complaint string
	err       error
}

type decoder func(io.Writer) (complaint string, err error)

// decodeBoth runs two decoders while compare reads what they write.
func decodeBoth(source, output decoder, compare func(source, output io.Reader)) (want, got *decoding, err error) {
	var both [2]*decoding
	for i, run := range []decoder{source, output} {
		reader, writer, err := os.Pipe()
		if err != nil {
			return nil, nil, err
		}
		d := &decoding{File: reader, ended: make(chan struct{})}
		go func() {
			defer close(d.ended)
			defer writer.Close()
			defer diag.Recover(&d.err)
			d.complaint, d.err = run(writer)
		}()
		defer func() {
			_ = reader.Close()
			<-d.ended
		}()
		both[i] = d
	}
	compare(both[0], both[1])
	return both[0], both[1], nil
}

// judgeDecoding turns what the output's decoder said into a fault. Where a stream was copied,
// the source's own damage is no fault of the output.
func (c comparison) judgeDecoding(ctx context.Context, what string, want, got *decoding, copied bool, within ffmpeg.Stretch) ([]Fault, error) {
	failure := new(ffmpeg.Error)
	switch {
	case want.err != nil:
		return nil, fmt.Errorf("decoding the source's %s: %w", what, want.err)
	case errors.As(got.err, &failure) && failure.Cause == ffmpeg.Declined:
		return []Fault{fault(Damage, "its %s cannot be decoded (%s)", what, failure.Words)}, nil
	case got.err != nil:
		return nil, fmt.Errorf("decoding the output's %s: %w", what, got.err)
	case got.complaint == "" || copied && want.complaint != "":
		return nil, nil
	}
	damage, err := c.tool.FindDamage(ctx, ffmpeg.Anywhere, c.out.input(), within, got.complaint)
	if damage == nil || err != nil {
		return nil, err
	}
	at := max(0, damage.At-c.out.start())
	return []Fault{fault(Damage, "its %s is damaged at %s (%s)", what, media.FormatTime(at), damage.Words).during(at, at)}, nil
}

// declined reports whether ffmpeg ran, and refused its input or its options.
func declined(err error) bool {
	failure := new(ffmpeg.Error)
	return errors.As(err, &failure) && failure.Cause == ffmpeg.Declined
}
