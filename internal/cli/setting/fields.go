// Package setting spells a job's settings as flags: those of a recipe, ffmpeg's names for them, and those that a message names.
package setting

import "headroom/internal/text/diag"

// flagOfField gives the flag for each setting that a message may name.
var flagOfField = map[string]string{
	"output":                     "-o",
	"recipe.video.codec":         "--codec",
	"recipe.video.encoder":       "--encoder",
	"recipe.video.effort":        "--effort",
	"recipe.video.preset":        "--preset",
	"recipe.video.tune":          "--tune",
	"recipe.video.profile":       "--profile",
	"recipe.video.crf":           "--crf",
	"recipe.video.bitrate":       "--bitrate",
	"recipe.video.targetSize":    "--target-size",
	"recipe.video.maxBitrate":    "--max-bitrate",
	"recipe.video.targetQuality": "--target-quality",
	"recipe.video.width":         "--width",
	"recipe.video.height":        "--height",
	"recipe.video.upscale":       "--upscale",
	"recipe.video.deinterlace":   "--deinterlace",
	"recipe.video.params":        "--params",
	"recipe.video.keyint":        "--keyint",
	"recipe.video.fixedKeyint":   "--fixed-keyint",
	"recipe.video.filmGrain":     "--film-grain",
	"recipe.video.hardware":      "--hardware",
	"recipe.video.track":         "--video-track",
	"recipe.video.pixelFormat":   "--pix-fmt",
	"recipe.video.filter":        "--vf",
	"recipe.video.toneMap":       "--tonemap",
	"recipe.subtitles":           "--subtitles",
	"recipe.chunk":               "--chunk",
	"recipe.audio.tracks":        "--audio-tracks",
	"recipe.audio.codec":         "--audio-codec",
	"recipe.audio.bitrate":       "--audio-bitrate",
	"recipe.audio.channels":      "--audio-channels",
	"recipe.audio.map":           "--audio-map",
	"recipe.streaming.ladder":    "--ladder",
	"recipe.streaming.segment":   "--segment",
	"recipe.streaming.manifests": "--manifests",
	"overwrite":                  "--overwrite",
	"replace":                    "--replace",
	"acceptLosses":               "--accept-losses",
	"minSaving":                  "--min-saving",
	"keepDamaged":                "--keep-damaged",
	"force":                      "--force",
	"verify":                     "--verify",
	"workDir":                    "--work-dir",
	"container":                  "--container",
	"cpus":                       "--cpus",
	"ffmpeg":                     "--ffmpeg",
	"timeout":                    "--timeout",
	"dryRun":                     "--dry-run",
	"scoreFFmpeg":                "--score-ffmpeg",
	"workers.threads":            "--threads",
	"workers.cpu":                "--pod-cpus",
	"workers.memory":             "--pod-memory",
}

// InFlags words the settings that a message names as flags. The verbatim texts are the user's own.
func InFlags(message string, verbatim ...string) string {
	return diag.Reword(message, flagOfField, verbatim...)
}
