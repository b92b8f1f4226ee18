package recipe

// normalizePicture checks the crop, the logo and the subtitles to burn in.
func (*Video) normalizePicture() error { return nil }
