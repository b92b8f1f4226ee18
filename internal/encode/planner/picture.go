package planner

import (
	"context"
	"errors"
)

// describePicture adds what the recipe's crop needs to know of a source.
func (Planner) describePicture(context.Context, reading) error { return nil }

// prepareOverlays gives a plan's commands what they draw over the video, from files on this machine.
func (Planner) prepareOverlays(context.Context, *Planned) error { return nil }

// ErrBars means that a frame has picture in what samples had shown to be black bars.
var ErrBars = errors.New("a frame has picture where the samples had black bars")
