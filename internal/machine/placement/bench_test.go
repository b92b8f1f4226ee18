package placement

import "testing"

// BenchmarkEncode is what an encode asks: one choice, and the slots anew before each chunk.
func BenchmarkEncode(b *testing.B) {
	for name, s := range map[string]Supply{"8": machine(1, 1, 4, 2), "128": machine(2, 4, 8, 2), "1024": machine(8, 8, 8, 2)} {
		shape := Choose(s, demand(1000))
		b.Run("choose/"+name, func(b *testing.B) {
			for b.Loop() {
				Choose(s, demand(1000))
			}
		})
		b.Run("slots/"+name, func(b *testing.B) {
			for b.Loop() {
				Slots(s, shape)
			}
		})
	}
}
