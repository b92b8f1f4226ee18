package transcode

import (
	"fmt"
	"slices"
	"strings"

	"headroom/internal/video/loss"
)

// checkLosses refuses to give up the only copy of something that the user did not ask to be left out.
func (j *job) checkLosses(losses ...loss.Loss) error {
	var messages []string
	var needed loss.Accepted
	for _, l := range losses {
		if !j.run.AcceptLosses.Has(l.Kind) {
			messages, needed = append(messages, l.Message), append(needed, l.Kind)
		}
	}
	if !j.run.Replace || len(needed) == 0 {
		return nil
	}
	return fmt.Errorf("`replace` would lose something for good (%s); pass `acceptLosses`=%s, or write a copy with `output`",
		strings.Join(messages, "; "), append(needed, j.run.AcceptLosses...))
}

// announce is warn for those of the inventory's losses that are new.
func (j *job) announce(losses ...loss.Loss) error {
	losses = slices.DeleteFunc(slices.Clone(losses), func(l loss.Loss) bool {
		// The plan words a stream's loss in its own way, and with the way out.
		planned := func(p loss.Loss) bool {
			return p.Kind == l.Kind && p.Stream == l.Stream && l.Kind != loss.Metadata && l.Kind != loss.Unknown
		}
		return slices.Contains(j.losses, l) || slices.ContainsFunc(j.Plan.Losses, planned)
	})
	return j.warn(losses...)
}

// warn tells of some losses, or refuses them.
func (j *job) warn(losses ...loss.Loss) error {
	if err := j.checkLosses(losses...); err != nil {
		return err
	}
	for _, l := range losses {
		j.note("%s", l.Message)
	}
	j.losses = append(j.losses, losses...)
	return nil
}
