package doctor

import (
	"fmt"
	"strings"

	"headroom/internal/video/codec"
)

// FFmpeg is what came of trying the ffmpeg that Headroom would use.
type FFmpeg struct {
	Path, Version string
	// Unusable is why it can encode nothing: it is absent, broken or too old.
	Unusable error
	// Lacks are the codecs whose encoders it was built without.
	Lacks []*codec.Codec
	// Libraries has the version of each encoder that it has, by the codec's name.
	Libraries map[string]string
}

func needsFFmpeg(n Node) string {
	return unless(n.FFmpeg != nil, "another machine's ffmpeg cannot be tried")
}

func missingEncoders(n Node) (found []Finding) {
	const install = "Install ffmpeg 5.1 or newer with x264, x265, SVT-AV1 and libvpx, such as Debian's or conda-forge's, or name one with --ffmpeg."
	if err := n.FFmpeg.Unusable; err != nil {
		f := Finding{Severity: Error, Summary: "There is no ffmpeg to encode with", Evidence: err.Error() + ".", Cost: "headroom encode cannot run here.", Fix: install}
		if n.Kubelet != nil {
			f.Severity, f.Cost = Note, "headroom encode cannot run on the node itself. Pods bring their own ffmpeg."
		}
		return []Finding{f}
	}
	for _, c := range n.FFmpeg.Lacks {
		found = append(found, Finding{
			Severity: Warning, Summary: "ffmpeg lacks an encoder",
			Evidence: fmt.Sprintf("%s (%s) was built without %s.", n.FFmpeg.Path, n.FFmpeg.Version, c.Encoder),
			Cost:     fmt.Sprintf("headroom encode cannot write %s with it.", c.Name),
			Fix:      install,
		})
	}
	return found
}

// oldEncoders has the figures of docs/guides/effort.md. The newer x264, x265 and libvpx have not shown themselves much faster.
func oldEncoders(n Node) []Finding {
	version := n.FFmpeg.Libraries[codec.AV1.Name]
	if !strings.HasPrefix(version, "0.") && !strings.HasPrefix(version, "1.") {
		return nil
	}
	return []Finding{{
		Severity: Note, Summary: "A newer SVT-AV1 is much faster",
		Evidence: fmt.Sprintf("%s has SVT-AV1 %s.", n.FFmpeg.Path, version),
		Cost:     "At equal size and quality, SVT-AV1 4.2 was measured at 1.3 to 1.6 times the speed of 1.4, the more so at slower presets.",
		Fix:      "For AV1, pass a newer ffmpeg with --ffmpeg, such as conda-forge's.",
	}}
}
