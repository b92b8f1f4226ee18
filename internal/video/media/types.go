package media

// ContentTypes gives the media type of each extension that Headroom writes or serves.
// A system's own table may lack these, or have them wrong.
var ContentTypes = map[string]string{
	".mpd": "application/dash+xml", ".m3u8": "application/vnd.apple.mpegurl", ".vtt": "text/vtt", ".ts": "video/mp2t",
	".mp4": "video/mp4", ".m4s": "video/iso.segment", ".m4v": "video/mp4", ".mov": "video/quicktime", ".webm": "video/webm", ".mkv": "video/x-matroska",
}
