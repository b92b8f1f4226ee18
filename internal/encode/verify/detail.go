package verify

// plane is a frame's luma, cut to 8 bits.
type plane struct {
	size
	samples []uint8
}

func newPlane[T uint8 | uint16](frame []T, s size, depth int) plane {
	p := plane{s, make([]uint8, s.area())}
	if narrow, ok := any(frame).([]uint8); ok {
		copy(p.samples, narrow)
		return p
	}
	for i := range p.samples {
		p.samples[i] = uint8(frame[i] >> (depth - 8))
	}
	return p
}

// sharpness is the share that an output keeps of how far the source's cells stand out from those around them.
// It is 1 where the source has little but faint detail or grain, which encoders drop.
func sharpness(want, got grid) float64 {
	const strong = 10
	var all, detail, kept float32
	var cells int
	for y, w := 1, want.width; y+1 < want.height; y++ {
		for at := y*w + 1; at < (y+1)*w-1; at++ {
			standsOut := func(c []float32) float32 { return c[at] - (c[at-1]+c[at+1]+c[at-w]+c[at+w])/4 }
			own := standsOut(want.cells)
			if all += own * own; own*own >= strong*strong {
				cells, detail, kept = cells+1, detail+own*own, kept+own*standsOut(got.cells)
			}
		}
	}
	if cells < max(20, len(want.cells)/500) || detail < all/3 {
		return 1
	}
	return float64(kept / detail)
}

// bands counts the places where neighbouring levels of the source come out far apart. Compression only draws
// levels together. Where it takes the grain off two flat areas, they part too, but the source has few samples between them.
func bands(want, got plane) (jumps int) {
	const smooth, across, beside, jump = 16, 3, 4, 7
	var counts, sums [256]int
	step := max(1, len(want.samples)/100_000) | 1
	for p, w, at := want.samples, want.width, want.width; at+w < len(p); at += step {
		// At an edge, a level becomes whatever is beside it.
		if max(p[at], p[at-1], p[at+1], p[at-w], p[at+w])-min(p[at], p[at-1], p[at+1], p[at-w], p[at+w]) <= smooth {
			counts[p[at]]++
			sums[p[at]] += int(got.samples[at])
		}
	}
	least := max(15, len(want.samples)/step/2000)
	becomes := func(level int) float64 { return float64(sums[level]) / float64(counts[level]) }
	for low := beside; low+across+beside < len(counts); low++ {
		high := low + across
		if here := min(counts[low], counts[high]); here >= least && 2*here >= min(counts[low-beside], counts[high+beside]) &&
			becomes(high)-becomes(low) >= jump {
			jumps, low = jumps+1, high
		}
	}
	return jumps
}
