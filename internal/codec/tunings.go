package codec

import "regexp"

// These are what hack/effort found; docs/effort.md has the method. None may go beyond the references of
// the encoder's default, which would raise the level, or turn down adaptive quantisation or a psychovisual strength.

// x264Grain keeps faint coefficients where there is no psy-RD to do so, which is below subme=6. It turns on
// psy-trellis, and takes back the finer chroma that comes with that.
const x264Grain = "dct-decimate=0:psy-rd=1,0.15:chroma-qp-offset=1"

// A fixed pattern of B-frames wins on some footage, and costs a tenth on film that was coded before. A lower qcomp lets
// x264's macroblock tree move more bits to what later frames refer to.
var x264Tunings = []tunings{{regexp.MustCompile(`^16[45]\b`), [...]Tuning{
	{Speed: 3.3, Shift: -1.3, Params: "subme=1:ref=1:me=dia:weightp=1:qcomp=0.5:rc-lookahead=20:partitions=i8x8,i4x4"},
	{Speed: 2.1, Shift: -0.8, Params: "subme=3:ref=1:me=dia:weightp=1:qcomp=0.5:" + x264Grain},
	{Speed: 1.6, Shift: -0.7, Params: "subme=4:mixed-refs=0:me=dia:weightp=1:qcomp=0.5:" + x264Grain},
	{Speed: 0.9, Shift: -0.3, Params: "subme=8:trellis=2:me=dia:weightp=1:qcomp=0.52:dct-decimate=0:direct=auto:rc-lookahead=50"},
	{Speed: 0.55, Shift: 0.2, Params: "subme=9:trellis=2:ref=4:b-adapt=2:bframes=5:qcomp=0.55:dct-decimate=0:direct=auto:rc-lookahead=60"},
}}}

// x265 keeps psy-RD down to rd=2. Intra blocks in B-frames are worth a tenth of the bits in fast motion. The default
// effort keeps the full search for B-frames, and all of SAO: without them, some footage takes a tenth more bits.
const (
	x265Quick = "rd=2:fast-intra=1:b-adapt=1:bframes=3:limit-refs=3:lookahead-slices=0:"
	x265Slow  = "rskip=2:b-adapt=1:bframes=3:limit-refs=3:lookahead-slices=0:me=hex:b-intra=1:"
)

var x265Tunings = []tunings{{regexp.MustCompile(`^(3\.[56]|4\.[0-3])\b`), [...]Tuning{
	{Speed: 2.3, Shift: -1, Params: x265Quick + "ref=1:b-intra=0:ctu=32:min-cu-size=16:me=dia:subme=1:sao=0:max-merge=2:rc-lookahead=12"},
	{Speed: 1.7, Shift: -0.3, Params: x265Quick + "ref=1:b-intra=1:ctu=32:me=dia:subme=1:selective-sao=1:limit-sao=1:rc-lookahead=20"},
	{Speed: 1.25, Shift: 0.1, Params: "rd=2:fast-intra=1:limit-refs=3:lookahead-slices=0:ref=2:b-intra=1:rc-lookahead=30"},
	{Speed: 0.9, Shift: 1.4, Preset: "slow", Params: x265Slow + "rskip-edge-threshold=3:rd=3:rect=0:ref=2:subme=2:rc-lookahead=40:fast-intra=1:selective-sao=2:early-skip=1"},
	{Speed: 0.45, Shift: 1.8, Preset: "slow", Params: x265Slow + "rskip-edge-threshold=2:ref=3:rc-lookahead=50"},
}}}

// SVT-AV1's presets leave little to find. Preset 12 of this version now and then codes a block wrongly.
var svtTunings = []tunings{{regexp.MustCompile(`^1\.4\.`), [...]Tuning{
	{Speed: 1.45, Shift: -2, Preset: "11", Params: "hierarchical-levels=5:enable-dlf=0:enable-mfmv=0:lookahead=0"},
	{Speed: 1.3, Shift: -1, Preset: "11", Params: "hierarchical-levels=5"},
	{Speed: 1, Preset: "10", Params: "hierarchical-levels=5"},
	{Speed: 0.5, Shift: 1, Preset: "8", Params: "hierarchical-levels=5"},
	{Speed: 0.2, Shift: 2, Preset: "6", Params: "hierarchical-levels=5"},
}}}

// libvpx has hidden reference frames only in two passes. frame-parallel=0 lets a frame learn from the symbols of the one before.
var vpxTunings = []tunings{{regexp.MustCompile(`^1\.1[2-7]\.`), [...]Tuning{
	{Speed: 8, Preset: "5", Params: "frame-parallel=0:deadline=realtime"},
	{Speed: 2.4, Shift: -1, Preset: "5", Params: "frame-parallel=0"},
	{Speed: 1.9, Shift: 2, Preset: "4", TwoPass: true, Moving: "3", Params: "frame-parallel=0:auto-alt-ref=3:enable-tpl=0:arnr-maxframes=3"},
	{Speed: 1.2, Shift: 3, Preset: "2", TwoPass: true, Moving: "2", Params: "frame-parallel=0:auto-alt-ref=6:arnr-maxframes=5"},
	{Speed: 0.6, Shift: 3, Preset: "1", TwoPass: true, Moving: "1", Params: "frame-parallel=0:auto-alt-ref=6:arnr-maxframes=5"},
}}}
