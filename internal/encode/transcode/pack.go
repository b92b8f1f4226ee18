package transcode

import (
	"context"
	"os"

	"headroom/internal/encode/ladder"
	"headroom/internal/storage/files"
)

// rungKeys name the files that the join writes the rungs to.
func (j *job) rungKeys() (keys []string) {
	for _, r := range j.Plan.Renditions {
		keys = append(keys, files.Draft(r.Name+".mp4"))
	}
	return keys
}

// pack cuts a ladder's rungs and tracks into segments, which checks them too. The draft is a directory.
func (j *job) pack(context.Context) (err error) {
	var from ladder.Encoded
	for _, key := range j.rungKeys() {
		from.Rungs = append(from.Rungs, j.store.Path(key))
	}
	for _, track := range j.Plan.Tracks {
		from.Tracks = append(from.Tracks, j.store.Path(j.Plan.TrackKey(track)))
	}
	j.packed, err = ladder.Pack(j.Plan, from, j.draft, j.Output)
	for _, path := range from.Rungs {
		_ = os.Remove(path) // what stays goes with the directory
	}
	return j.unpublished("the ladder", err)
}
