package team

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAMemberTakesItsShareAndThenEveryOtherPiece(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count, shares := rapid.IntRange(1, 40).Draw(t, "pieces"), rapid.IntRange(1, 9).Draw(t, "shares")
		share := rapid.IntRange(0, shares-1).Draw(t, "share")
		var pieces []Piece
		var all, own, taken []int
		for i := range count {
			if pieces, all = append(pieces, Piece{Frames: i}), append(all, i); i%shares == share {
				own = append(own, i)
			}
		}
		for _, p := range Join(nil, share, shares).order(pieces) {
			taken = append(taken, p.Frames)
		}
		if !slices.Equal(slices.Sorted(slices.Values(taken)), all) || !slices.Equal(taken[:len(own)], own) {
			t.Errorf("it takes %v", taken)
		}
	})
}
