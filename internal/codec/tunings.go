package codec

import "regexp"

var x264Tunings = []tunings{{regexp.MustCompile(`^16[45]\b`), [...]Tuning{
	{}, {}, {Params: "b-adapt=0:ref=1:subme=4:weightp=1:me=dia:qcomp=0.55", Speed: 1.7}, {}, {},
}}}

var x265Tunings = []tunings{{regexp.MustCompile(`^(3\.[56]|4\.[0-3])\b`), [...]Tuning{
	{}, {}, {Params: "rd=2:rskip=2:rskip-edge-threshold=3:limit-refs=3:rc-lookahead=40:fast-intra=1:b-intra=0:b-adapt=0:ref=1:bframes=3:me=dia", Speed: 1.5}, {}, {},
}}}

var svtTunings = []tunings{{regexp.MustCompile(`^1\.4\.`), [...]Tuning{
	{}, {}, {}, {}, {},
}}}

var vpxTunings = []tunings{{regexp.MustCompile(`^1\.1[2-7]\.`), [...]Tuning{
	{}, {}, {Preset: "4", Params: "auto-alt-ref=6:frame-parallel=0", TwoPass: true, Speed: 1.7}, {}, {},
}}}
