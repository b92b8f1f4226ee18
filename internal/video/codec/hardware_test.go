package codec

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"headroom/test/testenv"
)

// With no device to run on, ffmpeg's own help is the judge of each option's name, and of the values that it has names for.
func TestHardwareOptionsAreFFmpegs(t *testing.T) {
	generic := []string{"-c:v", "-g", "-b:v", "-maxrate", "-bufsize", "-global_quality", "-flags"}
	checked := 0
	for _, usual := range All {
		for _, kind := range HardwareKinds {
			c, err := usual.OnHardware(kind)
			if err != nil {
				continue
			}
			help, err := exec.Command("ffmpeg", "-hide_banner", "-h", "encoder="+c.Encoder).Output()
			if err != nil || !strings.Contains(string(help), "AVOptions") {
				continue
			}
			checked++
			_, args := c.DeviceArgs("0")
			for _, preset := range c.Presets {
				args = append(args, c.Args(Settings{Preset: preset, Keyint: 50, FixedKeyint: true})...)
			}
			for _, profile := range c.Profiles {
				args = append(args, c.Args(Settings{Profile: profile.Name})...)
			}
			args = slices.Concat(args, c.RateArgs(Rate{}), c.RateArgs(Rate{Bitrate: 1e6}), c.RateArgs(Rate{CRF: new(20.0), MaxBitrate: 1e6}))
			for pair := range slices.Chunk(args, 2) {
				pattern := `(?m)^  ` + strings.TrimSuffix(pair[0], ":v") + ` .*\n`
				if pair[1][0] > '9' {
					pattern += `(     .*\n)*     ` + pair[1] + ` `
				}
				if !slices.Contains(generic, pair[0]) && !regexp.MustCompile(pattern).Match(help) {
					t.Errorf("%s has no %s", c.Encoder, pair)
				}
			}
		}
	}
	if checked == 0 {
		testenv.Missing(t, "an ffmpeg that was built with hardware encoders")
	}
}

func TestQualityReadsEitherScale(t *testing.T) {
	for text, want := range map[string]Quality{"93": {"", 93}, "0.98": {SSIM, 0.98}, "VMAF=95.5": {VMAF, 95.5}, "ssim: .9": {SSIM, 0.9}, "xpsnr:38": {XPSNR, 38}} {
		if got, err := ParseQuality(text); err != nil || *got != want {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "1", "100", "NaN", "ssim:93", "vmaf:0.9", "psnr:40", "xpsnr:93"} {
		if got, err := ParseQuality(text); err == nil {
			t.Errorf("%q is taken for %v", text, got)
		}
	}
}
