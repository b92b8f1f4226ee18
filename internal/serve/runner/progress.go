package runner

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"headroom/internal/encode"
	"headroom/internal/serve/resource"
)

// follower makes a job's events into its progress.
type follower struct {
	// entered has the last such event of each source that is under way, the oldest source first.
	entered []encode.Event
	message string
}

func (f *follower) hear(e encode.Event) resource.Progress {
	at := slices.IndexFunc(f.entered, func(other encode.Event) bool { return other.Source == e.Source && other.Output == e.Output })
	switch {
	case e.Kind == encode.Entered && at < 0:
		f.entered, f.message = append(f.entered, e), ""
	case e.Kind == encode.Entered:
		f.entered[at], f.message = e, ""
	case e.Kind == encode.Ended && at >= 0:
		f.entered, f.message = slices.Delete(f.entered, at, at+1), ""
	case e.Kind == encode.Waiting || e.Kind == encode.Moving:
		f.message = e.Note.Message
	}
	s := e.Status
	now := resource.Progress{
		Done: math.Floor(s.Done*1e4) / 1e4, FPS: math.Round(s.FPS*10) / 10, SecondsLeft: math.Ceil(s.Left.Seconds()),
		Source: s.Source, Chunks: s.Chunks, Files: s.Files, FilesEnded: s.Ended, Message: f.message,
	}
	if at := slices.IndexFunc(f.entered, func(e encode.Event) bool { return e.Source == cmp.Or(s.Source, e.Source) }); at >= 0 {
		now.Source, now.Stage = f.entered[at].Source, string(f.entered[at].Stage)
	}
	switch {
	case s.Held:
		now.FPS, now.SecondsLeft, now.Message = 0, 0, "it waits for the CPUs, which other jobs have"
	case s.Checked > 0 && now.Stage == string(encode.VerifyStage):
		now.Message = fmt.Sprintf("%.0f%% of the frames are compared with the source's", math.Floor(100*s.Checked))
	}
	if s.Done == 1 { // no more frames come, and their average would only fall
		now.FPS = 0
	}
	now.Source = resource.EscapePath(now.Source)
	return now
}
