package media

// MatroskaWebVTT is the Codec of WebVTT as mkvmerge stores it. ffmpeg knows only WebM's way, and has no name for this one.
const MatroskaWebVTT = "S_TEXT/WEBVTT"
