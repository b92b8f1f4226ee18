package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"headroom/internal/video/media"
)

// LogoPositions has the default first.
var LogoPositions = []string{"top-right", "top-left", "bottom-left", "bottom-right", "center"}

// Draws reports whether anything is drawn over the video.
func (v Video) Draws() bool { return v.Logo != "" || v.BurnSubtitles != "" }

// normalizePicture checks the crop, the logo and the subtitles to burn in.
func (v *Video) normalizePicture() error {
	if v.LogoPosition = strings.ToLower(v.LogoPosition); v.LogoPosition != "" && v.Logo == "" {
		return errors.New("`recipe.video.logoPosition` needs `recipe.video.logo`, the image to draw")
	} else if v.LogoPosition == LogoPositions[0] {
		v.LogoPosition = ""
	}
	return cmp.Or(v.normalizeCrop(), v.normalizeBurnt(), oneOf("`recipe.video.logoPosition`", "place", v.LogoPosition, LogoPositions))
}

func (v *Video) normalizeBurnt() error {
	if v.BurnSubtitles == "" || v.BurnsFile() {
		return nil
	}
	given := v.BurnSubtitles
	v.BurnSubtitles = strings.ToLower(strings.TrimSpace(given))
	switch _, err := strconv.ParseUint(v.BurnSubtitles, 10, 16); {
	case v.BurnSubtitles == string(NoTracks):
		v.BurnSubtitles = ""
	case err != nil && (v.BurnSubtitles == "all" || BaseLanguage(v.BurnSubtitles) == ""):
		return fmt.Errorf("`recipe.video.burnSubtitles` %q is no stream number, language or file; give one, such as 3, eng or film.srt", given)
	}
	return nil
}

var area = regexp.MustCompile(`^(\d{1,5}):(\d{1,5})(?::(\d{1,5}):(\d{1,5}))?$`)

func (v *Video) normalizeCrop() error {
	given := v.Crop
	switch v.Crop = strings.ToLower(strings.TrimSpace(given)); v.Crop {
	case "", "none":
		v.Crop = ""
	case Auto:
	default:
		if kept := v.CropArea(media.Area{}); min(kept.Width, kept.Height) < 2 {
			return fmt.Errorf("`recipe.video.crop` %q is no area; give auto, or the width:height:x:y to keep, such as 1920:800:0:140", given)
		}
	}
	return nil
}

// CropArea is the part of a frame that the crop names. One without an offset lies in the middle, as in ffmpeg.
func (v Video) CropArea(frame media.Area) media.Area {
	parts := area.FindStringSubmatch(v.Crop)
	if parts == nil {
		return media.Area{}
	}
	number := func(part int) int { n, _ := strconv.Atoi(parts[part]); return n }
	kept := media.Area{Width: number(1), Height: number(2), X: number(3), Y: number(4)}
	if parts[3] == "" {
		kept.X, kept.Y = max(0, frame.Width-kept.Width)/2&^1, max(0, frame.Height-kept.Height)/2&^1
	}
	return kept
}
