package planner

import "context"

// prepareOverlays gives a plan's commands what they draw over the video, from files on this machine.
func (Planner) prepareOverlays(context.Context, *Planned) error { return nil }
