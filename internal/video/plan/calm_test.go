package plan

import (
	"testing"

	"headroom/internal/video/recipe"
)

func TestStillSourcesAndFineOnesAreCalm(t *testing.T) {
	for name, c := range map[string]struct {
		keyframe, frame int32
		keyint          int
		params          string
		want            bool
	}{
		"a still, coarse source":        {20_000, 500, 50, "", true},
		"a coarse one that moves":       {20_000, 4000, 50, "", false},
		"a fine one that moves":         {900_000, 180_000, 50, "", true},
		"fast motion":                   {900_000, 500_000, 50, "", false},
		"keyframes only":                {900_000, 0, 1, "", false},
		"no sizes":                      {0, 0, 50, "", false},
		"the user's own B-frames":       {20_000, 500, 50, "bframes=8", false},
		"another of the user's choices": {20_000, 500, 50, "me=star", true},
		"the settings in the header":    {20_000, 500, 50, "info=1", false},
	} {
		index := steady(200, every(c.keyint))
		for n := range index.Frames {
			if index.Frames[n].Size = c.frame; n%c.keyint == 0 {
				index.Frames[n].Size = c.keyframe
			}
		}
		j := job("hevc", recipe.Recipe{Video: recipe.Video{Params: c.params}})
		j.Encoder.Library = "3.5"
		p := mustMake(t, j, index, 1)
		task, other := p.Tasks[0], p.Tasks[0]
		if other.Calm = !task.Calm; task.Calm != c.want || p.ChunkKey(task, task.Rates) == p.ChunkKey(other, task.Rates) {
			t.Errorf("%s: calm is %v, or no part of the key", name, task.Calm)
		}
	}
}
