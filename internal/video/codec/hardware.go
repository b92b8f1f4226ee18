package codec

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"headroom/internal/video/media"
)

// The kinds of hardware encoder, by ffmpeg's names.
const (
	NVENC = "nvenc"
	QSV   = "qsv"
	VAAPI = "vaapi"
)

// HardwareKinds are in the order to try them in: a vendor's own interface before the common one.
var HardwareKinds = []string{NVENC, QSV, VAAPI}

// OnHardware gives the codec with a device's encoder in place of the usual one. It keeps the usual
// presets and the usual scale of CRF, and translates them, so that one recipe serves with a device or without.
func (c *Codec) OnHardware(kind string) (*Codec, error) {
	if !slices.Contains(HardwareKinds, kind) || kind == NVENC && c.Name == VP9.Name {
		return nil, fmt.Errorf("%s has no %s encoder", kind, c.Name)
	}
	h := *c
	h.Hardware, h.Encoder, h.avx512 = kind, c.Name+"_"+kind, ""
	h.DetectsScenes, h.KeepsCadence, h.BorrowCost = false, false, 0
	// What is left for the CPU is to decode, to scale and to hold a few frames.
	h.cost, h.pictures, h.picturesPerThread = [2]float64{1, 2}, [2]float64{40, 40}, 0
	h.PixelFormats = []media.PixelFormat{"yuv420p", "yuv420p10le"}
	if c.Name == H264.Name {
		h.PixelFormats = h.PixelFormats[:1]
	}
	h.Profiles = slices.DeleteFunc(slices.Clone(c.Profiles), func(p Profile) bool {
		return c.Name == AV1.Name || !slices.Contains([]string{"main", "high", "main10"}, p.Name)
	})
	h.args, h.rateArgs = h.hardwareArgs, h.hardwareRateArgs
	return &h, nil
}

func (c *Codec) hardwareArgs(s Settings) []string {
	// A device's own default is 12 to 256 frames.
	args := append(option("-g", when(s.Keyint == 0, strconv.Itoa(c.keyint(30)))), option("-profile:v", s.Profile)...)
	step := int(math.Round(6 * c.slowness(s.Preset)))
	switch c.Hardware {
	case NVENC:
		return slices.Concat(args, []string{"-preset", fmt.Sprint("p", step+1)}, option("-no-scenecut", when(s.FixedKeyint, "1")))
	case QSV:
		return append(args, "-preset", x26xPresets[step+2], "-flags", "+cgop")
	}
	return args
}

func (c *Codec) hardwareRateArgs(r Rate) []string {
	quality := func(most float64) string {
		// To each of these encoders, 0 means "not given".
		return strconv.Itoa(max(1, int(math.Round(*cmp.Or(r.CRF, &c.DefaultCRF)*most/c.MaxCRF))))
	}
	// Not every driver has a constant quality under a cap. All have a variable bitrate.
	if r.MaxBitrate > 0 && c.Hardware != NVENC {
		r.Bitrate = r.MaxBitrate * 2 / 3
	}
	switch {
	case r.Bitrate > 0:
		return slices.Concat(option("-rc", when(c.Hardware == NVENC, "vbr")), option("-rc_mode", when(c.Hardware == VAAPI, "VBR")), plainRateArgs(r))
	case c.Hardware == NVENC:
		return append([]string{"-rc", "vbr", "-cq", quality(51), "-b:v", "0"}, capArgs(r)...)
	case c.Hardware == QSV:
		return []string{"-global_quality", quality(51)}
	case c.Name == AV1.Name || c.Name == VP9.Name:
		return []string{"-rc_mode", "CQP", "-global_quality", quality(255)}
	}
	return []string{"-rc_mode", "CQP", "-global_quality", quality(51)}
}

// DeviceArgs are ffmpeg's global options, and the encoder's, that pick a device: a render node, or for NVENC a number.
func (c *Codec) DeviceArgs(device string) (global, encoder []string) {
	switch c.Hardware {
	case NVENC:
		return nil, []string{"-gpu", device}
	case QSV:
		return []string{"-init_hw_device", "vaapi=drm:" + device, "-init_hw_device", "qsv=gpu@drm", "-filter_hw_device", "gpu"}, nil
	case VAAPI:
		return []string{"-init_hw_device", "vaapi=gpu:" + device, "-filter_hw_device", "gpu"}, nil
	}
	return nil, nil
}

// Upload is the filter chain that hands a picture to the encoder's device, or empty.
func (c *Codec) Upload(format media.PixelFormat) string {
	packed := "format=nv12"
	if format.Depth() > 8 {
		packed = "format=p010le"
	}
	// Quick Sync takes its frames from a pool of fixed size, which must cover those that the encoder holds back.
	return map[string]string{NVENC: packed, QSV: packed + ",hwupload=extra_hw_frames=64", VAAPI: packed + ",hwupload"}[c.Hardware]
}
