package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"headroom/hack/score"
)

// verdict holds a setting against ffmpeg's defaults. Bits are logarithms of the ratio of sizes at equal quality,
// by each of the metrics.
type verdict struct {
	setting setting
	speed   float64
	bits    [4]float64
	// clips has each clip's largest bits by the three mean scores.
	clips []float64
	// vmaf is the mean difference at the same CRF, and gap the largest.
	vmaf, gap float64
}

func (l *lab) judge(s setting, crfs []float64) verdict {
	v := verdict{setting: s}
	share := 1 / float64(len(l.clips))
	for _, c := range l.clips {
		var curve []score.Scores
		for _, crf := range score.CRFs(l.codec) {
			curve = append(curve, l.done[trial{c.name, "", crf}].Scores)
		}
		var bits [4]float64
		for _, crf := range crfs {
			o, part := l.done[trial{c.name, s, crf}], 1/float64(len(crfs))
			for m, metric := range score.Metrics {
				bits[m] += part * score.ExtraBits(curve, o.Scores, metric)
			}
			v.speed -= share * part * math.Log(o.Time)
			gap := o.VMAF - l.done[trial{c.name, "", crf}].VMAF
			if v.vmaf += share * part * gap; math.Abs(gap) > math.Abs(v.gap) {
				v.gap = gap
			}
		}
		for m := range bits {
			v.bits[m] += share * bits[m]
		}
		v.clips = append(v.clips, slices.Max(bits[:3]))
	}
	v.speed = math.Exp(v.speed)
	return v
}

// cost is what the search lowers. It goes by the least favourable metric, and also counts the worst frames
// and the worst clip, so that nothing wins by pleasing one of them. price is the bits that e times the speed is worth.
func (v verdict) cost(price float64) float64 {
	return 0.7*slices.Max(v.bits[:3]) + 0.15*v.bits[3] + 0.15*slices.Max(v.clips) - price*math.Log(v.speed)
}

const heading = "speed  VMAF-NEG   SSIM   PSNR worst1% | VMAF at the CRF | each clip's most extra bits | setting"

func (v verdict) row(name setting) string {
	var clips strings.Builder
	for _, bits := range v.clips {
		fmt.Fprintf(&clips, "%+4.0f", 100*math.Expm1(bits))
	}
	percent := func(m int) float64 { return 100 * math.Expm1(v.bits[m]) }
	return fmt.Sprintf("%4.2f×  %+6.1f%% %+5.1f%% %+5.1f%% %+6.1f%% | %+5.2f (%+5.2f) |%s | %s",
		v.speed, percent(0), percent(1), percent(2), percent(3), v.vmaf, v.gap, clips.String(), cmp.Or(name, "defaults"))
}
