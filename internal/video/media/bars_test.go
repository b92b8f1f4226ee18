package media

import (
	"testing"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

var frame = Area{Width: 160, Height: 90}

// lumaOf is a frame of one level, with another in an area.
func lumaOf(ground, level byte, in Area) []byte {
	luma := make([]byte, frame.Width*frame.Height)
	for i := range luma {
		if x, y := i%frame.Width-in.X, i/frame.Width-in.Y; min(x, y) >= 0 && x < in.Width && y < in.Height {
			luma[i] = level
		} else {
			luma[i] = ground
		}
	}
	return luma
}

func TestBarsHoldNoPicture(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		seen, ground := NewBrightness(frame, 16), rapid.ByteRange(16, 28).Draw(t, "ground")
		var scenes []Area
		for range rapid.IntRange(1, 3).Draw(t, "scenes") {
			x, y := rapid.IntRange(0, 40).Draw(t, "x"), rapid.IntRange(0, 20).Draw(t, "y")
			scenes = append(scenes, Area{frame.Width - 2*x, frame.Height - 2*y, x, y})
			seen.Add(lumaOf(ground, rapid.ByteRange(90, 235).Draw(t, "level"), scenes[len(scenes)-1]))
		}
		picture, bars := seen.Picture()
		for _, scene := range scenes {
			if picture.X > scene.X+ringing || picture.Y > scene.Y+ringing || bars.Lit.X > scene.X || bars.Lit.Y > scene.Y || len(scenes) == 1 && picture != scene {
				t.Fatalf("%v with %+v is the picture of %v", picture, bars, scenes)
			}
		}
	})
}

func TestTextOnBlackHasNoBars(t *testing.T) {
	seen := NewBrightness(frame, 16)
	seen.Add(lumaOf(16, 235, Area{30, 2, 10, 10}))
	seen.Add(lumaOf(16, 235, Area{30, 2, 90, 60}))
	if picture, _ := seen.Picture(); picture != frame {
		t.Errorf("it is cropped to %v", picture)
	}
}
