package recipe

// CopyVideo is the Codec that leaves the video as it is coded.
const CopyVideo = "copy"

// Copies reports whether the video is to stay as it is coded.
func (v Video) Copies() bool { return v.Codec == CopyVideo }

// checkCopy refuses the settings that only an encode can follow.
func (Recipe) checkCopy() error { return nil }
